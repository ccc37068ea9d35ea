import { fenced, literal } from "../../util/markdown.ts";
import { bothEnds, count, oneLine } from "../../util/text.ts";
import type { Report, TurnEnded } from "../events.ts";
import { type Goal, NO_STREAKS, type Stage, turnLimit, usedUpBudget, type Wait } from "../goal.ts";
import { takeReplies } from "../replies.ts";
import { describeBudget, extendHint } from "../views/phrases.ts";
import type { Transition } from "./transition.ts";

/** How many times in a row an obstacle, a stall or a failure must occur before the goal pauses or blocks. */
export const PATIENCE = 3;
const MAX_PROCESS_WAIT_MS = 30 * 60_000;
export const MAX_TIME_WAIT_MS = 24 * 3_600_000;
const REMEMBERED_CALLS = 200;
const MAX_STEERING_MESSAGES = 50;
const STEERING_ROOM = 9000;

export function beforeGoalTurn({ goal }: Transition): void {
  if (goal.step?.kind !== "turn" && goal.step?.kind !== "wrap_up") return;
  goal.wrappedUp = goal.step.kind === "wrap_up";
  goal.claimedComplete &&= goal.wrappedUp;
  goal.step = { kind: "running" };
}

export function beforeUserTurn(transition: Transition, { text }: { text?: string }): void {
  if (text && transition.goal.status !== "complete") noteSteering(transition.goal, text);
  transition.releaseReply();
  // The turn may change files and then fail without a report, so the gates have to run again.
  if (transition.goal.step?.kind === "judge") transition.goal.step = { kind: "check" };
  if (transition.goal.status !== "blocked") return;
  transition.goal.streaks = { ...NO_STREAKS };
  transition.activate({ kind: "check" });
}

/** The messages share a fixed room, so long messages are shortened before any message is dropped. */
function noteSteering(goal: Goal, text: string): void {
  const said = goal.status === "blocked" ? `(Answering: ${oneLine(goal.reason, 200)}) ${text}` : text;
  const all = [...(goal.steering ?? []), said].slice(-MAX_STEERING_MESSAGES);
  let longest = STEERING_ROOM / 3;
  while (all.reduce((sum, each) => sum + Math.min(each.length, longest), 0) > STEERING_ROOM)
    longest = Math.floor(longest * 0.9);
  goal.steering = all.map((each) => bothEnds(each, longest));
}

export function countSpend({ goal: { spent } }: Transition, event: Report & { type: "spent" }): void {
  spent.tokens += event.tokens;
  spent.estimated ||= event.estimated;
  if (event.cost !== undefined) spent.cost = (spent.cost ?? 0) + event.cost;
}

export function afterTurn(transition: Transition, turn: TurnEnded): void {
  const { goal } = transition;
  if (turn.kind === "goal") countTurn(transition, turn);
  goal.unsentReply = turn.kind === "goal" ? takeReplies(goal, turn.reply) : turn.reply;
  goal.streaks.restart = 0;
  goal.streaks.outage = 0;
  if (turn.kind === "user") afterUserTurn(transition, turn);
  else afterGoalTurn(transition, turn);
}

function afterUserTurn(transition: Transition, turn: TurnEnded): void {
  if (!awaitsEvaluation(transition.goal.step, turn)) {
    transition.releaseReply();
    return;
  }
  planCheck(transition, turn);
  if (hasRunOutOfBudget(transition, turn)) {
    if (!turn.messageWaiting) showQuestion(transition, turn);
    wrapUp(transition);
  } else if (!turn.messageWaiting) actOnClaim(transition, turn);
}

function afterGoalTurn(transition: Transition, turn: TurnEnded): void {
  // A pause, resume or wait during the turn has already decided what comes next.
  if (transition.goal.step?.kind !== "running") {
    showQuestion(transition, turn);
    transition.releaseReply();
    return;
  }
  planCheck(transition, turn);
  if (turn.kind === "wrap_up") return;
  if (hasRunOutOfBudget(transition, turn)) {
    showQuestion(transition, turn);
    wrapUp(transition);
  } else if (turn.messageWaiting) showQuestion(transition, turn);
  else actOnClaim(transition, turn);
}

/** A wrap-up turn calls no tools, so the previous turn's claim stands. */
function planCheck({ goal }: Transition, { kind, claim }: TurnEnded): void {
  goal.step = { kind: "check" };
  if (kind !== "wrap_up") goal.claimedComplete = claim?.kind === "complete" && claim.revision === goal.revision;
}

function hasRunOutOfBudget({ goal, now }: Transition, { cutShort }: TurnEnded): boolean {
  return Boolean(cutShort && !goal.wrappedUp && usedUpBudget(goal, now));
}

/** These claims take the place of the check. */
function actOnClaim(transition: Transition, { claim, approval }: TurnEnded): void {
  if (claim?.kind === "question") {
    if (claim.isApproval && approval) blockOnApproval(transition, approval);
    else if (claim.isApproval) transition.block(claim.question);
    else transition.ask(claim.question, claim.options);
  } else if (claim?.kind === "obstacle" && transition.goal.streaks.obstacle >= PATIENCE) {
    transition.block(claim.reason);
  } else if (claim?.kind === "wait") {
    transition.park(waitFor(claim, transition.now));
  }
}

function blockOnApproval(transition: Transition, { id, action }: { id: string; action: string }): void {
  transition.enter("blocked", `waiting for your approval: ${oneLine(action, 200)}`);
  transition.goal.cause = "approval";
  const actions = [
    { label: "Allow once", command: `/approve ${id}` },
    { label: "Allow for this goal", command: `/approve goal ${id}` },
    { label: "Deny", command: `/deny ${id}` },
  ];
  const text = `⛔ Goal blocked — this still needs your approval:\n${fenced(action)}\nSend /approve or /deny, and the goal goes on.`;
  transition.say("alert", text, { actions });
}

/** A question that does not block the goal is still shown, in a quiet chat too. */
function showQuestion(transition: Transition, { claim }: TurnEnded): void {
  if (claim?.kind !== "question") return;
  // The options are listed as text, since buttons would not outlast the next message.
  const lines = [claim.question, ...claim.options.map((option) => `· ${option}`)];
  transition.say("alert", lines.map((line) => literal(line)).join("\n"));
}

/** A first turn, a resumed turn or a wrap-up still runs after the user's turn, unless the agent asked a question. */
function awaitsEvaluation(step: Stage | undefined, { claim, messageWaiting }: TurnEnded): boolean {
  if (step && claim?.kind === "question" && !messageWaiting) return true;
  return step?.kind === "check" || step?.kind === "judge" || (step?.kind === "turn" && step.cause === "continue");
}

function countTurn({ goal }: Transition, turn: TurnEnded): void {
  goal.spent.turns++;
  // A resume during the turn has zeroed the counters, so this turn does not count.
  if (goal.step?.kind === "turn" && goal.step.cause === "resume") return;
  goal.turns++;
  // The agent had not finished, so the next failed gate is no new attempt.
  if (turn.gaveWay && goal.streaks.failure) goal.streaks.failure.turn = goal.spent.turns;
  const newCalls = [...new Set(turn.calls)].filter((call) => !goal.recentCalls.includes(call));
  goal.recentCalls = [...goal.recentCalls, ...newCalls].slice(-REMEMBERED_CALLS);
  goal.streaks.idle = turn.filesChanged || newCalls.length > 0 ? 0 : goal.streaks.idle + 1;
  goal.streaks.obstacle = turn.claim?.kind === "obstacle" ? goal.streaks.obstacle + 1 : 0;
}

/** With both a process and a time, the wait ends at whichever comes first. */
export function waitFor({ process: pid, seconds = 0 }: { process?: number; seconds?: number }, now: number): Wait {
  const waitMs = seconds * 1000;
  if (pid === undefined) return { on: "time", label: "a timer", until: now + Math.min(MAX_TIME_WAIT_MS, waitMs) };
  const until = now + Math.min(MAX_PROCESS_WAIT_MS, waitMs > 0 ? waitMs : Infinity);
  return { on: "process", pid, label: `process ${pid}`, until };
}

function wrapUp(transition: Transition): void {
  transition.activate({ kind: "wrap_up" });
  transition.releaseReply();
}

/** Ends the run if the wrap-up turn is over and the goal is still not done. */
export function endIfWrappedUp(transition: Transition): boolean {
  const { goal } = transition;
  const usedUp = goal.wrappedUp && usedUpBudget(goal, transition.now);
  if (!usedUp) return false;
  const reason = `used ${describeBudget(goal, usedUp)}`;
  transition.enter("budget_limited", reason);
  const advice = extendHint(usedUp);
  transition.say("alert", `◔ Goal budget reached — ${reason}, and it is not done. ${advice}${transition.progress}`, {
    advice: [advice],
  });
  return true;
}

/** Limits and spend can move after a step was planned: through an edit, or a turn that was still in flight. */
export function keepWithinLimits({ goal, now }: Transition): void {
  const { step } = goal;
  const isUsedUp = usedUpBudget(goal, now) !== undefined;
  goal.wrappedUp &&= isUsedUp;
  if (step?.kind === "wrap_up" && !isUsedUp) goal.step = { kind: "check" };
  if (step?.kind !== "turn") return;
  if (isUsedUp && step.cause !== "start" && step.cause !== "resume") goal.step = { kind: "wrap_up" };
  else if (goal.turns >= turnLimit(goal)) goal.step = { kind: "check" };
}

/** Plans a further turn, if the limits allow. `note` is for the agent, `summary` for the user. */
export function proceed(transition: Transition, summary: string, note: string, cause: "continue" | "wake"): void {
  const { goal } = transition;
  const limit = turnLimit(goal);
  const last = oneLine(summary, 300);
  if (endIfWrappedUp(transition)) return;
  if (usedUpBudget(goal, transition.now)) {
    wrapUp(transition);
  } else if (goal.turns >= limit) {
    const nextStep = `Send /goal resume for ${count(limit, "more turn")}.`;
    transition.pause(`${goal.turns}/${limit} turns used. Still open: ${last}`, nextStep);
  } else if (goal.streaks.idle >= PATIENCE) {
    const nextStep = "Tell the agent what to try, then send /goal resume.";
    transition.pause(`no progress in ${PATIENCE} turns in a row. Still open: ${last}`, nextStep);
  } else {
    transition.activate({ kind: "turn", cause, note });
    transition.say("progress", `↻ Continuing toward goal (${goal.turns}/${limit}): ${literal(last)}`);
  }
}
