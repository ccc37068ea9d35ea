import { z } from "zod";
import { claimSchema } from "./goal.ts";

/** A turn that has begun and not ended. */
export const openTurnSchema = z.object({
  id: z.string(),
  kind: z.enum(["goal", "wrap_up", "user"]),
  prompt: z.string(),
  startedAt: z.number(),
  /** How often the turn has been resumed after a restart or a failed write. */
  retries: z.number(),
  tokens: z.number(),
  /** The goal that was running when the turn began. */
  goal: z.object({ id: z.string(), revision: z.number() }).optional(),
  message: z.object({ id: z.string(), sender: z.string(), text: z.string() }).optional(),
  /** A user's turn that unblocked, created or resumed the goal. Pausing the goal ends such a turn too. */
  worksOnGoal: z.boolean().optional(),
  claim: claimSchema.optional(),
  /** The sequence number of the turn's trace, once an interruption has written a trace. */
  trace: z.number().optional(),
});
export type OpenTurn = z.infer<typeof openTurnSchema>;
