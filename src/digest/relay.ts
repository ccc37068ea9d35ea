import type { Incoming } from "../adapters/adapter.ts";
import { type ChatRecord, platformOf } from "../chat/record.ts";
import type { Desk, Intercepted } from "../features/feature.ts";
import { tasks } from "../tasks/state.ts";
import { oneLine } from "../util/text.ts";
import { readRelayed } from "./buttons.ts";

const NOT_YOURS = "That button is for a goal in another chat that is not yours, or is no longer kept. It did nothing.";

/**
 * Turns a press in a list into the same press in the goal's own chat. A client can send any data as a press, so it
 * reaches only this chat, its tasks and the presser's own goals.
 */
export async function relay(incoming: Incoming, desk: Desk): Promise<Intercepted> {
  const { sender, isTrusted } = incoming;
  const here = (await desk.read(incoming.chat))?.aliasOf ?? incoming.chat;
  const near = [here, ...tasks.of(await desk.read(here)).threads.map(({ chat }) => chat)];
  const own = await desk.chatIdsOf(`${platformOf(here)}:${sender.id}`);
  const { chat, data } = readRelayed(incoming.text, [...near, ...own]);
  const record = chat && (await desk.read(chat));
  if (!record) return { notice: NOT_YOURS };
  const [goalId] = data.split("|");
  const goal = goalId ? [record.goal, ...record.pastGoals].find((each) => each?.id === goalId) : record.goal;
  if (!goal || (!near.includes(chat) && goal.startedBy !== sender.id)) return { notice: NOT_YOURS };
  if (!isTrusted && !near.includes(chat) && !(await desk.admits(chat, sender.id)))
    return { notice: "You may no longer use the bot in that goal's chat, so the button did nothing." };
  // The goal's chat would refuse it too, but the presser may not be looking there.
  const spent = desk.whySpent(record, data);
  if (spent) return { notice: spent };
  // A press from a private chat must not make a group's chat count as private.
  const press = { ...incoming, chat, parent: undefined, text: data, isPrivate: record.isPrivate === true };
  return { incoming: press, notice: chat === here ? undefined : `Sent to: ${nameOf(record, goal.id)}` };
}

function nameOf({ goal, pastGoals }: ChatRecord, id: string): string {
  return oneLine(pastGoals.find((past) => past.id === id)?.objective ?? goal?.contract.objective ?? "", 60);
}
