import { isLive, isUnfinished } from "../goal/goal.ts";
import { count } from "../util/text.ts";
import { type Command, messagesBefore } from "./command.ts";

export const stop: Command = {
  name: "stop",
  description: "Stop everything that is running",
  usage: [["/stop", "end the request, tools and background processes now"]],
  async run({ chat, entry }) {
    const hadProcesses = (await chat.folder.runningProcesses()).length > 0;
    // No job starts while a command is in the inbox, so the stopped work cannot start again.
    const hadCommands = await chat.endEverything(entry.id);
    return (edit) => {
      const { record } = edit;
      const dropped = messagesBefore(record, entry);
      const remaining: string[] = [];
      const { alsoStops = [] } = entry;
      const ended = edit.announce({ type: "stopped", goesOn: remaining, stopsTasks: alsoStops.length > 0 });
      if (alsoStops.length > 0) remaining.unshift(`Stopping ${alsoStops.join(", ")}. Each says when it has stopped.`);
      if (dropped.length > 0) ended.unshift(`Dropped ${count(dropped.length, "queued message")}.`);
      const [note, goesOn] = [["", ...ended].join(" "), ["", ...remaining].join(" ")];
      const wasWorking = record.turn !== undefined || hadProcesses || hadCommands || ended.length > 0;
      const stopsGoal = isLive(record.goal) || record.goal?.status === "blocked" || record.turn?.goal !== undefined;
      record.inbox = record.inbox.filter((waiting) => !dropped.includes(waiting));
      edit.dropTurn();
      if (stopsGoal && isUnfinished(record.goal)) edit.apply({ type: "stop", note: note + goesOn });
      else if (!wasWorking && alsoStops.length > 0) edit.post(goesOn.trim());
      else edit.post((wasWorking ? `⏹ Stopped.${note}` : `Nothing is running${goesOn && " here"}.`) + goesOn);
    };
  },
};
