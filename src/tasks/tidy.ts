import { rm } from "node:fs/promises";
import type { ChatHandle } from "../chat/handle.ts";
import { Checkout } from "../forge/checkout.ts";
import { isAsShipped } from "../forge/repo.ts";
import { followedShipment, forge } from "../forge/state.ts";
import { isUnfinished } from "../goal/goal.ts";
import { KEPT_CHECKOUT_MS } from "./checkout.ts";
import { tasks } from "./state.ts";

/** Removes a task's checkout a week after its goal's last update, unless the checkout holds unpushed work. */
export function tidy(chat: ChatHandle, signal: AbortSignal): Promise<void> {
  return chat.exclusively(async () => {
    const { goal, turn } = chat.record;
    const [{ own }, { repository }] = [tasks.of(chat.record), forge.of(chat.record)];
    if (!own || !repository) return;
    const lookAgain = (tidyAt: number): Promise<void> =>
      chat.update((edit) => void Object.assign(tasks.in(edit).own ?? {}, { tidyAt }));
    const dueAt = (goal?.updatedAt ?? 0) + KEPT_CHECKOUT_MS;
    if (dueAt > Date.now()) return lookAgain(dueAt);
    const isInUse =
      turn ||
      followedShipment(chat.record) ||
      (isUnfinished(goal) && goal?.status !== "aborted") ||
      (await chat.folder.runningProcesses()).length > 0;
    const changed = await new Checkout(repository.path, chat, signal).changedSince(own.commit).catch(() => undefined);
    if (isInUse || !(changed?.length === 0 || (await isAsShipped(chat, signal))))
      return lookAgain(Date.now() + KEPT_CHECKOUT_MS);
    await chat.defaults.write(undefined);
    await (await chat.workspaces.open(chat.id, repository.path)).checkpoints.dropKept();
    await rm(repository.path, { recursive: true, force: true });
    await chat.update((edit) => {
      tasks.in(edit).own = { ...own, tidyAt: undefined };
      edit.leaveWork();
      edit.post("This task's checkout is removed, as it held nothing unshipped. /repo brings a fresh one.", {
        tone: "info",
      });
    });
  });
}
