import { rm } from "node:fs/promises";
import { Checkout } from "../forge/checkout.ts";
import { isAsShipped } from "../forge/repo.ts";
import { isUnfinished } from "../goal/goal.ts";
import type { Desk } from "./desk.ts";
import { KEPT_CHECKOUT_MS } from "./task-checkout.ts";

/** Removes a task's checkout a week after its goal last moved, unless the remote lacks something of it. */
export function tidy(desk: Desk, signal: AbortSignal): Promise<void> {
  return desk.exclusively(async () => {
    const { task, goal, turn, shipment, repository } = desk.record();
    if (!task) return;
    const lookAgain = (tidyAt: number | undefined): Promise<void> =>
      desk.update(({ record }) => void Object.assign(record.task ?? {}, { tidyAt }));
    const dueAt = (goal?.updatedAt ?? 0) + KEPT_CHECKOUT_MS;
    if (dueAt > Date.now()) return lookAgain(dueAt);
    const isInUse =
      turn ||
      shipment?.following ||
      (isUnfinished(goal) && goal?.status !== "aborted") ||
      (await desk.folder.runningProcesses()).length > 0;
    const changed =
      repository &&
      (await new Checkout(repository.path, desk, signal).changedSince(task.commit).catch(() => undefined));
    if (isInUse || !(changed?.length === 0 || (await isAsShipped(desk, signal))))
      return lookAgain(Date.now() + KEPT_CHECKOUT_MS);
    await desk.defaults.write(undefined);
    await rm(repository?.path ?? task.root, { recursive: true, force: true });
    await desk.update((edit) => {
      Object.assign(edit.record, { task: { ...task, tidyAt: undefined }, checkpoints: undefined });
      edit.post("This task's checkout is removed, as it held nothing unshipped. /repo brings a fresh one.", {
        tone: "info",
      });
    });
  });
}
