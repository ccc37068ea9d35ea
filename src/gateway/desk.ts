import type { Adapter } from "../adapters/adapter.ts";
import type { Chat } from "../chat/chat.ts";
import { readRecord } from "../chat/record.ts";
import type { Desk, Tasks } from "../schedules/desk.ts";
import { Refusal } from "../util/errors.ts";
import type { Project } from "../work/job.ts";
import type { Shared } from "./parts.ts";
import { defaultsOf } from "./project.ts";

/** The chat as repositories, tasks and schedules see it. */
export function deskOf(
  chat: Chat,
  { folder, checkpoints, defaults }: Project,
  adapter: Adapter,
  shared: Shared,
): Omit<Desk, "exclusively"> {
  const { settings, workspaces, mask, store } = shared;
  return {
    ...{ folder, checkpoints, defaults, settings, workspaces, mask },
    id: chat.id,
    record: () => chat.record,
    update: (make) => chat.update(make),
    read: (id) => readRecord(store, id),
    async openThread(title) {
      if (!adapter.openThread)
        throw new Refusal(
          "A terminal has no threads. Use Telegram, Discord or the dashboard, or goalpost run in another checkout.",
        );
      return adapter.openThread(chat.address, mask(title));
    },
    tasks: shared.fleet?.tasks() ?? localTasks(shared),
    async isAllowed({ sender, isTrusted }) {
      const roles = sender.roles && ((await adapter.rolesOf?.(chat.address, sender.id)) ?? sender.roles);
      return isTrusted === true || shared.admits(adapter.platform, { ...sender, roles });
    },
  };
}

/** The steps of a task's start, done on this machine. */
export function localTasks(shared: Shared): Tasks {
  const load = () => import("../schedules/task-checkout.ts");
  const workshop = { ...shared, defaultsOf: (path: string) => defaultsOf({ path }, shared) };
  return {
    checkOut: async (order, signal) => (await load()).checkOut(workshop, order, signal),
    discard: async (checkout) => (await load()).discard(workshop, checkout),
    async begin(start) {
      const { begin } = await load();
      await shared.lists?.tasks.add(start.chat);
      shared.taskChats.add(start.chat);
      await (await shared.openChat(start.chat)).update((edit) => begin(edit, start));
    },
  };
}
