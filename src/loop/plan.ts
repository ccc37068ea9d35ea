import { mayStartEarly } from "../chat/held.ts";
import { type ChatRecord, hasWaitingMessage, isAside, isCalledOff } from "../chat/record.ts";
import { type Goal, usedUpBudget } from "../goal/goal.ts";
import { currentStep } from "../goal/plan.ts";
import type { Order } from "../work/order.ts";

/**
 * Commands come first, then the open turn, then users' messages, and only then the goal. `readyTurn` is the id of a
 * turn that has just been opened. Any other open turn was interrupted.
 */
export function plan(record: ChatRecord, readyTurn?: string): Order | undefined {
  const { inbox, turn, goal } = record;
  if (inbox.some((entry) => entry.isCommand)) return undefined;
  if (turn) return { kind: turn.id === readyTurn && isTurnWanted(record) ? "turn" : "retry_turn", turn };
  const [message] = inbox;
  if (message)
    return message.heldUntil && !mayStartEarly(message, record) ? undefined : { kind: "read_message", message };
  if (!goal?.step) return undefined;
  const { kind } = goal.step;
  return kind === "check" || kind === "judge" ? { kind, goal } : { kind: "prepare", goal };
}

export function isTurnWanted({ turn, goal }: ChatRecord): boolean {
  return turn?.kind === "user" || goal?.step?.kind === "running";
}

/** The id of the user's message that the order answers. */
export function answeredBy(order: Order): string | undefined {
  return "turn" in order ? order.turn.message?.id : "message" in order ? order.message.id : undefined;
}

/** Whether a running job can only produce a result that is ignored. A pause lets a check or a judge finish. */
export function isOutdated(order: Order, { goal, turn, inbox }: ChatRecord): boolean {
  // The turn started early, and more has joined its message since.
  if (order.kind === "turn") return turn?.id !== order.turn.id && inbox.some(({ id }) => id === answeredBy(order));
  if (order.kind !== "check" && order.kind !== "judge") return false;
  return goal?.id !== order.goal.id || (goal.status === "active" && goal.revision !== order.goal.revision);
}

/** Whether the open turn may take another step. `direction` is what the agent last learnt of the terms. */
export function mayContinue(record: ChatRecord, direction: string, now: number): boolean {
  if (isOutOfBudget(record.goal, now) || isCalledOff(record)) return false;
  return isAside(record.turn) || (directionOf(record.goal) === direction && !hasWaitingMessage(record));
}

export function isOutOfBudget(goal: Goal | undefined, now: number): boolean {
  return goal?.status === "active" && usedUpBudget(goal, now) !== undefined;
}

/** The terms that say what to work on. The agent learns of a change to these terms only from its next turn's prompt. */
export function directionOf(goal: Goal | undefined): string {
  return JSON.stringify({
    ...goal?.contract,
    gates: undefined,
    setup: undefined,
    limits: undefined,
    step: currentStep(goal)?.title,
  });
}
