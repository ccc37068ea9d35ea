import { type Finding, namesOf } from "../goal/findings.ts";
import type { Claim, Run } from "./claim.ts";

/** An excused failure can end a gate early. The work may then have broken the rest, so it cannot be proven. */
export async function cutOffIn({ uncheckedBy }: Claim, runs: readonly Run[]): Promise<Finding[]> {
  const unchecked = runs.some(({ isExcused }) => isExcused) ? await uncheckedBy?.(runs) : undefined;
  return runs.flatMap(({ command, isExcused, report }, index) => {
    const known = unchecked?.[index];
    const steps = known && (known.length > 0 || !report?.isCutShort) ? known : [command];
    return isExcused && steps.length > 0 ? { kind: "cut_off", command, steps: namesOf(steps) } : [];
  });
}
