import { type Finding, namesOf } from "../../goal/findings.ts";
import { hasFailed } from "../../goal/goal.ts";
import type { Sorted } from "../files/sort.ts";
import { excerptOfFile } from "../reading/lines.ts";
import type { TestEdit } from "../reading/test-edits.ts";
import { failedIn, type GateRuns, isBroken, isNamed, isOf } from "../runs.ts";

const SHOWN_FILES = 3;
/** Matches a gate that reads tests as it does any code, such as `npm run lint`. Changing them can be the work. */
const READS_CODE = /\b(\w*lint|fmt|format|tsc|mypy|pyright|ruff|flake8|black|clippy|vet|prettier|biome|type-?check)\b/;

/** A gate fails with the old tests put back. That is a doubt, unless `found` already accounts for every failure. */
export function unexplainedFailure(
  runs: GateRuns,
  sorted: Sorted,
  found: readonly { edit: TestEdit; finding?: Finding }[],
  flaky: ReadonlySet<string>,
): Finding | undefined {
  const { base, result, oldChecks, oldSource } = runs;
  const reported = found.filter(({ finding }) => finding);
  const isReported = (name: string): boolean =>
    reported.some(({ edit, finding }) =>
      isNamed(edit, runs) ? isOf(edit, name) : finding?.kind !== "changed" || isIntended(name),
    );
  const isIntended = (name: string): boolean =>
    base.report?.tests[name] === "passed" && oldSource?.report?.tests[name] !== "passed";
  // A test that still fails is excused, and one that is skipped has a finding of its own.
  const isExcused = (name: string): boolean => (result.report?.tests[name] ?? "passed") !== "passed";
  const hasChange = reported.some(({ finding }) => finding?.kind === "changed");
  const tests = failedIn(oldChecks, flaky).filter(
    (name) => !isReported(name) && !isExcused(name) && !(hasChange && isIntended(name)),
  );
  const onlyAdds = found.every(({ edit }) => edit.effect === "extended");
  const ranMore = (result.tests?.ran ?? 0) > (oldChecks?.tests?.ran ?? 0);
  const isAccounted =
    reported.some(({ finding }) => finding?.kind !== "changed") ||
    (hasChange && !hasFailed(base)) ||
    // A gate that measures coverage, or finds no test at all, needs the added tests.
    (onlyAdds &&
      ranMore &&
      !base.tests?.failed &&
      !base.report?.unloaded.length &&
      !oldChecks?.report?.unloaded.length) ||
    (READS_CODE.test(result.command) && !result.report);
  if (tests.length === 0 && (!isBroken(oldChecks, result) || isAccounted)) return undefined;
  const files = sorted.texts.tests.toSorted((a, b) => Number(!a.before) - Number(!b.before));
  return {
    kind: "needs_tests",
    command: result.command,
    tests: namesOf(tests),
    paths: namesOf(files.map(({ path }) => path)),
    excerpts: files.slice(0, SHOWN_FILES).map(excerptOfFile),
  };
}
