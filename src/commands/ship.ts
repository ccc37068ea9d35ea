import { StoreError } from "../store/store.ts";
import { messageOf } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { type Command, refuseWhileWorking, requireGoal } from "./command.ts";

export const ship: Command = {
  name: "ship",
  description: "Push the goal's work and open a pull request",
  usage: [["/ship", "push the goal's work on a branch, and open a pull request"]],
  async run(context) {
    const { chat, entry, signal } = context;
    const goal = requireGoal(chat);
    // A message that waits behind an automatic /ship has not begun to change files.
    if (!entry.isAutomatic) refuseWhileWorking(context, "ship");
    const reopened = entry.isAutomatic ? chat.record.shipment?.following?.reopened : 0;
    // Only a Goalpost that keeps running can follow it.
    const { isServer } = chat.setup();
    try {
      const { shipment, news } = await (await import("../forge/ship.ts")).ship(chat.desk, goal, signal);
      return (edit) => {
        const { goalId, following, pull } = edit.record.shipment ?? {};
        const dropped = following && goalId !== goal.id ? `\nI no longer follow the earlier one, ${pull?.url}` : "";
        edit.record.shipment = {
          ...shipment,
          following: shipment.following && isServer ? { ...shipment.following, reopened: reopened ?? 0 } : undefined,
        };
        const retry = shipment.hasFailed ? " Then send /ship again." : "";
        // The receipt has just buzzed.
        edit.post(news + retry + dropped, { tone: entry.isAutomatic && !shipment.hasFailed ? "info" : "alert" });
      };
    } catch (error) {
      if (!entry.isAutomatic || signal.aborted || error instanceof StoreError) throw error;
      return `The pull request was not updated: ${literal(messageOf(error))}`;
    }
  },
};
