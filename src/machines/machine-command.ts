import { setTimeout as sleep } from "node:timers/promises";
import { machineOf } from "../chat/record.ts";
import { type Command, type CommandContext, refuseWhileWorking } from "../commands/command.ts";
import { holdsUnshippedWork } from "../forge/state.ts";
import { isUnfinished } from "../goal/goal.ts";
import { tasks } from "../tasks/state.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { machinesSlice } from "./state.ts";

const DELIVERY_WAIT_MS = 5000;

export const machine: Command = {
  name: "machine",
  description: "List the machines, or move this chat to one",
  argument: { description: "A machine's name; any lets tasks go wherever there is room", suggestions: [] },
  usage: [["/machine [name]", "list the machines, or move this chat to one"]],
  async run(context) {
    const { chat, argument, entry } = context;
    const machines = await chat.fleet?.machines();
    if (!machines)
      throw new Refusal(
        "Everything runs on this one machine. To add others, give the gateway GOALPOST_MACHINES=on and a GOALPOST_STORE_URL.",
      );
    const [{ ANY, plainName }, { checkTarget, describeMachines, describeTasks, move }] = await Promise.all([
      import("./names.ts"),
      import("./move.ts"),
    ]);
    const [name, here] = [plainName(argument), machineOf(chat.record)];
    if (!name) return describeMachines(machines, chat.record);
    if (name === ANY || name === here) {
      return (edit) => {
        machinesSlice.in(edit).isPinned = name === here || undefined;
        edit.post(`This chat stays on ${code(here)}. ${describeTasks(edit.record)}`);
      };
    }
    checkTarget(machines, name);
    refuseUnlessAtRest(context);
    // A message that is on its way would be sent again from the other machine.
    await Promise.race([chat.delivered(), sleep(DELIVERY_WAIT_MS, undefined, { ref: false })]);
    if (chat.record.outbox.some(({ file }) => file))
      throw new Conflict("A file is still on its way from this machine. Try again once it has arrived.");
    await chat.endEverything(entry.id);
    return (edit) => {
      // A schedule may have started a goal meanwhile.
      refuseUnlessAtRest(context);
      move(edit, name, chat.folder.path);
    };
  },
};

function refuseUnlessAtRest(context: CommandContext): void {
  const { goal, inbox } = context.chat.record;
  refuseWhileWorking(context, "move this chat");
  if (isUnfinished(goal) && goal?.status !== "aborted")
    throw new Conflict(
      "The unfinished goal belongs to this machine's files. Finish it, or drop it with /goal clear first.",
    );
  if (holdsUnshippedWork(context.chat.record))
    throw new Conflict(
      "The last goal's work is not shipped. Send /ship first, or /goal clear to leave it in its folder.",
    );
  if (tasks.of(context.chat.record).launches.length > 0 || inbox[0]?.id !== context.entry.id)
    throw new Conflict(
      "A task or an earlier command is still at work here. Try again in a moment, or send /stop first.",
    );
}
