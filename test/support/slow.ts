/** Leaves one test of a file to `npm run test:slow`, because it starts the program as a process or is a long series. */
export const SLOW = { tags: ["slow"] };
