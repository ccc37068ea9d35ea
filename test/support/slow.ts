/** Leaves one test of a file to `npm run test:slow`: a kill, a long series, or a scenario that starts many processes. */
export const SLOW = { tags: ["slow"] };
