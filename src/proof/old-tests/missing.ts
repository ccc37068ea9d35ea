import { type Finding, namesOf } from "../../goal/findings.ts";
import { hasFailed } from "../../goal/goal.ts";
import { testsThat } from "../gates.ts";
import type { TestEdit } from "../reading/test-edits.ts";
import { type GateRuns, isNamed, isOf } from "../runs.ts";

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
