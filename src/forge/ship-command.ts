import { type Command, refuseWhileWorking, requireGoal } from "../commands/command.ts";
import { StoreError } from "../store/store.ts";
import { Conflict, messageOf } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { followedShipment, followingOf, forge, setShipment } from "./state.ts";

export const ship: Command = {
  name: "ship",
  description: "Push the goal's work and open a pull request",
  usage: [["/ship", "push the goal's work on a branch, and open a pull request"]],
  holdsUpOthers: true,
  async run(context) {
    const { chat, entry, signal } = context;
    const goal = requireGoal(chat);
    // A message that waits behind an automatic /ship has not begun to change files.
    if (!entry.isAutomatic) refuseWhileWorking(context, "ship");
    const last = forge.of(chat.record).shipment;
    const reopened = entry.isAutomatic ? (followingOf(last)?.reopened ?? 0) : 0;
    try {
      if (entry.isAutomatic && last?.goalId !== goal.id) throw new Conflict("This chat has moved on to another goal.");
      const { shipment, news, hasFailed } = await (await import("./ship.ts")).ship(chat, goal, signal);
      const following = followingOf(shipment);
      // Only a Goalpost that keeps running can follow a pull request.
      if (following) shipment.state = chat.setup().isServer ? { ...following, reopened } : { kind: "pushed" };
      return (edit) => {
        const followed = followedShipment(edit.record);
        const isOther = followed && followed.goalId !== goal.id;
        const dropped = isOther ? `\nI no longer follow the earlier one, ${followed.pull?.url}` : "";
        setShipment(edit, shipment);
        const retry = hasFailed ? " Then send /ship again." : "";
        // The receipt has just buzzed.
        edit.post(news + retry + dropped, { tone: entry.isAutomatic && !hasFailed ? "info" : "alert" });
      };
    } catch (error) {
      if (!entry.isAutomatic || signal.aborted || error instanceof StoreError) throw error;
      return `The pull request was not updated: ${literal(messageOf(error))}`;
    }
  },
};
