import type { Press } from "../chat/buttons.ts";
import type { ChatRecord } from "../chat/record.ts";
import { followingOf, isUnshipped, lastOnRequest, shownResult, workOf } from "./state.ts";

/** Why Open PR or Merge no longer applies. Both stay in old messages and lists, and outlive their goal. */
export function whySpent({ goalId, text, mark }: Press, record: ChatRecord): string | undefined {
  if (!/^\/(ship|merge)\b/.test(text)) return undefined;
  if (mark !== undefined && mark !== shownResult(record, goalId))
    return "That goal has changed since this list, so the button did nothing. Look at the goal again.";
  const work = workOf(record, goalId);
  const last = lastOnRequest(record, work);
  if (!work || !last || isUnshipped(work)) return undefined;
  if (last.shipment?.state.kind === "merged") return "That goal's work is merged already, so the button did nothing.";
  if (text === "/ship" && last !== work && !followingOf(work.shipment))
    return "That goal's work is in its pull request, which a later goal has taken over, so the button did nothing.";
  return undefined;
}
