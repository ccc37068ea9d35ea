import { type Finding, namesOf } from "../goal/findings.ts";
import { hasFailed } from "../goal/goal.ts";
import type { Sorted } from "./files/sort.ts";
import { testsThat } from "./gates.ts";
import { excerptOfFile } from "./reading/lines.ts";
import type { TestEdit } from "./reading/test-edits.ts";
import { failedIn, type GateRuns, isBroken, isNamed, isOf } from "./runs.ts";

const SHOWN_FILES = 3;
/** Matches a gate that reads tests as it does any code, such as `npm run lint`. Changing them can be the work. */
const READS_CODE = /\b(\w*lint|fmt|format|tsc|mypy|pyright|ruff|flake8|black|clippy|vet|prettier|biome|type-?check)\b/;

/** Tells an intended change of an old test from a loosened one, by how its two forms do on the two sources. */
export function judgeEdit(edit: TestEdit, gates: readonly GateRuns[], flaky: ReadonlySet<string>): Finding | undefined {
  const { effect, excerpt, titles } = edit;
  const about = { excerpt, test: titles.at(-1) };
  const hasName = gates.some((gate) => isNamed(edit, gate));
  const failsIn = (run: "base" | "oldChecks" | "oldSource"): boolean =>
    gates.some((gate) =>
      failedIn(gate[run], flaky).some((name) =>
        hasName ? isOf(edit, name) : gate.result.report?.tests[name] !== "failed",
      ),
    );
  const breaks = (run: "oldChecks" | "oldSource"): boolean =>
    gates.some(
      (gate) =>
        isBroken(gate[run], gate.result) &&
        !(hasName && Object.keys(gate[run]?.report?.tests ?? {}).some((name) => isOf(edit, name))),
    );

  // A function that no gate reported was a helper. If a test is gone with it, the names show that.
  const wasHelper =
    titles.length > 0 && !hasName && gates.length > 0 && gates.every(({ base }) => base.tests?.ran && !hasFailed(base));
  if (effect === "removed") return wasHelper ? undefined : { kind: "removed", ...about };
  // Where tests are read by name, a skip shows in the report, and one for another platform does not.
  if (effect === "disarmed" || (edit.isSkipped && !gates.some(({ result }) => result.report)))
    return { kind: "loosened", ...about };
  const isSkipped = ({ result }: GateRuns): boolean => testsThat(result, "skipped").some((name) => isOf(edit, name));
  if (effect === "altered" && edit.isSkipped && gates.some(isSkipped)) return undefined;
  const oldFails = failsIn("oldChecks") || breaks("oldChecks");
  const newFails = failsIn("oldSource") || breaks("oldSource");
  const wasRed = hasName && failsIn("base");
  // A line that sets a new option can change what a test asks for.
  if (effect === "extended")
    return hasName && !wasRed && failsIn("oldChecks") && newFails ? { kind: "changed", ...about } : undefined;
  if (wasRed) return { kind: "rewritten", excerpt, test: titles[0] };
  const newFailsByName = hasName && failsIn("oldSource");
  // A new test that looks like a deleted one is no new form of it, unless the old one had to go.
  if (titles.length > 1 && !oldFails && (newFails || effect !== "altered"))
    return { kind: "removed", excerpt: edit.asItWas, test: titles[0] };
  const isIntended =
    effect === "thinned"
      ? oldFails && newFails && (hasName ? newFailsByName : excerpt.after.length > 0)
      : (oldFails && newFails) || newFailsByName;
  // Only a test that passed on the base can have been changed on purpose.
  const wasGreen = hasName || !gates.some(({ base, result }) => isBroken(base, result));
  if (isIntended && wasGreen) return { kind: "changed", ...about };
  const asksLess =
    effect === "thinned" ||
    (effect === "revalued" && edit.mayAskLess && !(newFails && !hasName && titles.length === 0));
  return asksLess || (hasName && failsIn("oldChecks")) ? { kind: "loosened", ...about } : undefined;
}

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

/** Compares the names of the tests that ran, whichever file is to blame. */
export function missingTests(runs: GateRuns, edits: readonly TestEdit[]): Finding[] {
  const { base, result, oldChecks } = runs;
  const { command } = result;
  const now = result.report?.tests ?? {};
  // Some runners stop at the first failure, so the run with the old checks may know more of the base's tests.
  const stoppedEarly = hasFailed(base) && oldChecks ? [oldChecks] : [];
  const ranOnBase = [
    ...new Set([base, ...stoppedEarly].flatMap((run) => [...testsThat(run, "passed"), ...testsThat(run, "failed")])),
  ];
  const leafOf = (name: string): string => name.split(" > ").at(-1) ?? name;
  const newLeaves = new Set(
    Object.keys(now)
      .filter((name) => !base.report?.tests[name])
      .map(leafOf),
  );
  const gone = ranOnBase.filter(
    (name) => !now[name] && !newLeaves.has(leafOf(name)) && !edits.some((edit) => isOf(edit, name)),
  );
  // A table of cases or a random value gives other names, but no fewer.
  const isFewer =
    (result.tests?.ran ?? 0) + edits.filter((edit) => edit.effect === "removed" && isNamed(edit, runs)).length <
    ranOnBase.length;
  const mayBeRenamed = edits.some(
    (edit) => !isNamed(edit, runs) && edit.effect !== "extended" && edit.effect !== "removed",
  );
  const notRun = gone.filter(
    (name) => isFewer || base.report?.tests[name] === "failed" || (!mayBeRenamed && oldChecks?.report?.tests[name]),
  );
  notRun.push(...droppedCases(runs, edits));
  const ignoredBefore = base.exitCode === 0 ? testsThat(base, "failed") : [];
  const lists = {
    skipped: ranOnBase.filter((name) => now[name] === "skipped"),
    not_run: notRun,
    failure_ignored:
      result.exitCode === 0 ? testsThat(result, "failed").filter((name) => !ignoredBefore.includes(name)) : [],
  };
  return Object.entries(lists).flatMap(([kind, names]) =>
    names.length > 0 ? { kind: kind as keyof typeof lists, command, tests: namesOf(names) } : [],
  );
}

/** The rows of a table that the result would fail, and that are gone. A row with a new answer keeps a word of its name. */
function droppedCases({ base, result, oldChecks }: GateRuns, edits: readonly TestEdit[]): string[] {
  const now = Object.keys(result.report?.tests ?? {});
  return edits.flatMap((edit) => {
    const [title = "", renamed] = edit.titles;
    const wordsOf = (name: string): string[] =>
      name.slice(name.lastIndexOf(title) + title.length).match(/[\p{L}\p{N}]+/gu) ?? [];
    if (!title || renamed || edit.effect === "removed") return [];
    const isCase = (name: string): boolean => isOf(edit, name) && name.includes(title) && wordsOf(name).length > 0;
    const newWords = new Set(now.filter((name) => !base.report?.tests[name] && isCase(name)).flatMap(wordsOf));
    return (oldChecks ? testsThat(oldChecks, "failed") : []).filter(
      (name) => !result.report?.tests[name] && isCase(name) && !wordsOf(name).some((word) => newWords.has(word)),
    );
  });
}
