import type { Edit } from "../chat/edit.ts";
import { tracedCalls } from "../chat/logs.ts";
import { noteQuestion } from "../chat/question.ts";
import { literal } from "../util/markdown.ts";
import type { Order, Result } from "../work/order.ts";
import { closeTurn } from "./close-turn.ts";
import { noteMessageWork } from "./message-work.ts";
import { openGoalTurn, openUserTurn } from "./open-turn.ts";
import { answeredBy, isTurnWanted } from "./plan.ts";

const MAX_RETRIES = 3;

/** Writes an order's result into the record. */
export function settle(edit: Edit, order: Order, result: Result): void {
  switch (result.kind) {
    case "prepared":
      openTurn(edit, order, result);
      break;
    case "turn": {
      const claim = edit.record.turn?.claim ?? result.claim;
      closeTurn(edit, result);
      if (result.ending !== "provider_failed") noteQuestion(edit, claim);
      break;
    }
    case "reported": {
      const { findings } = result;
      edit.findings = findings?.judgeCalls ? { ...findings, judgeCalls: tracedCalls(findings.judgeCalls) } : findings;
      edit.apply(result.report);
      break;
    }
    case "nothing":
      if (order.kind === "retry_turn") retryTurn(edit, order);
      break;
    case "failed":
      giveUp(edit, order, result.reason);
  }
}

/** A job that was aborted leaves only its trace. The caller of the abort decides what becomes of the turn. */
export function settleAborted(edit: Edit, result: Result): void {
  if (result.kind !== "turn") return;
  edit.traceTurn({ ...result, ending: "stopped", reply: "" });
  noteMessageWork(edit, result);
}

function openTurn(edit: Edit, order: Order, prepared: Result & { kind: "prepared" }): void {
  if (order.kind === "read_message") openUserTurn(edit, order.message, prepared);
  // A running stage without a stored turn can only be left by damage, and must not strand the goal.
  else if (edit.record.goal?.step?.kind === "running") giveUp(edit, order, "the turn in progress was lost");
  else if (order.kind === "prepare") openGoalTurn(edit, order.goal.id, prepared);
}

function retryTurn(edit: Edit, order: Order): void {
  const { turn } = edit.record;
  if (!turn || !isTurnWanted(edit.record)) edit.dropTurn();
  else if (turn.retries < MAX_RETRIES) turn.retries++;
  else giveUp(edit, order, `the turn was interrupted ${turn.retries + 1} times`);
}

function giveUp(edit: Edit, order: Order, reason: string): void {
  const { record } = edit;
  const goalId = "turn" in order ? order.turn.goal?.id : "goal" in order ? order.goal.id : undefined;
  edit.dropTurn();
  edit.answers = answeredBy(order);
  if (edit.answers) {
    record.inbox = record.inbox.filter(({ id }) => id !== edit.answers);
    edit.post(`I could not answer that: ${literal(reason)}`);
  } else if (goalId) {
    edit.apply({ type: "failed", goalId, reason });
  }
}
