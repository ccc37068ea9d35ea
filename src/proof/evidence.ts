import { basename } from "node:path/posix";
import { type Finding, namesOf } from "../goal/findings.ts";
import { hasFailed } from "../goal/goal.ts";
import type { Run } from "./claim.ts";
import { isCode } from "./files/roles.ts";
import type { Sorted } from "./files/sort.ts";
import { testsThat } from "./gates.ts";
import { linesOf, withoutComments, withoutStrings } from "./reading/lines.ts";
import type { TestEdit } from "./reading/test-edits.ts";
import { failedIn, type GateRuns, isBroken, isNamed, isOf } from "./runs.ts";
import type { Trials } from "./trials.ts";

const ACTIVITY = "running the checks on the code as it was";

/**
 * Runs the result's tests on the base's source. A failure is run again, unless it only repeats one of the base's run.
 * Resolves to undefined where that could show nothing which the base's run has not.
 */
export async function runOnOldSource(
  trials: Trials,
  sorted: Sorted,
  { onBase, onResult }: { onBase: readonly Run[]; onResult: readonly Run[] },
): Promise<Run[] | undefined> {
  const { work, tests, project } = sorted;
  const attempts = (first: Run): number => {
    const base = onBase.find(({ command }) => command === first.command);
    const [then, now] = [failedIn(base, trials.flaky), failedIn(first, trials.flaky)];
    const isMended = (name: string): boolean => onResult.some(({ report }) => report?.tests[name] === "passed");
    const isRepeat =
      now.length > 0 ? now.some((name) => then.includes(name) && isMended(name)) : !base?.flaky && base?.exitCode !== 0;
    return isRepeat || first.timedOut ? 1 : 2;
  };
  const wasRed = onBase.some((run) => hasFailed(run) || run.isExcused);
  if (tests.length === 0 || work.length + project.length === 0)
    return wasRed ? trials.run(ACTIVITY, { putBack: [...work, ...project, ...tests], attempts }) : undefined;
  if (work.length === 0 || project.length === 0)
    return trials.run(ACTIVITY, { putBack: [...work, ...project], attempts });
  // The new tests may need the new manifest, and the old source the old one. Neither failure is evidence.
  const runs = await trials.run(ACTIVITY, { putBack: work, attempts });
  const isUnnamed = (run: Run): boolean => hasFailed(run) && testsThat(run, "failed").length === 0;
  if (!runs.some(isUnnamed)) return runs;
  const others = await trials.run(ACTIVITY, { putBack: [...work, ...project] });
  return runs.map((run, index) => (isUnnamed(run) ? (others[index] ?? run) : run));
}

/** The checks of one gate that fail without the work, and pass with it. */
export function evidenceOf(
  runs: GateRuns,
  sorted: Sorted,
  allEdits: readonly TestEdit[],
  trials: Trials,
): Finding | undefined {
  const edits = withoutRenames(allEdits, sorted);
  const { base, result, oldSource } = runs;
  const { command } = result;
  if (!oldSource || !trials.passedOnCopy.has(command)) return undefined;
  const isNewOrEdited = (name: string): boolean =>
    base.report?.tests[name] !== "passed" || edits.some((edit) => isOf(edit, name));
  const reachesAll =
    edits.some((edit) => edit.isGroup || !isNamed(edit, runs)) || sorted.texts.tests.some(({ path }) => !isCode(path));
  // An old test that nothing has touched passed on this very source, so its failure now is chance.
  const mayTell = (name: string): boolean => isNewOrEdited(name) || reachesAll;
  const passing = testsThat(result, "passed").filter((name) => !trials.flaky.has(name));
  const failed = new Set(failedIn(oldSource, trials.flaky));
  const named = passing.filter((name) => failed.has(name) && mayTell(name));
  // Such a test can only have looked at the source's text.
  if (!hasFailed(base) && !base.isExcused && isOnlyComments(sorted)) return undefined;
  if (named.length > 0) return { kind: "fixed", command, tests: namesOf(named) };
  if (!isBroken(oldSource, result) || trials.flaky.has(command) || lacksProgram(oldSource, sorted)) return undefined;

  const unloaded = passing.filter((name) => !oldSource.report?.tests[name] && isNewOrEdited(name));
  const isGateItself = { kind: "fixed", command, tests: namesOf([]) } as const;
  // Tests alone turn a gate green where it measures coverage, but also where it only found no test to run.
  if (sorted.work.length === 0 && sorted.tests.length > 0)
    return hasFailed(base) && (base.tests?.ran || !result.report) && sorted.hadChecks ? isGateItself : undefined;
  if (hasFailed(base) && (unloaded.length === 0 || base.tests?.ran)) return isGateItself;
  if (unloaded.length > 0) return { kind: "fixed", command, tests: namesOf(unloaded) };
  // Tests that only follow a file to its new place cannot be loaded on the old source either, and tell nothing.
  return result.report ? undefined : isGateItself;
}

/** A test that only follows a function to its new name fails on the old source, and says nothing of behaviour. */
function withoutRenames(edits: readonly TestEdit[], { texts: { source } }: Sorted): TestEdit[] {
  const namesIn = (version: "before" | "after"): Set<string> =>
    new Set(source.flatMap((file) => withoutStrings(withoutComments(file[version])).match(/\w+/g) ?? []));
  const [old, now] = [namesIn("before"), namesIn("after")];
  const isGone = (name: string): boolean => old.has(name) && !now.has(name);
  return edits.filter(
    ({ effect, droppedNames }) => effect !== "altered" || droppedNames.length === 0 || !droppedNames.every(isGone),
  );
}

function isOnlyComments({ work, project, texts: { source } }: Sorted): boolean {
  const codeOf = (text: string): string =>
    linesOf(withoutComments(text))
      .map(({ text }) => text.trimEnd())
      .filter(Boolean)
      .join("\n");
  return (
    project.length === 0 &&
    work.length === source.length &&
    source.every(({ before, after }) => codeOf(before) === codeOf(after))
  );
}

/** Whether the run failed for want of something that is no part of the work. */
function lacksProgram({ couldNotStart, instead, exitCode, output }: Run, { work }: Sorted): boolean {
  if (!couldNotStart) return false;
  if (instead || exitCode === 126 || exitCode === 127) return true;
  const modules = work
    .filter(({ kind }) => kind === "added")
    .flatMap(({ path }) => path.replace(/\.\w+$/, "").split("/"));
  const missing = output.match(/(?:No module named|Cannot find (?:module|package)) '[^']+'/g) ?? [];
  return !missing.some((line) => modules.includes(basename(line.replace(/^.*?'|'$/g, "").replaceAll(".", "/"))));
}
