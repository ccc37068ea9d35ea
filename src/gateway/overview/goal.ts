import type { GoalSummary, GoalView, Need, Row } from "../../adapters/web/view.ts";
import { isRequestOpen } from "../../chat/approvals.ts";
import { controlsFor } from "../../chat/buttons.ts";
import { needOf } from "../../chat/needs.ts";
import type { ChatRecord, PastGoal } from "../../chat/record.ts";
import { features } from "../../features/list.ts";
import { elapsedMs, type Goal, gradeOfGoal, tokenBudget, turnLimit } from "../../goal/goal.ts";
import { UNLIMITED } from "../../goal/terms.ts";
import { remarksInReceipt } from "../../goal/views/receipt.ts";
import { tasks } from "../../tasks/state.ts";
import { oneLine } from "../../util/text.ts";

const LINE_LENGTH = 300;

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
    result: goal.result,
    ...{ id, revision, reason, contract, subgoals, verdict, changes, createdAt, updatedAt },
  };
}

export function summaryOf(goal: Goal): GoalSummary {
  const { id, status, contract, spent } = goal;
  const objective = oneLine(contract.objective, LINE_LENGTH);
  return {
    id,
    objective,
    status,
    grade: gradeOfGoal(goal),
    rounds: spent.turns,
    used: spent.tokens,
    statusAt: goal.statusAt,
  };
}

export function summaryOfPast({ id, objective, status, grade, turns, tokens, endedAt }: PastGoal): GoalSummary {
  return { id, objective, status, grade, rounds: turns, used: tokens, statusAt: endedAt };
}

/** Built from the record alone, so the list stays complete while a chat's machine is away. */
export function rowOf(id: string, record: ChatRecord): Row {
  const { goal, pastGoals } = record;
  const need = needOf(record);
  return {
    id,
    goal: goal ? progressOf(goal, record) : pastGoals[0] && summaryOfPast(pastGoals[0]),
    isEarlier: !goal && pastGoals.length > 0,
    need: need && { kind: need.kind, reason: lineOf(need), since: need.since },
    schedules: tasks.of(record).schedules.length,
  };
}

/** Line breaks change what a command does, so they stay visible. */
function lineOf({ kind, reason }: Need): string {
  return oneLine(kind === "approval" ? reason.trim().replaceAll("\n", " ↵ ") : reason, LINE_LENGTH);
}

function progressOf(goal: Goal, record: ChatRecord): Row["goal"] {
  const { budget, isInTurn, wakeAt } = viewOf(goal, record);
  const warnings = goal.status === "complete" ? remarksInReceipt(goal).warnings.length : 0;
  return { ...summaryOf(goal), budget, isInTurn, wakeAt, warnings };
}
