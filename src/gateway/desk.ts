import { whySpent } from "../chat/presses.ts";
import { platformOf } from "../chat/record.ts";
import type { Desk } from "../features/feature.ts";
import { features } from "../features/list.ts";
import { readRecords } from "../features/records.ts";
import type { LiveChats } from "./live-chats.ts";
import type { Shared } from "./parts.ts";

export function deskOf(shared: Shared, chats: LiveChats, deliver: Desk["deliver"]): Desk {
  const { settings, store, log, lists, defaultsOf } = shared;
  return {
    ...{ settings, store, log, defaultsOf, deliver },
    read: async (chat) => chats.peek(chat)?.chat.record ?? shared.read(chat),
    chatIdsOf: async (user) => (await lists?.ofUser(user).list()) ?? [],
    whySpent: (record, data) => whySpent({ record, features }, data),
    async *allChats() {
      const all = (await lists?.withGoals.list()) ?? [];
      yield* readRecords(
        store,
        all.filter((chat) => chats.adapterOf(platformOf(chat))?.cards),
      );
    },
    async admits(chat, id) {
      const [platform, sender] = [platformOf(chat), { id, name: "" }];
      if (await shared.admits(platform, sender)) return true;
      const roles = await chats.adapterOf(platform)?.rolesOf?.(chat, id);
      return roles !== undefined && shared.admits(platform, { ...sender, roles });
    },
    update: async (chat, make) => (await chats.open(chat)).chat.update(make),
  };
}
