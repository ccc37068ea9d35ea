import { isLive, isUnfinished } from "../../goal/goal.ts";
import { count } from "../../util/text.ts";
import type { Command } from "./command.ts";

export const stop: Command = {
  name: "stop",
  description: "Stop everything that is running",
  usage: [["/stop", "end the request, tools and background processes now"]],
  async run({ session, chat, entry }) {
    const processes = (await chat.openedWorkspace?.catch(() => undefined))?.processes.list() ?? [];
    const hadProcesses = processes.some(({ running }) => running);
    // No job starts while a command is in the inbox, so what is stopped here stays stopped.
    await Promise.all([session.halt(), session.inbox.interrupt(entry.id)]);
    return (change) => {
      const { record } = change;
      const earlier = record.inbox.slice(
        0,
        record.inbox.findIndex(({ id }) => id === entry.id),
      );
      const dropped = earlier.filter(({ isCommand }) => !isCommand);
      const wasWorking = record.turn !== undefined || hadProcesses || dropped.length > 0;
      const note = dropped.length > 0 ? ` Dropped ${count(dropped.length, "queued message")}.` : "";
      const stopsGoal = isLive(record.goal) || record.goal?.status === "blocked" || record.turn?.goal !== undefined;
      record.inbox = record.inbox.filter((waiting) => !dropped.includes(waiting));
      record.turn = undefined;
      if (stopsGoal && isUnfinished(record.goal)) change.apply({ type: "stop", note });
      else change.post(wasWorking ? `⏹ Stopped.${note}` : "Nothing is running.");
    };
  },
};
