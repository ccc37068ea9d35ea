import type { ChangedFiles, DiffRange, GoalHistory, LogView, Review } from "../../adapters/web/view.ts";
import { type ArchivedGoal, KEPT_TURNS, type Logs } from "../../chat/logs.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { shippedOf } from "../../forge/state.ts";
import type { Trace } from "../../goal/trace.ts";
import { remarksInReceipt } from "../../goal/views/receipt.ts";
import { summaryOf, summaryOfPast, viewOf } from "./goal.ts";
import type { Inspector } from "./inspector.ts";

/** How far back from a goal's last turn its latest verdict is looked for. */
const SEARCHED_TURNS = 20;

export interface Source {
  id: string;
  record: ChatRecord;
  logs: Logs;
  inspector: Inspector;
}

/** The chat's goal or an earlier one, if it has one with this id. */
export function historyOf({ id, record, logs, inspector }: Source, goalId: string): GoalHistory | undefined {
  const { goal: current, pastGoals } = record;
  const back = pastGoals.findIndex((each) => each.id === goalId);
  const past = pastGoals[back];
  const summary = past ? summaryOfPast(past) : current?.id === goalId && summaryOf(current);
  if (!summary) return undefined;

  // A goal's turns follow those of the goal before it.
  const first = Math.max(pastGoals[back + 1]?.traceCount ?? 0, record.traceCount - KEPT_TURNS);
  const count = past?.traceCount ?? record.traceCount;
  const turns: LogView<Trace> = {
    count,
    kept: Math.max(0, count - first),
    range: async (from, to) => (await logs.traces.range(from, to)).filter(({ value }) => value.goalId === goalId),
  };

  const stored = async (): Promise<Partial<ArchivedGoal>> => {
    if (!past) return { goal: current, folder: record.folder };
    const [entry] = await logs.goals.range(past.sequence, past.sequence + 1);
    return entry?.value.goal.id === goalId ? entry.value : {};
  };
  const where = async (): Promise<{ folder?: string }> => {
    const { goal, folder = "" } = await stored();
    return goal ? { folder } : {};
  };

  const review = async (): Promise<Review> => {
    const { goal } = await stored();
    const recent = await turns.range(Math.max(first, count - SEARCHED_TURNS), count);
    const judged = recent.findLast(({ value }) => value.verdict)?.value;
    return {
      summary,
      goal: goal && viewOf(goal, past ? undefined : record),
      receipt: goal?.status === "complete" ? remarksInReceipt(goal) : undefined,
      inspected: judged && (judged.judgeCalls ?? []),
      shipped: shippedOf(record, goalId),
    };
  };
  const changes = async (): Promise<ChangedFiles> => inspector.changes(id, { goalId, ...(await where()) });
  const diff = async (range: DiffRange): Promise<string> => inspector.diff(id, { ...range, ...(await where()) });
  return { turns, review, changes, diff };
}
