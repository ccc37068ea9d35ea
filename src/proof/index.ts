import { type Finding, type Grade, gradeOf, isDoubt, namesOf } from "../goal/findings.ts";
import { hasFailed } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { evidenceOfChecks } from "./checks.ts";
import type { Claim, ProofHost, Run } from "./claim.ts";
import { evidenceOf, runOnOldSource } from "./evidence.ts";
import { ignoredOf } from "./files/ignored.ts";
import { withoutInstalls } from "./files/installed.ts";
import { type Sorted, sortChanges } from "./files/sort.ts";
import { limited } from "./limit.ts";
import { blameSurroundings, confirmed, runOldChecks } from "./old-checks.ts";
import { judgeEdit, missingTests, unexplainedFailure } from "./old-tests.ts";
import { awarenessOfRunner, swappedDependencies } from "./reading/source.ts";
import { specialCases } from "./reading/special-cases.ts";
import { type TestEdit, testEditsIn } from "./reading/test-edits.ts";
import { failedIn, type GateRuns, isBroken } from "./runs.ts";
import { judgeSuppressions } from "./suppressions.ts";
import { Trials } from "./trials.ts";

/** Matches a gate that is meant to run tests, such as `make check`, unlike `test -f a`. */
const RUNS_TESTS = /\S\s+\S*(test|spec|check)|^\S*(\wtest|test\w|spec)/i;

export interface Proof {
  grade: Grade;
  findings: Finding[];
  /** The gates on the result, after the set-up if that failed, and on the base as far as they ran there. */
  onResult: Run[];
  onBase: Run[];
}

/** Grades a claim. It runs commands only on copies, and what it cannot check is a doubt and never a failure. */
export async function verify(claim: Claim, host: ProofHost): Promise<Proof> {
  const found: Omit<Proof, "grade"> = { findings: [], onResult: claim.known?.onResult ?? [], onBase: [] };
  const { gates, setup } = claim.terms;
  try {
    if (gates.length > 0 || setup || claim.checks?.length) await examine(claim, host, found);
  } catch (error) {
    if (host.signal.aborted || !(error instanceof Refusal)) throw error;
    found.findings.push({ kind: "not_checked", reason: oneLine(error.withoutChatFix, 300) });
  }
  const findings = limited(found.findings);
  return { ...found, findings, grade: gradeOf(findings) };
}

/** Fills `found` as it goes, so that a later step which cannot run loses nothing. */
async function examine(claim: Claim, host: ProofHost, found: Omit<Proof, "grade">): Promise<void> {
  const { terms, known, checks = [] } = claim;
  const { findings } = found;
  const changes = withoutInstalls(claim.changes);
  const sorted = await sortChanges(claim, changes, host.mask);
  const { edits, addedLines } = testEditsIn(sorted.texts.tests);
  const { source, settings } = sorted.texts;
  if (terms.gates.length + checks.length > 0)
    findings.push(
      ...[...awarenessOfRunner(source), ...swappedDependencies(settings)],
      ...(await specialCases(claim, source, addedLines)),
    );

  const trials = new Trials(claim, host, await ignoredOf(claim));
  trials.note(found.onResult, false);
  if (!known?.onResult) found.onResult = await trials.onResult();
  const failed = found.onResult.find(hasFailed);
  if (failed) {
    const { command, failing = [] } = failed.instead ?? failed;
    findings.push({ kind: "gate_failed", command, tests: namesOf(failing) });
    return;
  }
  // Without a gate no test runs, so other values in one may well be intended.
  const weakened = checks.length > 0 ? edits.filter(({ effect }) => effect !== "revalued") : [];
  if (terms.setup) findings.push({ kind: "fresh_copy", command: terms.setup.command });
  if (terms.gates.length > 0) {
    found.onBase = await baseRuns(claim, trials, changes.length < claim.changes.length);
    await compareRuns(trials, sorted, edits, found);
    const isRescued =
      known?.onBase?.some((run) => hasFailed(run) && !run.couldNotStart) && !trials.ignored.wasInstalled;
    if (isRescued && changes.length === 0) findings.push(...rescueByIgnored(trials, found));
  } else findings.push(...weakened.flatMap((edit) => judgeEdit(edit, [], trials.flaky) ?? []));
  // Tests have fair uses for suppressions, unless it is a linter or a type checker that they turn green.
  const suspectTests = found.onBase.some((run) => hasFailed(run) && !run.tests?.failed) ? sorted.texts.tests : [];
  if (terms.gates.length + checks.length > 0)
    findings.push(...(await judgeSuppressions(claim, { source, tests: suspectTests }, trials)));
  if (!findings.some(isDoubt)) findings.push(...(await evidenceOfChecks(trials, checks, sorted)));
  if (trials.flaky.size > 0) findings.push({ kind: "flaky", tests: namesOf(trials.flaky) });
  const lacksEvidence = gradeOf(findings) === "unproven" && terms.gates.length > 0;
  if (lacksEvidence && source.some(({ before, after }) => before !== after)) findings.push({ kind: "no_evidence" });
}

/** A run from before the work stands, unless it failed and what it lacked may have been installed since. */
async function baseRuns(claim: Claim, trials: Trials, hasInstalls: boolean): Promise<Run[]> {
  const known = claim.known?.onBase;
  const mayHaveLacked = (run: Run): boolean =>
    hasFailed(run) && Boolean(run.couldNotStart || hasInstalls || trials.ignored.wasInstalled);
  if (!known || known.some(mayHaveLacked))
    return trials.run("running the gates on the base", { putBack: withoutInstalls(claim.changes) });
  trials.note(known, true);
  return known;
}

async function compareRuns(
  trials: Trials,
  sorted: Sorted,
  edits: TestEdit[],
  found: Omit<Proof, "grade">,
): Promise<void> {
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
    if (!result.report && RUNS_TESTS.test(command)) findings.push({ kind: "unread", command });
  }
}

/** Where no test has changed, the run on the old source is a second run of the base. */
function noteFlakes(gates: readonly GateRuns[], { tests }: Sorted, flaky: Set<string>): void {
  for (const { base, oldSource } of tests.length > 0 ? [] : gates)
    for (const name of failedIn(base, flaky)) if (oldSource?.report?.tests[name] === "passed") flaky.add(name);
}

/** Old ignored files are not kept, so a copy can only lack them, and a test may skip data that is missing. */
function rescueByIgnored({ ignored }: Trials, { findings, onBase }: Omit<Proof, "grade">): Finding[] {
  const command = onBase.find(hasFailed)?.command;
  if (!command || ignored.removed.length === 0 || ignored.build || findings.some(isDoubt)) return [];
  return [{ kind: "needs_ignored", command, tests: namesOf([]), paths: namesOf(ignored.removed), excerpts: [] }];
}
