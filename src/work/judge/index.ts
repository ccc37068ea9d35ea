import { setTimeout as sleep } from "node:timers/promises";
import { summariseChanges } from "../../goal/changes.ts";
import { skippedCriteria } from "../../goal/criteria.ts";
import { stampOf } from "../../goal/events.ts";
import type { Goal } from "../../goal/goal.ts";
import { describeViolation } from "../../goal/protect.ts";
import type { Verdict } from "../../goal/terms.ts";
import { readVerdict } from "../../goal/verdict.ts";
import { firstFew } from "../../goal/views/phrases.ts";
import { ModelError } from "../../model/model.ts";
import { head, oneLine } from "../../util/text.ts";
import type { Job } from "../job.ts";
import type { Result } from "../order.ts";
import type { TestedClaim } from "../proof/index.ts";
import type { Compared } from "../results.ts";
import { JudgedDiff } from "./diff.ts";
import { evidenceFor, findingsFor } from "./evidence.ts";
import { Inquiry } from "./inquiry.ts";

const JUDGED_TURNS = 8;
const MAX_RECORD_LENGTH = 24_000;
/** A longer Retry-After parks the goal instead of holding its slot. */
const LONGEST_PAUSE_MS = 20_000;
const NAMED_UNREAD = 8;
const UNREADABLE = "That was not the JSON object that you were asked for. Give your verdict again, as that object.";

type Answer = Verdict | Error;

export async function judge(job: Job, goal: Goal): Promise<Result> {
  const { checkpoints, folder, signal } = job;
  job.show("judging");
  const compared = await (await job.results()).compare(signal, await checkpoints.lastChecked());
  const diff = await JudgedDiff.of(compared, goal.contract);
  const changes = compared && summariseChanges(compared.changes, goal.contract);
  const inquiry = new Inquiry(job, { ...goal, changes }, await folder.workspace(), diff);
  const { answer, claim } = await decide(inquiry, compared).finally(() => inquiry.close());
  if (answer instanceof ModelError && answer.problem.kind === "unavailable" && answer.problem.retryAfterMs) {
    const outage = { message: answer.message, retryAfterMs: answer.problem.retryAfterMs };
    return { kind: "reported", report: { type: "provider_down", goalId: goal.id, ...outage } };
  }
  if (answer instanceof ModelError && answer.problem.kind === "signed_out")
    return { kind: "reported", report: { type: "failed", goalId: goal.id, reason: answer.message, blocks: true } };
  // The judge can take minutes, in which a background process or the user may write.
  const looksAgain = isDone(answer) && goal.contract.protect.length > 0;
  const since = looksAgain ? await checkpoints.protection.compareAgain(signal) : undefined;
  if (looksAgain && (await checkpoints.protection.pauseForUser(since))) return { kind: "nothing" };
  const violations = since?.violated.map(describeViolation) ?? [];
  const liveProcesses = (await folder.runningProcesses()).map(({ pid }) => pid);
  const given = answer instanceof Error ? { error: answer.message } : answer;
  const objection = claim?.tested.objection;
  const verdict = answer instanceof Error || violations.length > 0 || objection ? undefined : answer;
  const tested = verdict && isDone(verdict) ? await claim?.keep() : claim?.tested;
  return {
    kind: "reported",
    report: { type: "judged", ...stampOf(goal), answer: given, liveProcesses, violations, tested },
    findings: {
      verdict,
      tokens: inquiry.tokens,
      ...(violations.length > 0 && { violations }),
      ...(objection?.gate && { gates: [...goal.gateResults, objection.gate] }),
      ...(tested?.proof.warnings.length && { warnings: tested.proof.warnings }),
      ...(inquiry.hasLooked && { judgeCalls: inquiry.calls }),
    },
  };
}

/** The claim is tested only after a first `done`, so that a turn which does not complete does not pay for the test. */
async function decide(inquiry: Inquiry, compared?: Compared): Promise<{ answer: Answer; claim?: TestedClaim }> {
  const { job, goal, diff } = inquiry;
  let answer = await withAllCriteria(inquiry, await firstAnswer(inquiry));
  if (!isDone(answer)) return { answer };
  const claim = await (await import("../proof/index.ts")).testClaim(job, goal, compared);
  const { proof, atStart, objection } = claim.tested;
  const hasNews = proof.warnings.length > 0 || JSON.stringify(atStart) !== JSON.stringify(goal.atStart ?? []);
  if (hasNews && !objection) {
    job.show("judging");
    const second = await verdictOn(inquiry, findingsFor({ ...goal, atStart }, proof.warnings), true);
    const retried = second instanceof Error ? await verdictOn(inquiry, UNREADABLE, false) : second;
    answer = await withAllCriteria(inquiry, retried);
  }
  const unread = diff.unreadSource().map((path) => head(path, 120));
  if (unread.length > 0) proof.notes.push(`The judge never saw the changes to: ${firstFew(unread, NAMED_UNREAD)}.`);
  return { answer, claim };
}

async function firstAnswer(inquiry: Inquiry): Promise<Answer> {
  const { job, goal, diff } = inquiry;
  const { processes: background } = await job.folder.workspace();
  const turns = await job.chat.traces(JUDGED_TURNS);
  const processes = background
    .list()
    .filter(({ running, startedAt }) => running || startedAt >= goal.createdAt)
    .map((process) => ({ ...process, output: background.peek(process.pid) }));
  const askWithin = (room: number): Promise<Answer> =>
    verdictOn(inquiry, evidenceFor(goal, { turns, processes, excerpts: diff.excerpts(room / 2) }, room), true);
  const room = Math.min(MAX_RECORD_LENGTH, job.window.size);
  const first = await askWithin(room);
  if (!(first instanceof Error)) return first;
  const problem = first instanceof ModelError ? first.problem : undefined;
  if (problem?.kind === "signed_out") return first;
  if (problem?.kind === "unavailable") {
    const pauseMs = problem.retryAfterMs ?? job.settings.model.retryDelayMs;
    if (pauseMs > LONGEST_PAUSE_MS) return first;
    await sleep(pauseMs, undefined, { signal: job.signal });
  }
  if (!problem && inquiry.hasLooked) return verdictOn(inquiry, UNREADABLE, false);
  // A model that refuses tools, or cannot write a verdict beside them, can still judge the record.
  inquiry.startOver(problem?.kind === "unavailable" || problem?.kind === "overflow");
  return askWithin(problem?.kind === "overflow" ? room / 6 : room);
}

/** Asks once more if a `done` verdict skips a criterion. */
async function withAllCriteria(inquiry: Inquiry, answer: Answer): Promise<Answer> {
  const skippedIn = (given: Answer): string => (isDone(given) ? skippedCriteria(inquiry.goal, given).join(", ") : "");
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

function isDone(answer: Answer): answer is Verdict & { verdict: "done" } {
  return !(answer instanceof Error) && answer.verdict === "done";
}
