import { AFTER_REFUSAL, endingOf } from "../../model/ending.ts";
import { ModelError } from "../../model/model.ts";
import { oneLine } from "../../util/text.ts";
import type { TurnResult } from "../agent.ts";
import { CUT_OFF } from "../messages.ts";
import { LONGEST_MESSAGE } from "./failures.ts";
import type { Work } from "./work.ts";

const LONGEST_REASON = 60;

/** What a turn comes to when the agent has ended it by itself, with this stop reason. */
export function outcomeOf(title: string, stopReason: string, work: Work): TurnResult | ModelError {
  const { reply, steps, wasDenied } = work;
  if (stopReason === "end_turn") return { ending: "finished", reply };
  if (stopReason === "max_turn_requests" && steps > 0) return { ending: "step_limit", reply };
  // Codex gives up its turn when a command is refused.
  if (stopReason === "cancelled" && wasDenied)
    return { ending: "finished", reply: reply || "I stopped, since that was not allowed." };
  const ending = endingOf(stopReason);
  if (ending === "refused" || ending === "filtered") {
    const words = reply && ` Its last words: "${oneLine(reply, LONGEST_MESSAGE)}"`;
    return new ModelError(`${title} refused to go on.${words} ${AFTER_REFUSAL}`, { kind: "filtered" });
  }
  const reason = `stop reason: ${oneLine(stopReason, LONGEST_REASON)}`;
  // Another turn would only end in the same way.
  if (!reply && steps === 0) {
    const cause = ending === "truncated" ? "reached its output limit" : "ended its turn";
    return new ModelError(`${title} ${cause} before it did or said anything (${reason}).`, { kind: "fatal" });
  }
  const note = ending === "truncated" ? CUT_OFF : `(${title} broke off its turn, with the ${reason}.)`;
  return { ending: "finished", reply: `${reply}\n\n${note}`.trim() };
}
