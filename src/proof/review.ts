import { summariseChanges } from "../goal/changes.ts";
import { type Finding, type Grade, gradeOf, namesOf } from "../goal/findings.ts";
import { type Changes, type GateResult, hasFailed, type StartResult } from "../goal/goal.ts";
import { plainContract, type Verdict } from "../goal/terms.ts";
import { meaningOfGrade, remarksOn, showRemarks } from "../goal/views/findings.ts";
import { describeChanges, describeCriteria, describeGates } from "../goal/views/receipt.ts";
import { fenced } from "../util/markdown.ts";
import { oneLine, tail } from "../util/text.ts";
import type { Claim, ProofHost } from "./claim.ts";
import { asStart, withoutReport } from "./gates.ts";
import { type Proof, verify } from "./index.ts";
import { decide, isDone } from "./judge/index.ts";
import type { Judging } from "./judge/judging.ts";

export type { Judging };

const SHOWN_OUTPUT_LENGTH = 600;

export interface Review {
  grade: Grade;
  findings: Finding[];
  gates: GateResult[];
  atStart: StartResult[];
  verdict?: Verdict;
  changes: Changes;
}

/** Grades work that no goal has led to, such as somebody's branch. Nobody mends it, so the judge is asked once. */
export async function review(claim: Claim, host: ProofHost, judging?: Judging): Promise<Review> {
  const proof = await verify(claim, host);
  const gates = [...new Set(proof.onResult.map((run) => run.instead ?? run))].map(withoutReport);
  const { grade, findings } = proof;
  const facts = { gates, atStart: proof.onBase.map(asStart), changes: summariseChanges(claim.changes, claim.terms) };
  if (!judging || grade === "failed") return { ...facts, grade, findings };

  const work = {
    ...{ contract: { ...plainContract(""), ...claim.terms }, subgoals: [], attachments: [], createdAt: Date.now() },
    ...{ claimedComplete: false, gateResults: gates, atStart: facts.atStart, changes: facts.changes },
    quotes: claim.quotes,
    notes: claim.notes,
  };
  const prove = async (checks: string[]): Promise<Proof> =>
    grade === "unproven" && checks.length > 0 ? verify({ ...claim, checks, known: proof }, host) : proof;
  const { answer, checks, remarks, proof: judged = proof } = await decide({ host, judging, work, claim, prove });
  const all = [...judged.findings, ...remarks];
  if (answer instanceof Error)
    all.push({ kind: "not_checked", reason: `the judge gave no verdict (${oneLine(answer.message, 300)})` });
  else if (!isDone(answer)) all.push({ kind: "refused", reason: answer.reason });
  all.push(
    ...checks.failing.map(
      ({ command, failing = [] }): Finding => ({ kind: "check_failed", command, tests: namesOf(failing) }),
    ),
  );
  return { ...facts, grade: gradeOf(all), findings: all, verdict: answer instanceof Error ? undefined : answer };
}

/** The receipt, as Markdown. */
export function describeReview({ grade, findings, gates, atStart, verdict, changes }: Review): string {
  const { warnings, notes } = remarksOn(findings);
  const failed = gates.find(hasFailed);
  const isUnchecked = gates.length === 0 && grade === "unproven";
  return [
    meaningOfGrade(grade, findings),
    ...showRemarks(warnings, findings, "⚠ "),
    ...(failed?.output && !failed.failing?.length ? [fenced(tail(failed.output, SHOWN_OUTPUT_LENGTH))] : []),
    ...showRemarks(notes, findings),
    ...describeCriteria(verdict),
    ...describeGates({ gateResults: gates, atStart }),
    ...(isUnchecked
      ? [verdict ? "No gate was set, so this rests on the judge alone." : "No gate was set, and no judge was asked."]
      : []),
    describeChanges(changes),
  ].join("\n");
}
