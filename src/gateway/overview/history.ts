import type { GoalHistory, Review } from "../../adapters/web/view.ts";
import type { GoalWork, LogView } from "../../adapters/web/work-view.ts";
import { findGoal, KEPT_TURNS, type Logs } from "../../chat/logs.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { shippedOf } from "../../forge/state.ts";
import type { Trace } from "../../goal/trace.ts";
import { remarksInReceipt } from "../../goal/views/receipt.ts";
import { testChangesOf } from "../../goal/views/tests.ts";
import { hasReceipt, summaryOf, summaryOfPast, viewOf } from "./goal.ts";
import type { Inspector, Where } from "./inspector.ts";

/** How many of a goal's last turns are searched for its latest verdict. */
const SEARCHED_TURNS = 20;

export interface Source {
  id: string;
  record: ChatRecord;
  logs: Logs;
  inspector: Inspector;
}

/** The history of the chat's current or past goal with this id. Undefined if the chat has no such goal. */
export function historyOf({ id, record, logs, inspector }: Source, goalId: string): GoalHistory | undefined {
  const { goal: current, pastGoals } = record;
  const back = pastGoals.findIndex((each) => each.id === goalId);
  const past = pastGoals[back];
  const summarise = past
    ? () => summaryOfPast(past, record, logs)
    : current?.id === goalId && (async () => summaryOf(current, record));
  if (!summarise) return undefined;

  // A goal's turns follow the previous goal's turns in the log.
  const first = Math.max(pastGoals[back + 1]?.traceCount ?? 0, record.traceCount - KEPT_TURNS);
  const count = past?.traceCount ?? record.traceCount;
  const turns: LogView<Trace> = {
    count,
    kept: Math.max(0, count - first),
    range: async (from, to) => (await logs.traces.range(from, to)).filter(({ value }) => value.goalId === goalId),
  };

  const where = async (): Promise<Where> => {
    const found = await findGoal(logs, record, goalId);
    return { goalId, result: found?.goal.result, folder: found && (found.folder ?? "") };
  };

  const review = async (): Promise<Review> => {
    const { goal } = (await findGoal(logs, record, goalId)) ?? {};
    const recent = await turns.range(Math.max(first, count - SEARCHED_TURNS), count);
    const judged = recent.findLast(({ value }) => value.verdict)?.value;
    return {
      summary: await summarise(),
      goal: goal && viewOf(goal, record),
      receipt: goal && hasReceipt(goal) ? remarksInReceipt(goal) : undefined,
      tests: goal ? testChangesOf(goal) : [],
      inspected: judged && (judged.judgeCalls ?? []),
      shipped: shippedOf(record, goalId),
    };
  };
  const changes: GoalWork["changes"] = async (pair) => inspector.changes(id, { pair, ...(await where()) });
  const diff: GoalWork["diff"] = async (range) => inspector.diff(id, { ...range, ...(await where()) });
  return { turns, review, changes, diff };
}
