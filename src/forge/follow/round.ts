import type { Edit } from "../../chat/edit.ts";
import type { Goal } from "../../goal/goal.ts";
import { literal } from "../../util/markdown.ts";
import { followingOf, isUnshipped, type Work } from "../state.ts";
import { withKeys } from "./look.ts";

/** Ends the round that a look began, now that the goal is complete again. Returns whether there is nothing to push. */
export function endRound(edit: Edit, work: Work, goal: Goal): boolean {
  const { shipment } = work;
  const following = followingOf(shipment);
  if (!shipment || !following?.round) return false;
  const { keys, asked, isCounted, hasConflict } = following.round;
  const { replies = {}, closing = "" } = goal.round ?? {};
  // A conflict that is resolved in favour of the goal leaves its files as they were, but the branch must merge the base.
  const isIdle = !isUnshipped(work) && !hasConflict;
  const isLoneQuestion = isIdle && asked.length === 1 && asked[0]?.isQuestion;
  const answered = asked.map((each, index) => ({
    ...each,
    text: replies[index + 1] ?? (isLoneQuestion ? closing : ""),
  }));
  const owed = answered.flatMap(({ thread, key, text }) => (text ? { thread, key, text } : []));
  shipment.replies = [...(shipment.replies ?? []), ...owed];
  shipment.handled = withKeys(shipment.handled, keys);
  const open = answered.filter(({ isQuestion, text }) => isQuestion && !text);
  if (open.length > 0) {
    const sources = literal(open.map(({ source }) => source).join("; "));
    const news = `${sources}, and the agent has given no answer: ${shipment.pull?.url}`;
    // "Could you rename it?" is answered by the change.
    edit.post(isIdle ? `The pull request needs you: ${news}` : news, { tone: isIdle ? "alert" : "info" });
  }
  if (isIdle && isCounted) following.reopened = Math.max(0, following.reopened - 1);
  Object.assign(following, { round: undefined, nextLookAt: edit.now });
  return isIdle && shipment.isProven === true;
}
