import type { Button } from "../adapters/adapter.ts";
import { isUnfinished } from "../goal/goal.ts";
import { excusableGates, NO_NEW_FAILURES } from "../goal/rules/start.ts";
import { doubtsId } from "../goal/sequel.ts";
import { Refusal } from "../util/errors.ts";
import { waitingRequest } from "./approvals.ts";
import { type ControlSource, controlsFor } from "./buttons.ts";
import type { ChatRecord, InboxEntry } from "./record.ts";

const USED = "That button has been used or is out of date, so it did nothing.";

/** Matches the commands of `controlsFor` that work only in some states, such as `/goal pause`. */
const CONTROL = /^\/(goal (pause|resume|extend)|stop|revise)\b/;
/** Matches the commands that work on an earlier goal too, such as `/ship without #1a2b3c4d5e`. */
const LASTING = /^\/(diff|ship|merge)\b/;
/** Matches `/approve goal 1a2b3c4d5e`. */
const ANSWER = /^\/(?:approve|deny)(?: goal)? (\S+)$/;
const SAVE_NOTE = /^\/project save (\S+)$/;

/** The chat in which a button was pressed. An `Edit` fits this type. */
type Pressed = { record: ChatRecord; features: readonly ControlSource[] };

/** Returns the text that a button sends. Refuses a spent button, and uses up an offer. */
export function readPress(
  { record, features }: Pressed,
  data: string,
): Pick<InboxEntry, "text" | "isCommand" | "goalId" | "forGoal"> {
  const [goalId, text = ""] = data.split("|", 2);
  // Whatever the goal's state, the user may want to end a running turn or process.
  const isStop = text === "/stop" && goalId === record.goal?.id;
  const refusal = isStop ? undefined : whySpent({ record, features }, data);
  if (refusal) throw new Refusal(refusal);
  const offered = record.offers.find(({ id }) => `#${id}` === text);
  // A command may wait behind a slow one, and the chat may have another goal by then. A stop never waits.
  const about = goalId && !isStop ? { [LASTING.test(text) ? "goalId" : "forGoal"]: goalId } : {};
  if (!offered) return { text, isCommand: true, ...about };
  // One answer settles a question, so its other options go too.
  record.offers = record.offers.filter((other) => other !== offered && (offered.isCommand || other.isCommand));
  return { text: offered.text, isCommand: offered.isCommand, ...about };
}

/** True for an approval's answer, an offer, a note, an excuse or Extend. Unlike Pause, these stay spent for good. */
export function worksOnce({ data }: Button): boolean {
  const [, text = ""] = data.split("|", 2);
  if (text === NO_NEW_FAILURES.command) return true;
  return ANSWER.test(text) || SAVE_NOTE.test(text) || text.startsWith("#") || text.startsWith("/goal extend ");
}

/** Why a button no longer applies, or undefined if the button still works. */
export function whySpent({ record, features }: Pressed, data: string): string | undefined {
  const { goal, pastGoals, offers } = record;
  const [goalId = "", text = "", mark] = data.split("|");
  // A list's button names the chat that it is for, and only that chat's record can tell.
  if (data.startsWith("@")) return undefined;
  if (LASTING.test(text) && [goal, ...pastGoals].some((each) => each?.id === goalId)) {
    const isPressed = record.inbox.some((entry) => entry.goalId === goalId && entry.text === text);
    if (isPressed) return USED;
    return features.map((feature) => feature.whySpent?.({ goalId, text, mark }, record)).find(Boolean);
  }
  if (goalId && goalId !== goal?.id) return "That button belongs to an earlier goal, so it did nothing.";
  if (!text.startsWith("/")) return offers.some(({ id }) => `#${id}` === text) ? undefined : USED;
  if (text === NO_NEW_FAILURES.command)
    return goal && isUnfinished(goal) && excusableGates(goal).length > 0 ? undefined : USED;
  const note = SAVE_NOTE.exec(text)?.[1];
  if (note) return record.proposedNotes?.some(({ id }) => id === note) ? undefined : USED;
  const answered = ANSWER.exec(text)?.[1];
  if (answered && ![waitingRequest(record)?.id, goal?.proposal?.id, doubtsId(goal)].includes(answered))
    return "That request is over, so the button did nothing.";
  if (!goal || !CONTROL.test(text)) return undefined;
  const isOnOffer = controlsFor(goal, record, features).some((control) => control.data === data);
  // The first press may not have run yet.
  const isPressed = record.inbox.some((entry) => entry.isButton && entry.text === text);
  return isOnOffer && !isPressed ? undefined : USED;
}
