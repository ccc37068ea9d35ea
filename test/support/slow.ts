/** Leaves one test of a file to `npm run test:slow`: a kill, a long series, or many exchanges with a server. */
export const SLOW = { tags: ["slow"] };
