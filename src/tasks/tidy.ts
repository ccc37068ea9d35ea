import type { ChatHandle } from "../chat/handle.ts";
import { holdsLooseChanges } from "../forge/checkout/standing.ts";
import { openSite } from "../forge/git/site.ts";
import { followingOf, forge, holdsUnshippedWork, waitsForShip } from "../forge/state.ts";
import { isUnfinished } from "../goal/goal.ts";
import { KEPT_CHECKOUT_MS, removeCheckout, removeFiles } from "./checkout.ts";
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
      holdsUnshippedWork(chat.record) ||
      forge.of(chat.record).works.some((work) => waitsForShip(work) || followingOf(work.shipment)) ||
      (isUnfinished(goal) && goal?.status !== "aborted") ||
      (await chat.folder.runningProcesses()).length > 0;
    if (isInUse || (await holdsLooseChanges(await openSite({ chat, repository, signal })).catch(() => true)))
      return lookAgain(Date.now() + KEPT_CHECKOUT_MS);
    await (await chat.workspaces.open(chat.id, repository.path)).checkpoints.dropKept();
    // Later topics may inherit this one's terms.
    await (own.isTopic ? removeFiles : removeCheckout)(chat, repository.path);
    await chat.update((edit) => {
      tasks.in(edit).own = { ...own, tidyAt: undefined };
      edit.leaveWork();
      const whose = own.isTopic ? "topic's" : "task's";
      edit.post(`This ${whose} checkout is removed, as it held nothing unshipped. /repo brings a fresh one.`, {
        tone: "info",
      });
    });
  });
}
