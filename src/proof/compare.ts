import { type Finding, namesOf } from "../goal/findings.ts";
import { hasFailed } from "../goal/goal.ts";
import type { Run } from "./claim.ts";
import { evidenceOf, runOnOldSource } from "./evidence.ts";
import type { Sorted } from "./files/sort.ts";
import { blameSurroundings, confirmed, runOldChecks } from "./old-checks.ts";
import { judgeEdit } from "./old-tests/edited.ts";
import { unexplainedFailure } from "./old-tests/failing.ts";
import { missingTests } from "./old-tests/missing.ts";
import type { TestEdit } from "./reading/test-edits.ts";
import { failedIn, type GateRuns, isBroken } from "./runs.ts";
import type { Trials } from "./trials.ts";

/** Matches a gate that is meant to run tests, such as `make check`, unlike `test -f a`. */
const RUNS_TESTS = /\S\s+\S*(test|spec|check)|^\S*(\wtest|test\w|spec)/i;

/** Matches the words that only look like that, as in `ruff check` and `npm run typecheck`. */
const ONLY_LINTS = /\b(ruff|biome|cargo) check\b|--check\b|\b(type-?check|check-types|test:types|format:check)\b/g;

export interface Found {
  findings: Finding[];
  /** The gates on the result, and on the base as far as they ran there. */
  onResult: Run[];
  onBase: Run[];
}

/** Makes the runs with the old checks and on the old source, and adds what the four runs of each gate show. */
export async function compareRuns(trials: Trials, sorted: Sorted, edits: TestEdit[], found: Found): Promise<void> {
  const { findings, onResult, onBase } = found;
  const { flaky } = trials;
  const oldChecks = await runOldChecks(trials, sorted, edits, found);
  const oldSource = await runOnOldSource(trials, sorted, found);
  const gates = onResult.flatMap((result, index): GateRuns | [] => {
    const base = onBase[index];
    return base ? { base, result, oldChecks: oldChecks?.[index], oldSource: oldSource?.[index] } : [];
  });
  // Evidence counts only if the gates can pass on a copy at all.
  if (oldSource?.some((run) => hasFailed(run) && !trials.passedOnCopy.has(run.command))) await trials.onResult();
  noteFlakes(gates, sorted, flaky);

  const judged = edits.map((edit) => ({ edit, finding: judgeEdit(edit, gates, flaky) }));
  findings.push(...judged.flatMap(({ finding }) => finding ?? []));
  for (const gate of gates) {
    const { result, oldChecks } = gate;
    const { command } = result;
    const newFailures = failedIn(oldChecks, flaky).filter((name) => result.report?.tests[name] !== "failed");
    if (oldChecks && (newFailures.length > 0 || isBroken(oldChecks, result))) {
      const doubt =
        (await blameSurroundings(trials, sorted, { oldChecks, result })) ??
        (await confirmed(trials, sorted, () => unexplainedFailure(gate, sorted, judged, flaky)));
      if (doubt) findings.push(doubt);
    }
    findings.push(...missingTests(gate, edits), ...[evidenceOf(gate, sorted, edits, trials) ?? []].flat());
    if (result.isExcused) findings.push({ kind: "still_failing", command, tests: namesOf(result.failing ?? []) });
    if (!result.report && RUNS_TESTS.test(command.replace(ONLY_LINTS, ""))) findings.push({ kind: "unread", command });
  }
}

/** Where no test has changed, the run on the old source is a second run of the base. */
function noteFlakes(gates: readonly GateRuns[], { tests }: Sorted, flaky: Set<string>): void {
  for (const { base, oldSource } of tests.length > 0 ? [] : gates)
    for (const name of failedIn(base, flaky)) if (oldSource?.report?.tests[name] === "passed") flaky.add(name);
}
