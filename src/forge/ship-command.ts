import { Stopped } from "../chat/stopped.ts";
import { type Command, refuseWhileWorking, requireGoal } from "../commands/command.ts";
import { StoreError } from "../store/store.ts";
import { Conflict, messageOf } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { followedShipment, followingOf, forge, setShipment } from "./state.ts";

export const ship: Command = {
  name: "ship",
  description: "Push the goal's work and open a pull request",
  argument: { description: "What to do with files that hold secrets", suggestions: ["without", "anyway"] },
  usage: [
    ["/ship", "push the goal's work on a branch, and open a pull request"],
    ["/ship without|anyway", "leave out, or push, the files in which /ship found secrets"],
  ],
  holdsUpOthers: true,
  async run(context) {
    const { chat, entry, argument, signal } = context;
    const goal = requireGoal(chat);
    // A message that waits behind an automatic /ship has not begun to change files.
    if (!entry.isAutomatic) refuseWhileWorking(context, "ship");
    const last = forge.of(chat.record).shipment;
    const reopened = entry.isAutomatic ? (followingOf(last)?.reopened ?? 0) : 0;
    const { answer, ask, SecretsFound } = await import("./secrets/question.ts");
    try {
      signal.throwIfAborted();
      // The answer is stored first, so that it outlasts a push that fails.
      if (argument) await chat.update((edit) => answer(edit, argument));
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
        const retry = hasFailed && edit.record.nextGoals.length === 0 ? " Then send /ship again." : "";
        // The receipt has just buzzed.
        edit.post(news + retry + dropped, { tone: entry.isAutomatic && !hasFailed ? "info" : "alert" });
      };
    } catch (error) {
      if (signal.reason instanceof Stopped) {
        const what = entry.isAutomatic ? "The update of the pull request" : "/ship";
        return (await import("./stopped-ship.ts")).afterStop(chat, goal.id, what);
      }
      if (error instanceof SecretsFound) return (edit) => ask(edit, goal.id, error.findings);
      if (!entry.isAutomatic || signal.aborted || error instanceof StoreError) throw error;
      const left = chat.record.nextGoals.length > 0 ? "\nThe fix stays in the folder, and the next goal starts." : "";
      return `The pull request was not updated: ${literal(messageOf(error))}${left}`;
    }
  },
};
