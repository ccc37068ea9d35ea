import { type Doubt, type Finding, namesOf } from "../goal/findings.ts";
import { hasFailed } from "../goal/goal.ts";
import { NoCopy } from "../workspace/types.ts";
import type { Run } from "./claim.ts";
import type { Sorted } from "./files/sort.ts";
import { excerptOfFile } from "./reading/lines.ts";
import { reachesOtherTests } from "./reading/reach.ts";
import type { TestEdit } from "./reading/test-edits.ts";
import { failedIn, isBroken } from "./runs.ts";
import type { Trial, Trials } from "./trials.ts";

const ACTIVITY = "running the old checks on the result";
/** Matches what a gate says while the project has no tests, such as npm's `no test specified`. */
const NO_TESTS_YET = /no test specified|missing script|No rule to make target .(test|check)/i;
const SHOWN_FILES = 3;

/** Runs the gates with the base's tests and settings, unless the result's own run has in effect done so. A gate that had no tests to run has no old checks. */
export async function runOldChecks(
  trials: Trials,
  sorted: Sorted,
  edits: readonly TestEdit[],
  { onBase, onResult }: { onBase: readonly Run[]; onResult: readonly Run[] },
): Promise<(Run | undefined)[] | undefined> {
  const { tests, settings, texts } = sorted;
  if (!sorted.hadChecks) return undefined;
  const isControlled = onBase.every(({ command }) => trials.passedOnCopy.has(command));
  const wasRed = onBase.some((run) => hasFailed(run) || run.isExcused);
  const onlyAddsTests =
    !wasRed && edits.every(({ effect }) => effect === "extended") && !texts.tests.some(reachesOtherTests);
  const isAsResult = settings.length + trials.ignored.suspects.length === 0 && (tests.length === 0 || onlyAddsTests);
  if (isAsResult && isControlled && !trials.ignored.build) return undefined;
  const isVacant = (run: Run): boolean => hasFailed(run) && !run.report && NO_TESTS_YET.test(run.output);
  const runs = await trials.run(ACTIVITY, {
    putBack: [...tests, ...settings],
    attempts: (first) => (isVacant(first) ? 1 : 2),
  });
  return runs.map((run, index) => (isVacant(run) && onResult[index]?.tests?.ran ? undefined : run));
}

/** Two failures in a row are common for a flaky test, so the old checks get two more tries before they accuse. */
export async function confirmed(
  trials: Trials,
  { tests, settings }: Sorted,
  accuse: () => Finding | undefined,
): Promise<Finding | undefined> {
  if (!accuse()) return undefined;
  await trials.run(ACTIVITY, { putBack: [...tests, ...settings], attempts: () => 2 });
  return accuse();
}

/**
 * Finds out whether a gate failed with the old checks for want of the new settings, or of ignored files. Resolves to
 * undefined if it is the changed tests that the gate needs.
 */
export async function blameSurroundings(
  trials: Trials,
  sorted: Sorted,
  { oldChecks, result }: { oldChecks: Run; result: Run },
): Promise<Doubt | undefined> {
  const { command } = result;
  const isAtFault = (run: Run): boolean =>
    isBroken(run, result) ||
    failedIn(run, trials.flaky).some((name) => oldChecks.report?.tests[name] === "failed" || !oldChecks.tests?.failed);
  const rerun = async (trial: Trial): Promise<Run> =>
    (await trials.run(ACTIVITY, { ...trial, attempts: () => 2 })).find((run) => run.command === command) ?? oldChecks;
  const { tests, settings, texts } = sorted;
  const { suspects } = trials.ignored;
  if (settings.length + suspects.length === 0 && tests.length > 0) return undefined;
  const failed = tests.length > 0 ? await rerun({ putBack: settings }) : oldChecks;
  if (!isAtFault(failed)) return undefined;
  if (hasFailed(await rerun({ putBack: [], keepsIgnored: true })))
    throw new NoCopy(
      "the gates fail even on an unchanged copy, so they are flaky or need something outside the folder",
    );
  const needsIgnored = suspects.length > 0 && (settings.length === 0 || isAtFault(await rerun({ putBack: [] })));
  // Those runs may have shown the failing tests to be flaky.
  if (!isAtFault(failed)) return undefined;
  const found = { command, tests: namesOf(failedIn(failed, trials.flaky)) };
  if (needsIgnored) return { kind: "needs_ignored", ...found, paths: namesOf(suspects), excerpts: [] };
  if (settings.length === 0)
    throw new NoCopy(`the gates fail on a copy after ${trials.ignored.build ?? "caches and logs are removed"}`);
  const paths = settings.map(({ path }) => path);
  const excerpts = texts.settings
    .filter(({ path }) => paths.includes(path))
    .slice(0, SHOWN_FILES)
    .map(excerptOfFile);
  return { kind: "needs_settings", ...found, paths: namesOf(paths), excerpts };
}
