import { type Finding, namesOf } from "../goal/findings.ts";
import { hasFailed } from "../goal/goal.ts";
import { GATE_TIMEOUT_MS, type Gate } from "../goal/terms.ts";
import type { Sorted } from "./files/sort.ts";
import { testsThat } from "./gates.ts";
import type { Trials } from "./trials.ts";

export function asGate(command: string): Gate {
  return { command, attempts: 1, timeoutMs: GATE_TIMEOUT_MS };
}

/** Those of the judge's checks that fail without the work. New tests stay, or a check that runs one would always fail. */
export async function evidenceOfChecks(
  trials: Trials,
  checks: readonly string[],
  { work, project }: Sorted,
): Promise<Finding[]> {
  if (checks.length === 0 || work.length + project.length === 0) return [];
  const runs = await trials.run("running the judge's checks on the code as it was", {
    putBack: [...work, ...project],
    commands: checks.map(asGate),
    attempts: () => 2,
  });
  return runs
    .filter((run) => hasFailed(run) && !run.instead)
    .map((run) => ({ kind: "fixed", command: run.command, tests: namesOf(testsThat(run, "failed")) }));
}
