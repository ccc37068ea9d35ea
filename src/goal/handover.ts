import { z } from "zod";

/** The agent `from` has reached a usage limit, and `to` stands in for it until then, as stated or guessed. */
const handoverSchema = z.object({ from: z.string(), to: z.string(), until: z.number(), isGuess: z.boolean() });
export type Handover = z.infer<typeof handoverSchema>;

/** The latest one in each role. It stays after its time, for the receipt. */
export const handoversSchema = z.object({ worker: handoverSchema.optional(), judge: handoverSchema.optional() });
export type Role = keyof z.infer<typeof handoversSchema>;

/** Plain sentences that name both agents. */
export function describeHandovers({ worker, judge }: z.infer<typeof handoversSchema> = {}): string[] {
  return [
    ...(worker ? [`${worker.from} reached a usage limit, and ${worker.to} took over the work.`] : []),
    ...(judge ? [`${judge.from} reached a usage limit, and ${judge.to} took over as the judge.`] : []),
  ];
}
