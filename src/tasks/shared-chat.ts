import type { Incoming, Thread } from "../adapters/adapter.ts";
import { needOf } from "../chat/needs.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Desk, Intercepted } from "../features/feature.ts";
import { isLive, isUnfinished } from "../goal/goal.ts";
import { tasks } from "./state.ts";
import { skipStoreError } from "./store-error.ts";

type Shared = Thread & { record: ChatRecord };

/**
 * Deals with a message that replies to no task, in a private chat that tasks share. To the user they all run in this
 * one chat, so /stop ends them all, and what may be meant for one of them gets a word on where it went.
 */
export async function addressChat(incoming: Incoming, command: string | undefined, desk: Desk): Promise<Intercepted> {
  const record = await desk.read(incoming.chat).catch(skipStoreError);
  const { own } = tasks.of(record);
  if (!record || (own && !own.isTopic)) return { incoming };
  const shared = await sharedTasksOf(record, desk);
  if (command === "stop") return { incoming: { ...incoming, alsoStops: await stopAll(shared, incoming, desk) } };
  const isMeant = (task: Shared): boolean =>
    command === "status" ? isUnfinished(task.record.goal) : awaitsAnswer(task.record) && !awaitsAnswer(record);
  const tags = shared.filter(isMeant).map(({ link }) => link);
  if (tags.length === 0 || incoming.mayContinue) return { incoming };
  const notice = `That went to this chat itself. To reach ${tags.join(" or ")}, send it as a reply to one of its messages.`;
  return { incoming, notice };
}

/** A task can start a task, which then shares the same chat. */
async function sharedTasksOf(parent: ChatRecord, desk: Desk): Promise<Shared[]> {
  const threads = tasks.of(parent).threads.filter(({ hint }) => hint);
  const found = threads.map(async (thread) => {
    const record = await desk.read(thread.chat).catch(skipStoreError);
    return record ? [{ ...thread, record }, ...(await sharedTasksOf(record, desk))] : [];
  });
  return (await Promise.all(found)).flat();
}

/** Returns the tags of the tasks that have taken the /stop. One that waits for the user runs nothing, and keeps its question. */
async function stopAll(shared: readonly Shared[], stop: Incoming, desk: Desk): Promise<string[]> {
  const running = shared.filter(({ record }) => isLive(record.goal) || record.turn || record.inbox.length > 0);
  const tags = running.map(({ chat, link }) => desk.deliver({ ...stop, chat }).then(() => link, skipStoreError));
  return (await Promise.all(tags)).filter((tag) => tag !== undefined);
}

function awaitsAnswer(record: ChatRecord): boolean {
  const kind = needOf(record)?.kind;
  return kind === "blocked" || kind === "approval" || kind === "proposal";
}
