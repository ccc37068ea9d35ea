import type { ChatHandle } from "../chat/handle.ts";
import { Refusal } from "../util/errors.ts";
import type { ChatParts, Shared } from "./parts.ts";

export function handleOf(parts: ChatParts, exclusively: ChatHandle["exclusively"], shared: Shared): ChatHandle {
  const { chat, project, adapter } = parts;
  const { settings, workspaces, mask, secrets, machine, fleet, read, defaultsOf, adoptThread } = shared;
  return {
    ...{ settings, workspaces, mask, secrets, machine, fleet, read, defaultsOf, adoptThread },
    ...project,
    id: chat.id,
    get record() {
      return chat.record;
    },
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
}
