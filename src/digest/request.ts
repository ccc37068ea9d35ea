import type { Request } from "../adapters/web/view.ts";
import type { ChatRecord } from "../chat/record.ts";
import { type Following, hasOpenComments, isOverdue, warningsBeforeMerge } from "../forge/follow/state.ts";
import { followingOf, isUnshipped, lastOnRequest, type Shipment, type Work } from "../forge/state.ts";

const UNSEEN_COMMITS = "⚠ Somebody has pushed to it since its receipt.";

/** How a goal's pull request stood at the last look. With `isAtWork`, the agent or a push is about to change it. */
export function requestOf(record: ChatRecord, work: Work | undefined, isAtWork: boolean): Request | undefined {
  const last = lastOnRequest(record, work)?.shipment;
  if (!work || !last?.pull) return undefined;
  const known = { ...last.pull, isOvertaken: last !== work.shipment, isBehind: isUnshipped(work) };
  const { kind } = last.state;
  const following = followingOf(last);
  if (!following) {
    const state = kind === "merged" || kind === "closed" ? kind : "unfollowed";
    return { ...known, state, endedAt: last.endedAt, warnings: [] };
  }
  const [checks, reviews, why] = following.status ?? [];
  // A request that was ready at the last look may have more work under way now.
  const wait = following.wait && why;
  const state = isAtWork || known.isOvertaken ? "open" : stateOf(following, last.under !== undefined);
  const warnings = [...warningsBeforeMerge(following), ...(hasUnseenCommits(following, last) ? [UNSEEN_COMMITS] : [])];
  return { ...known, state, grade: last.grade, checks, reviews, wait, warnings };
}

/** Only an offer finds out what somebody's commits hold. A head that Goalpost has pushed knows the one it `replaced`. */
function hasUnseenCommits({ head, offer, offered = [] }: Following, { commit }: Shipment): boolean {
  if (!head || head.replaced || offer?.hasOthersCommits) return false;
  return head.commit !== commit && !offered.includes(head.commit);
}

function stateOf(following: Following, standsOnAnother: boolean): Request["state"] {
  const { tap, round, wait, head, offered } = following;
  if (tap) return "merging";
  if (round) return "open";
  const isRunAgain = head?.reruns.some(({ isRaised }) => !isRaised);
  if (wait === "work") return isRunAgain || standsOnAnother ? "open" : "stuck";
  if (wait) return hasOpenComments(following) || isOverdue(head, Date.now()) ? "stuck" : "open";
  return head && offered?.includes(head.commit) ? "ready" : "open";
}
