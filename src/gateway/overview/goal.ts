import type { GoalSummary, GoalView } from "../../adapters/web/view.ts";
import { isRequestOpen } from "../../chat/approvals.ts";
import { controlsFor } from "../../chat/buttons.ts";
import { findGoal, type Logs } from "../../chat/logs.ts";
import type { ChatRecord, PastGoal } from "../../chat/record.ts";
import { features } from "../../features/list.ts";
import { elapsedMs, type Goal, gradeOfGoal, tokenBudget, turnLimit } from "../../goal/goal.ts";
import { UNLIMITED } from "../../goal/terms.ts";
import { remarksInReceipt } from "../../goal/views/receipt.ts";
import { oneLine } from "../../util/text.ts";

export const LINE_LENGTH = 300;

/** An earlier goal gets only the features' controls, such as Open PR. */
export function viewOf(goal: Goal, record: ChatRecord, activity?: string): GoalView {
  const { id, revision, status, reason, contract, subgoals, spent, createdAt, updatedAt, verdict, changes } = goal;
  const isCurrent = record.goal?.id === id;
  const needsApproval = isCurrent && isRequestOpen(record);
  const lasting = status === "complete" ? features.flatMap((feature) => feature.controls?.(goal, record) ?? []) : [];
  return {
    objective: contract.objective,
    status,
    grade: gradeOfGoal(goal),
    warnings: goal.proof?.warnings ?? [],
    budget: tokenBudget(goal) ?? UNLIMITED,
    used: spent.tokens,
    rounds: spent.turns,
    turn: goal.turns,
    turnLimit: turnLimit(goal),
    isInTurn: isCurrent && record.turn?.kind === "goal",
    timeMs: elapsedMs(goal, Date.now()),
    statusAt: goal.statusAt,
    wakeAt: goal.wait?.until,
    estimated: spent.estimated,
    cost: spent.cost,
    gates: goal.gateResults,
    controls: isCurrent ? controlsFor(goal, record, features) : lasting,
    needsApproval,
    activity: needsApproval ? "waiting for your approval" : activity,
    atStart: goal.atStart,
    proof: goal.proof,
    plan: goal.plan,
    result: goal.result,
    ...{ id, revision, reason, contract, subgoals, verdict, changes, createdAt, updatedAt },
  };
}

export function summaryOf(goal: Goal, record: ChatRecord): GoalSummary {
  const { id, status, statusAt, contract, spent, changes, proof } = goal;
  const isTalkedOver = status === "complete" && record.goal?.id === id && record.messageWork !== undefined;
  return {
    ...{ id, status, statusAt },
    objective: oneLine(contract.objective, LINE_LENGTH),
    grade: gradeOfGoal(goal),
    warnings: hasReceipt(goal) ? remarksInReceipt(goal).warnings.length : 0,
    changedBy: proof?.isUndone ? "undo" : isTalkedOver ? "message" : undefined,
    size: changes && { files: changes.files, added: changes.added, removed: changes.removed },
    rounds: spent.turns,
    used: spent.tokens,
    cost: spent.cost,
  };
}

/** The record keeps only a few words of an earlier goal. Its warnings are in the chat's log. */
export async function summaryOfPast(past: PastGoal, record: ChatRecord, logs: Logs): Promise<GoalSummary> {
  const { id, objective, status, grade, turns, tokens, endedAt } = past;
  const { goal } = (await findGoal(logs, record, id)) ?? {};
  const summary = goal ? summaryOf(goal, record) : { id, objective, grade, warnings: 0, rounds: turns, used: tokens };
  return { ...summary, status, statusAt: endedAt };
}

export function hasReceipt({ status, cause }: Goal): boolean {
  return status === "complete" || cause === "doubt";
}
