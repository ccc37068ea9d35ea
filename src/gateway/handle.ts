import type { ChatHandle } from "../chat/handle.ts";
import { findGoal } from "../chat/logs.ts";
import { platformOf } from "../chat/record.ts";
import { readRecords } from "../features/records.ts";
import { Refusal } from "../util/errors.ts";
import { resultsInFolder } from "../work/results.ts";
import { askWorker } from "./ask.ts";
import type { ChatParts, Shared } from "./parts.ts";

export function handleOf(parts: ChatParts, exclusively: ChatHandle["exclusively"], shared: Shared): ChatHandle {
  const { chat, port, project, adapter } = parts;
  const { settings, store, workspaces, mask, secrets, machine, fleet, read, defaultsOf, adoptThread } = shared;
  const handle: ChatHandle = {
    ...{ settings, store, workspaces, mask, secrets, machine, fleet, read, defaultsOf, adoptThread },
    ...project,
    id: chat.id,
    get record() {
      return chat.record;
    },
    findGoal: (id) => findGoal(chat.logs, chat.record, id),
    chatsOf: (sender) => chatsOf(sender, chat.id, shared),
    async results() {
      const [ofFeature] = shared.features.flatMap((feature) => feature.results?.(handle) ?? []);
      return ofFeature ?? resultsInFolder(project.checkpoints);
    },
    traces: port.traces,
    usersMessages: () => chat.usersMessages(),
    ask: (question, goalId, asking) => askWorker(parts, shared, question, goalId, asking),
    update: (make) => chat.update(make),
    exclusively,
    async openThread(title) {
      if (!adapter.openThread)
        throw new Refusal(
          "A terminal has no threads. Use Telegram, Discord or the dashboard, or goalpost run in another checkout.",
        );
      return adapter.openThread(chat.address, mask(title));
    },
    async isAllowed({ sender, isTrusted }) {
      const roles = sender.roles && ((await adapter.rolesOf?.(chat.address, sender.id)) ?? sender.roles);
      return isTrusted === true || shared.admits(adapter.platform, { ...sender, roles });
    },
  };
  return handle;
}

/** The chats on the platform of `here` in which this sender has started a goal. */
export async function* chatsOf(
  sender: string,
  here: string,
  { store, lists }: Shared,
): ReturnType<ChatHandle["chatsOf"]> {
  yield* readRecords(store, (await lists?.ofUser(`${platformOf(here)}:${sender}`).list()) ?? [here]);
}
