import type { Edit } from "../chat/edit.ts";
import { isUnfinished } from "../goal/goal.ts";
import type { FinishedTurn } from "../work/order.ts";

const KEPT_MESSAGES = 5;

/** Notes a turn that has changed files for a plain message, outside any goal. Returns whether this turn is one. */
export function noteMessageWork({ record }: Edit, { before, after }: FinishedTurn): boolean {
  const { turn, goal } = record;
  if (!turn?.message || isUnfinished(goal) || !before || before === after) return false;
  const work = record.messageWork ?? { texts: [], snapshot: before, turnId: turn.id, startedAt: turn.startedAt };
  // The first message says what the work is, and the last ones how it should end.
  const [first = "", ...later] = new Set([...work.texts, turn.message.text]);
  record.messageWork = { ...work, texts: [first, ...later.slice(1 - KEPT_MESSAGES)] };
  return true;
}
