import { setTimeout as sleep } from "node:timers/promises";
import type { CallRecord } from "../../agent/agent.ts";
import { skippedCriteria } from "../../goal/criteria.ts";
import { type Finding, namesOf } from "../../goal/findings.ts";
import type { Verdict } from "../../goal/terms.ts";
import { readVerdict } from "../../goal/verdict.ts";
import { ModelError } from "../../model/model.ts";
import { oneLine } from "../../util/text.ts";
import type { Claim, ProofHost } from "../claim.ts";
import type { Proof } from "../index.ts";
import { JudgedDiff } from "./diff.ts";
import { evidenceFor, questionOnChanges, questionOnChecks } from "./evidence.ts";
import { Inquiry } from "./inquiry.ts";
import type { Case, Judging } from "./judging.ts";
import { KeptChecks } from "./kept-checks.ts";

const JUDGED_TURNS = 8;
const MAX_RECORD_LENGTH = 24_000;
/** A longer Retry-After parks the goal instead of holding its slot. */
const LONGEST_PAUSE_MS = 20_000;
const UNREADABLE = "That was not the JSON object that you were asked for. Give your verdict again, as that object.";

type Answer = Verdict | Error;

interface Hearing<Found> {
  host: ProofHost;
  judging: Judging;
  work: Case;
  /** Absent if checkpoints are off. */
  claim: Claim | undefined;
  /** Gets the judge's checks that pass. */
  prove(checks: string[]): Promise<Found>;
}

interface Decision<Found> {
  answer: Answer;
  /** Present once the judge has said `done`, even if a later answer differed. */
  proof?: Found;
  checks: KeptChecks["outcome"];
  /** What the receipt must say of the judge itself. */
  remarks: Finding[];
  tokens: number;
  calls: CallRecord[];
}

/** The proof runs only after a `done`, so that a turn which does not complete does not pay for it. */
export async function decide<Found extends Proof>({
  host,
  judging,
  work,
  claim,
  prove,
}: Hearing<Found>): Promise<Decision<Found>> {
  const diff = await JudgedDiff.of(claim, work.contract);
  const inquiry = new Inquiry(host, judging, work, diff, claim?.exact);
  const checks = new KeptChecks(host, claim, work.checks);
  const complete = async (given: Answer): Promise<Answer> => {
    const answer = await withAllCriteria(inquiry, given);
    if (!(answer instanceof Error)) await checks.take(answer);
    return answer;
  };
  const askAgain = async (question: string): Promise<Answer> => {
    host.show("judging");
    const answer = await verdictOn(inquiry, question, true);
    return complete(answer instanceof Error ? await verdictOn(inquiry, UNREADABLE, false) : answer);
  };
  try {
    await checks.runKept();
    let answer = await complete(await firstAnswer(inquiry, checks));
    const unseen = checks.outcome.failing.filter(({ command }) => !work.checks?.includes(command));
    if (isDone(answer) && unseen.length > 0) answer = await askAgain(questionOnChecks(unseen));
    const proof = isDone(answer) && checks.outcome.failing.length === 0 ? await prove(checks.passing) : undefined;
    const changed = proof?.findings.filter(({ kind }) => kind === "changed" || kind === "more_changed") ?? [];
    if (changed.length > 0) answer = await askAgain(questionOnChanges(changed));
    const unread = diff.unreadSource();
    const remarks = [
      ...checks.withdrawals,
      ...(unread.length > 0 ? [{ kind: "unseen", paths: namesOf(unread) } as const] : []),
    ];
    return { answer, proof, checks: checks.outcome, remarks, tokens: inquiry.tokens, calls: inquiry.calls };
  } finally {
    await inquiry.close();
  }
}

async function firstAnswer(inquiry: Inquiry, { all: checks }: KeptChecks): Promise<Answer> {
  const { host, judging, work, diff } = inquiry;
  const { processes: background } = host.workspace;
  host.show("judging");
  const turns = (await judging.goal?.traces(JUDGED_TURNS)) ?? [];
  const processes = (judging.goal ? background.list() : [])
    .filter(({ running, startedAt }) => running || startedAt >= work.createdAt)
    .map((process) => ({ ...process, output: background.peek(process.pid) }));
  const askWithin = (room: number): Promise<Answer> =>
    verdictOn(inquiry, evidenceFor(work, { turns, processes, checks, excerpts: diff.excerpts(room / 2) }, room), true);
  const room = Math.min(MAX_RECORD_LENGTH, judging.window.size);
  const first = await askWithin(room);
  if (!(first instanceof Error)) return first;
  const problem = first instanceof ModelError ? first.problem : undefined;
  if (problem?.kind === "signed_out") return first;
  if (problem?.kind === "unavailable") {
    const pauseMs = problem.retryAfterMs ?? judging.retryDelayMs;
    if (pauseMs > LONGEST_PAUSE_MS) return first;
    await sleep(pauseMs, undefined, { signal: host.signal });
  }
  if (!problem && inquiry.hasLooked) return verdictOn(inquiry, UNREADABLE, false);
  // A model that refuses tools, or cannot write a verdict beside them, can still judge the record.
  inquiry.startOver(problem?.kind === "unavailable" || problem?.kind === "overflow");
  return askWithin(problem?.kind === "overflow" ? room / 6 : room);
}

/** Asks once more if a `done` verdict skips a criterion. */
async function withAllCriteria(inquiry: Inquiry, answer: Answer): Promise<Answer> {
  const skippedIn = (given: Answer): string => (isDone(given) ? skippedCriteria(inquiry.work, given).join(", ") : "");
  if (!skippedIn(answer)) return answer;
  const request = `Your criteria leave out: ${skippedIn(answer)}. Answer again with the whole JSON object, and begin each criterion with its label.`;
  const again = await verdictOn(inquiry, request, true);
  return skippedIn(again)
    ? new Error(`its answer was unreadable: it said done, and skipped ${skippedIn(again)}`)
    : again;
}

async function verdictOn(inquiry: Inquiry, prompt: string, mayLook: boolean): Promise<Answer> {
  try {
    const text = await inquiry.ask(prompt, mayLook);
    return readVerdict(text) ?? new Error(`its answer was unreadable: "${oneLine(text, 120)}"`);
  } catch (error) {
    if (error instanceof ModelError) return error;
    throw error;
  }
}

export function isDone(answer: Answer): answer is Verdict & { verdict: "done" } {
  return !(answer instanceof Error) && answer.verdict === "done";
}
