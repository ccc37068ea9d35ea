import type { Button } from "../adapters/adapter.ts";
import { Refusal } from "../util/errors.ts";
import { waitingRequest } from "./approvals.ts";
import { type ControlSource, controlsFor } from "./buttons.ts";
import type { ChatRecord } from "./record.ts";

const USED = "That button has been used or is out of date, so it did nothing.";

/** The commands of `controlsFor` that work only in some states. */
const CONTROL = /^\/(goal (pause|resume|extend)|stop|ship|revise)\b/;
const ANSWER = /^\/(?:approve|deny)(?: goal)? (\S+)$/;

/** The chat in which a button was pressed. An edit is one. */
type Pressed = { record: ChatRecord; features: readonly ControlSource[] };

/** What a button's data asks for. Refuses one that is spent, and spends one that works only once. */
export function readPress({ record, features }: Pressed, data: string): { text: string; isCommand: boolean } {
  const [goalId, text = ""] = data.split("|", 2);
  const back = record.pastGoals.findIndex(({ id }) => id === goalId) + 1;
  if (back > 0 && text === "/diff") return { text: `/diff earlier ${back}`, isCommand: true };
  // Whatever the goal's state, something may be running that the user wants to end.
  const isStop = text === "/stop" && goalId === record.goal?.id;
  const refusal = isStop ? undefined : whySpent({ record, features }, data);
  if (refusal) throw new Refusal(refusal);
  const offered = record.offers.find(({ id }) => `#${id}` === text);
  if (!offered) return { text, isCommand: true };
  // One answer settles a question, so its other options go too.
  record.offers = record.offers.filter((other) => other !== offered && (offered.isCommand || other.isCommand));
  return { text: offered.text, isCommand: offered.isCommand };
}

/** An answer, an offer or an Extend. Unlike Pause or Resume, it never applies again once it is spent. */
export function worksOnce({ data }: Button): boolean {
  const [, text = ""] = data.split("|", 2);
  return ANSWER.test(text) || text.startsWith("#") || text.startsWith("/goal extend ");
}

/** Why a button no longer applies, if it does not. */
export function whySpent({ record, features }: Pressed, data: string): string | undefined {
  const { goal, pastGoals, offers } = record;
  const [goalId, text = ""] = data.split("|", 2);
  if (text === "/diff" && pastGoals.some(({ id }) => id === goalId)) return undefined;
  if (goalId && goalId !== goal?.id) return "That button belongs to an earlier goal, so it did nothing.";
  if (!text.startsWith("/")) return offers.some(({ id }) => `#${id}` === text) ? undefined : USED;
  const answered = ANSWER.exec(text)?.[1];
  if (answered && ![waitingRequest(record), goal?.proposal].some((asked) => asked?.id === answered))
    return "That request is over, so the button did nothing.";
  if (!goal || !CONTROL.test(text)) return undefined;
  const isOnOffer = controlsFor(goal, record, features).some((control) => control.data === data);
  // The first press may not have run yet.
  const isPressed = record.inbox.some((entry) => entry.isButton && entry.text === text);
  return isOnOffer && !isPressed ? undefined : USED;
}
