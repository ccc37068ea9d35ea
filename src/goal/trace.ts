import { z } from "zod";
import { gateResultSchema } from "./goal.ts";
import { verdictSchema } from "./terms.ts";

const callSchema = z.object({
  tool: z.string(),
  kind: z.enum(["read", "edit", "execute", "goal", "message", "other"]),
  summary: z.string(),
  output: z.string(),
  failed: z.boolean(),
  exitCode: z.number().nullable().optional(),
  /** An installed agent ran it, and this is what it says of it. */
  isReported: z.boolean().optional(),
  /** Recorded files differ from before the call. */
  changedFiles: z.boolean().optional(),
});

/** What the runtime saw of one turn. The judge's evidence comes from here. */
export const traceSchema = z.object({
  kind: z.enum(["goal", "wrap_up", "user"]),
  goalId: z.string().optional(),
  /** Its number among the goal's turns, resumes notwithstanding. */
  turn: z.number().optional(),
  startedAt: z.number(),
  timeMs: z.number(),
  tokens: z.number(),
  ending: z.string(),
  message: z.string().optional(),
  reply: z.string(),
  calls: z.array(callSchema),
  /** Snapshots of the folder. */
  before: z.string().optional(),
  after: z.string().optional(),
  violations: z.array(z.string()).optional(),
  gates: z.array(gateResultSchema).optional(),
  /** What the judge looked at, on its copy. */
  judgeCalls: z.array(callSchema).optional(),
  warnings: z.array(z.string()).optional(),
  verdict: verdictSchema.optional(),
});
export type Trace = z.infer<typeof traceSchema>;
export type TracedCall = Trace["calls"][number];

/** The newest calls whose `sizeOf` adds up to `room` at most. Reads go first, and calls that changed files last. */
export function callsThatFit<Call extends TracedCall>(
  calls: readonly Call[],
  room: number,
  sizeOf: (call: Call) => number,
): Call[] {
  const worthOf = ({ kind, changedFiles }: Call): number =>
    changedFiles || kind === "edit" ? 2 : kind === "read" || kind === "goal" ? 0 : 1;
  const kept = new Set<Call>();
  let left = room;
  // The last call is usually the agent's own check of its work.
  const last = calls.findLast((call) => worthOf(call) > 0);
  for (const call of [...(last ? [last] : []), ...calls.toReversed().sort((a, b) => worthOf(b) - worthOf(a))]) {
    if (kept.has(call) || sizeOf(call) > left) continue;
    kept.add(call);
    left -= sizeOf(call);
  }
  return calls.filter((call) => kept.has(call));
}
