import { z } from "zod";

/** What a chat's record keeps of its goal's checkpoints. */
export const stateSchema = z
  .object({
    baseline: z.string().optional(),
    /** The folder as it was before the last /undo, until the agent has been told of the /undo. */
    undone: z.string().optional(),
    /** The /undo that waits for `keep` or `overwrite`. The next turn ends the question. */
    asked: z.object({ turn: z.number().optional(), traceCount: z.number() }).optional(),
    /** The folder when the user was last asked about their own changes to protected files. */
    offered: z.string().optional(),
    /** The left-out files that the chat has been told of. */
    leftOut: z.array(z.string()).optional(),
    /** The files that appeared in an installed agent's turn while it ran nothing, each with its time of birth. */
    stray: z.array(z.tuple([z.string(), z.number()])).optional(),
    /** The hooks and git settings whose changes were taken back, and those for which that failed. */
    takenBack: z.array(z.string()).optional(),
    notTakenBack: z.array(z.string()).optional(),
    /** The agent's next turn is to hear that such a change was taken back. */
    tellsOfGuard: z.boolean().optional(),
    /** A fingerprint of the losses that the chat was last told of. */
    toldOfLosses: z.string().optional(),
    /** Why checkpoints are off for this goal, or why the last checkpoint failed. */
    off: z.string().optional(),
  })
  .catch({});
export type State = z.infer<typeof stateSchema>;
