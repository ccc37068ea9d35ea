import { summariseChanges } from "../../goal/changes.ts";
import type { Objection, Tested } from "../../goal/events.ts";
import { type Finding, gradeOf } from "../../goal/findings.ts";
import { type Goal, hasFailed } from "../../goal/goal.ts";
import { currentStep } from "../../goal/plan.ts";
import { sequelOf } from "../../goal/sequel.ts";
import { remarksOn } from "../../goal/views/findings.ts";
import type { Claim } from "../../proof/claim.ts";
import { asStart, runGates, withoutReport } from "../../proof/gates.ts";
import type { Proof } from "../../proof/index.ts";
import type { Job } from "../job.ts";
import { type Compared, NAMED_LEFT_OUT } from "../results.ts";
import { claimOf, hostOf } from "./claim.ts";

/** A proof, and why the goal must go on whatever its grade. */
export type GoalProof = Proof & { objection?: Objection };

/** For a goal without a judge. */
export async function testClaim(job: Job, goal: Goal, checked: string | undefined): Promise<Tested> {
  const compared = await (await job.results()).compare(job.signal, checked);
  const proof = await prove(job, goal, compared, compared && (await claimOf(job, goal, compared)));
  return withSequel(job, goal, compared, await testedBy(job, goal, compared, proof, []));
}

export async function prove(job: Job, goal: Goal, compared?: Compared, claim?: Claim): Promise<GoalProof> {
  const { gates, setup } = goal.contract;
  const nothing = { grade: "unproven" as const, findings: [], onBase: [], onResult: [] };
  const flaws = compared?.shipped?.flaws ?? [];
  if (flaws.length > 0) return { ...nothing, objection: { kind: "flawed", flaws } };
  if (gates.length === 0 && !setup && !claim?.checks?.length) return nothing;
  if (!compared || !claim) {
    const reason = `checkpoints are off${job.checkpoints.problem ? ` (${job.checkpoints.problem})` : ""}`;
    return { ...nothing, grade: "doubtful", findings: [{ kind: "not_checked", reason }] };
  }
  const proof = await (await import("../../proof/index.ts")).verify(claim, await hostOf(job));
  const failed = proof.onResult.find(hasFailed);
  if (failed) {
    const leftOut = compared.shipped ? compared.leftOut.slice(0, NAMED_LEFT_OUT) : [];
    return {
      ...proof,
      objection: { kind: setup ? "fresh" : "result", gate: withoutReport(failed.instead ?? failed), leftOut },
    };
  }
  const needsIgnored = compared.shipped && proof.findings.some(({ kind }) => kind === "needs_ignored");
  return { ...proof, objection: needsIgnored ? await runWithoutIgnored(job, goal, compared) : undefined };
}

/** What the goal stores of a proof. `remarks` are the findings about the judge. */
export async function testedBy(
  job: Job,
  goal: Goal,
  compared: Compared | undefined,
  { onBase, objection, ...proof }: GoalProof,
  remarks: readonly Finding[],
): Promise<Tested> {
  const findings = [...proof.findings, ...remarks];
  const harm = await job.checkpoints.safeguards.harm();
  const place = { folder: job.folder.path, snapshot: compared?.snapshot, tree: compared?.to };
  return {
    proof: { grade: gradeOf(findings), findings, ...remarksOn(findings), ...place, harm },
    atStart: onBase.length > 0 ? onBase.map(asStart) : (goal.atStart ?? []),
    objection,
  };
}

/** Decides what follows the proof, and makes the result a commit if that is the goal's completion. */
export async function withSequel(
  job: Job,
  goal: Goal,
  compared: Compared | undefined,
  tested: Tested,
): Promise<Tested> {
  const { proof, objection } = tested;
  if (objection) return tested;
  const sequel = sequelOf(job.chat.state().goal ?? goal, proof, Date.now());
  if (!compared || sequel !== "complete") return { ...tested, sequel };
  const passedOnResult = !compared.exact || !proof.findings.some(({ kind }) => kind === "not_checked");
  if (compared.shipped && !currentStep(goal)) job.show("writing the pull request");
  const result = await compared.keep({ grade: proof.grade, passedOnResult, idle: job.idle });
  return { ...tested, sequel, kept: { result, changes: summariseChanges(compared.changes, goal.contract) } };
}

/** The gates need ignored files that nothing makes again. If those are the agent's, they are a missing part of its work. */
async function runWithoutIgnored(job: Job, goal: Goal, compared: Compared): Promise<Objection | undefined> {
  const checkpoints = await job.checkpoints.open();
  const baseline = await job.checkpoints.requireBaseline();
  const { agents } = await checkpoints.separate(baseline, compared.snapshot);
  const added = (await checkpoints.changes(baseline, agents)).filter(({ kind }) => kind === "added");
  const inResult = new Set(compared.changes.map(({ path }) => path));
  const without = [
    ...(await checkpoints.ignoredByAgent()),
    ...(await checkpoints.ignoredNow(added.map(({ path }) => path))),
  ].filter((path) => !inResult.has(path));
  if (without.length === 0) return undefined;
  const { workspace, during, signal } = await hostOf(job);
  const runs = await during(() =>
    workspace.withCopy({ without, signal }, (copy) => runGates(copy, goal.contract.gates, signal)),
  );
  const gate = runs.find(hasFailed);
  return gate && { kind: "result", gate: withoutReport(gate), leftOut: without.slice(0, NAMED_LEFT_OUT) };
}
