import { type Finding, type Grade, gradeOf, isDoubt, namesOf } from "../goal/findings.ts";
import { hasFailed } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { evidenceOfChecks } from "./checks.ts";
import type { Claim, ProofHost, Run } from "./claim.ts";
import { compareRuns, type Found } from "./compare.ts";
import { cutOffIn } from "./cut-off.ts";
import { ignoredOf } from "./files/ignored.ts";
import { withoutInstalls } from "./files/installed.ts";
import { sortChanges } from "./files/sort.ts";
import { limited } from "./limit.ts";
import { judgeEdit } from "./old-tests/edited.ts";
import { awarenessOfRunner, swappedDependencies } from "./reading/source.ts";
import { specialCases } from "./reading/special-cases.ts";
import { testEditsIn } from "./reading/test-edits.ts";
import { judgeSuppressions } from "./suppressions.ts";
import { Trials } from "./trials.ts";

export interface Proof extends Found {
  grade: Grade;
}

/** Grades a claim. It runs commands only on copies, and what it cannot check is a doubt and never a failure. */
export async function verify(claim: Claim, host: ProofHost): Promise<Proof> {
  const found: Found = { findings: [], onResult: claim.known?.onResult ?? [], onBase: [] };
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
async function examine(claim: Claim, host: ProofHost, found: Found): Promise<void> {
  const { terms, known, checks = [] } = claim;
  const { findings } = found;
  const changes = withoutInstalls(claim.changes);
  const sorted = await sortChanges(claim, changes, host.mask);
  const { edits, addedLines } = testEditsIn(sorted.texts.tests);
  const isChecked = terms.gates.length + checks.length > 0;
  const { source, settings } = sorted.texts;
  if (isChecked)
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
  if (terms.setup) findings.push({ kind: "fresh_copy", command: terms.setup.command });
  if (terms.gates.length > 0) {
    found.onBase = await baseRuns(claim, trials, changes.length < claim.changes.length);
    await compareRuns(trials, sorted, edits, found);
    findings.push(...(await cutOffIn(claim, found.onResult)));
    const isRescued =
      known?.onBase?.some((run) => hasFailed(run) && !run.couldNotStart) && !trials.ignored.wasInstalled;
    if (isRescued && changes.length === 0) findings.push(...rescueByIgnored(trials, found));
  } else if (checks.length > 0) {
    // Without a gate no test runs, so other values in one may well be intended.
    const weakened = edits.filter(({ effect }) => effect !== "revalued");
    findings.push(...weakened.flatMap((edit) => judgeEdit(edit, [], trials.flaky) ?? []));
  }
  // Tests have fair uses for suppressions, unless it is a linter or a type checker that they turn green.
  const suspectTests = found.onBase.some((run) => hasFailed(run) && !run.tests?.failed) ? sorted.texts.tests : [];
  if (isChecked) findings.push(...(await judgeSuppressions(claim, { source, tests: suspectTests }, trials)));
  if (!findings.some(isDoubt)) findings.push(...(await evidenceOfChecks(trials, checks, sorted)));
  if (trials.flaky.size > 0) findings.push({ kind: "flaky", tests: namesOf(trials.flaky) });
  const lacksEvidence =
    gradeOf(findings) === "unproven" && terms.gates.length > 0 && !findings.some(({ kind }) => kind === "fixed");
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

/** Old ignored files are not kept, so a copy can only lack them, and a test may skip data that is missing. */
function rescueByIgnored({ ignored }: Trials, { findings, onBase }: Found): Finding[] {
  const command = onBase.find(hasFailed)?.command;
  if (!command || ignored.removed.length === 0 || ignored.build || findings.some(isDoubt)) return [];
  return [{ kind: "needs_ignored", command, tests: namesOf([]), paths: namesOf(ignored.removed), excerpts: [] }];
}
