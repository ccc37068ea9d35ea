import type { Button } from "../adapters/adapter.ts";
import type { CallRecord } from "../agent/agent.ts";
import { approvals } from "../chat/approvals.ts";
import { MESSAGE_WORK_BUTTONS, offerOptions } from "../chat/buttons.ts";
import type { Edit } from "../chat/edit.ts";
import { type ChatRecord, hasWaitingMessage } from "../chat/record.ts";
import { formatDuration } from "../goal/amounts.ts";
import type { Claim } from "../goal/goal.ts";
import type { OpenTurn } from "../goal/open-turn.ts";
import { isPlanning } from "../goal/plan.ts";
import { literal } from "../util/markdown.ts";
import { type FinishedTurn, MAX_STEPS } from "../work/order.ts";
import { noteMessageWork } from "./message-work.ts";
import { isOutOfBudget } from "./plan.ts";

const OUT_OF_BUDGET = "I stopped here, because the goal's budget is used up.";

/** The reply, the trace and the goal's next stage go into one edit. */
export function closeTurn(edit: Edit, finished: FinishedTurn): void {
  const { record } = edit;
  const { turn, goal } = record;
  if (!turn) return;
  edit.traceTurn(finished);
  const offers = noteMessageWork(edit, finished) ? MESSAGE_WORK_BUTTONS : undefined;
  record.turn = undefined;
  edit.answers = turn.message?.id;
  if (finished.ending === "provider_failed") {
    reportFailure(edit, turn, finished);
    return;
  }
  const claim = turn.claim ?? finished.claim;
  const cutShort = finished.ending === "yielded" && isOutOfBudget(goal, edit.now);
  const messageWaiting = hasWaitingMessage(record);
  // The agent's question and its last words reach the user together, in the notice that the goal is blocked.
  const asks = claim?.kind === "question" || (isPlanning(goal) && goal?.proposal?.steps && turn.worksOnGoal);
  const isAnswered = turn.kind === "user" && !(asks && goal?.status === "active" && !messageWaiting);
  if (isAnswered)
    answer(edit, finished.reply, claim, cutShort ? OUT_OF_BUDGET : explainEnding(finished, record), offers);
  const goalId = turn.kind === "user" ? goal?.id : turn.goal?.id;
  if (!goalId) return;
  const { request } = approvals.slice.of(record);
  edit.apply({
    type: "turn_ended",
    goalId,
    claim,
    approval: request?.state === "overdue" ? request : undefined,
    cutShort,
    messageWaiting,
    kind: turn.kind,
    reply: isAnswered ? "" : finished.reply,
    gaveWay: finished.ending === "yielded" && !cutShort,
    filesChanged: finished.before !== finished.after,
    calls: finished.calls.filter(canBeProgress).map(({ fingerprint }) => fingerprint),
  });
}

function canBeProgress({ kind, summary }: CallRecord): boolean {
  return kind !== "goal" && !summary.includes("GOAL.json");
}

/** What a user is told when their turn ends before the model has answered. */
function explainEnding({ ending, calls }: FinishedTurn, record: ChatRecord): string | undefined {
  const isActive = record.goal?.status === "active";
  const next = hasWaitingMessage(record) ? "your next message" : "the goal's new terms";
  if (ending === "yielded") return `I broke off here, ${isActive ? `for ${next}` : "as the goal is on hold"}.`;
  if (ending === "looping") return "I stopped, because I kept making the same call with the same result.";
  if (ending !== "step_limit") return undefined;
  // An installed agent may have a lower limit of its own.
  const when = calls.length < MAX_STEPS ? "at my limit of steps" : `after ${MAX_STEPS} steps`;
  return `I stopped ${when}. ${isActive ? "The goal carries on." : "Tell me to go on, or make it a /goal."}`;
}

function answer(
  edit: Edit,
  reply: string,
  claim: Claim | undefined,
  explanation: string | undefined,
  offers?: Button[],
): void {
  const asked = claim?.kind === "question" ? claim : undefined;
  const { buttons = offers, list } = asked ? offerOptions(edit, asked) : {};
  const question = asked?.isApproval ? literal(asked.question) : asked?.question;
  const text = [reply, question, list, explanation].filter(Boolean).join("\n\n");
  edit.post(text || "The model ended its turn without a reply.", { buttons });
}

/** A turn that the provider failed is neither counted nor judged. */
function reportFailure(edit: Edit, turn: OpenTurn, { reply: message, outage, calls, needsSignIn }: FinishedTurn): void {
  const goalId = edit.record.goal?.id ?? "";
  if (turn.kind === "user") {
    const when = outage?.retryAfterMs ? `in ${formatDuration(outage.retryAfterMs)}` : "once that is fixed";
    edit.post(literal(`The model could not answer: ${message}\nSend your message again ${when}.`));
    // The goal's own turn would only fail in the same way.
    if (needsSignIn && turn.worksOnGoal) edit.apply({ type: "failed", goalId, reason: message, blocks: true });
  } else if (outage)
    edit.apply({ type: "provider_down", goalId, message, ...outage, workDone: calls.length / MAX_STEPS });
  else if (needsSignIn) edit.apply({ type: "failed", goalId, reason: message, blocks: true });
  else edit.apply({ type: "failed", goalId, reason: `the model failed: ${message}` });
}
