import type { Services } from "../chat/handle.ts";
import { findGoal, logsOf } from "../chat/logs.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { LookupContext } from "../commands/command.ts";
import { tasks } from "../tasks/state.ts";
import { byUrgency, type Entry, entriesOf } from "./entries.ts";
import { placesIn } from "./places.ts";

/** An entry, with the link to its chat if that is a task's. */
export type Listed = Entry & { link?: string };

/** The user's own entries: in a private chat from all their chats, and in a group from that chat and its tasks. */
export function gatherOwn(context: LookupContext): Promise<Listed[]> {
  return gather(context, []);
}

/** The same, with everybody's goals in this chat and its tasks, which all who read here can see anyway. */
export function gatherVisible(context: LookupContext): Promise<Listed[]> {
  const { id, record } = context.chat;
  return gather(context, [id, ...tasks.of(record).threads.map(({ chat }) => chat)]);
}

async function gather({ chat, entry }: LookupContext, shared: readonly string[]): Promise<Listed[]> {
  const placeOf = placesIn(chat);
  const user = entry.sender.id;
  const listed: Listed[] = [];
  const add = async (id: string, record: ChatRecord): Promise<void> => {
    const { line, link } = await placeOf(id, record);
    if (!entry.isPrivate && !line.includes(chat.id)) return;
    const entries = (await readEntries(id, record, chat)).filter((each) => each.user === user || shared.includes(id));
    for (const { goal } of entries.filter(({ buttons }) => buttons.length > 0))
      if (goal) goal.whole ??= (await findGoal(logsOf(chat.store, id), record, goal.id))?.goal;
    listed.push(...entries.map((each) => ({ ...each, link })));
  };
  for await (const [id, record] of chat.chatsOf(user)) if (!shared.includes(id)) await add(id, record);
  for (const id of shared) {
    const record = id === chat.id ? chat.record : await chat.read(id);
    if (record) await add(id, record);
  }
  return listed.sort(byUrgency);
}

/** While a chat's machine is away, the gateway says so in a record of its own. */
export async function readEntries(
  chat: string,
  record: ChatRecord,
  { read }: Pick<Services, "read">,
): Promise<Entry[]> {
  const standIn = record.owner && (await read(`away:${chat}`));
  return [...entriesOf(chat, record), ...(standIn ? entriesOf(chat, standIn) : [])];
}
