import { z } from "zod";

/** How many of the agent's images go with a pull request. The newest are kept. */
const MAX_SCREENSHOTS = 4;

/** What is said of a goal's result to its reviewers. It is written without sight of the user's words. */
export const writeUpSchema = z.object({
  /** The base and the result's tree that it was written for, and whether the goal was unfinished then. */
  base: z.string(),
  tree: z.string(),
  isEarly: z.boolean().optional(),
  title: z.string(),
  description: z.string(),
  /** For the commit that Goalpost makes of what is not pushed yet. If empty, that commit's message names its files. */
  message: z.string(),
  /** New messages for the agent's own commits, by their id. */
  reworded: z.record(z.string(), z.string()),
  /** What the repository asks of a commit: a sign-off, and a type such as `fix:`. */
  style: z.object({ signsOff: z.boolean(), isTyped: z.boolean() }),
});
export type WriteUp = z.infer<typeof writeUpSchema>;

export function withScreenshot(names: readonly string[] = [], name: string): string[] {
  return [...names.filter((each) => each !== name), name].slice(-MAX_SCREENSHOTS);
}
