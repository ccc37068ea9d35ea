import type { Edit } from "../chat/edit.ts";
import type { MachineState } from "../chat/handle.ts";
import { type ChatRecord, GATEWAY, machineOf } from "../chat/record.ts";
import { forge, holdsUnshippedWork, waitsForShip } from "../forge/state.ts";
import { isUnfinished } from "../goal/goal.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { count, nearest, oneLine } from "../util/text.ts";
import { ANY } from "./names.ts";
import { machinesSlice } from "./state.ts";

export function describeMachines(machines: readonly MachineState[], record: ChatRecord): string {
  const lines = machines.map(({ name, load, isGone }) => {
    const state = load
      ? `${load.busy} of ${count(load.slots, "slot")} busy${load.waiting ? `, ${load.waiting} waiting` : ""}, ${count(load.goals, "running goal")}`
      : isGone
        ? "away"
        : "not answering";
    return `- ${code(name)}: ${state}${name === machineOf(record) ? " ← this chat" : ""}`;
  });
  const next =
    machines.length === 1
      ? `No machine has joined yet. Start one with ${code("goalpost machine --name laptop")}.`
      : "Send /machine with a name to move this chat there.";
  return `Machines:\n${lines.join("\n")}\n\n${next} ${describeTasks(record)}`;
}

export function describeTasks(record: ChatRecord): string {
  return machinesSlice.of(record).isPinned
    ? `Its tasks and scheduled runs stay on its machine, until /machine ${ANY}.`
    : "Its tasks and scheduled runs go to a machine with room.";
}

/** Refuses a name that is not a machine which could take a chat now. */
export function checkTarget(machines: readonly MachineState[], name: string): void {
  const target = machines.find((machine) => machine.name === name);
  if (target?.load) return;
  if (target) throw new Conflict(`The machine ${name} is away. Start it, or pick another from /machine.`);
  const names = machines.map((machine) => machine.name);
  const meant = nearest(name, names, 2);
  throw new Refusal(
    `There is no machine ${oneLine(name, 40)}. ${meant ? `Did you mean ${meant}?` : "/machine lists them."}`,
  );
}

/**
 * Hands the chat to another machine, and drops the state that depends on the old machine's disk. An unfinished goal
 * goes too, since its start, and so its proof, is in the old machine's checkpoints. Only the old machine itself can
 * pass `folder`.
 */
export function move(edit: Edit, to: string, folder?: string): void {
  const { record, answers } = edit;
  const from = machineOf(record);
  const remarks = [
    (holdsUnshippedWork(record) || forge.of(record).works.some(waitsForShip)) &&
      "⚠ A goal's work is not shipped, and stays there too.",
    record.turn?.message && "The message that was being answered is dropped. Send it again if you still need it.",
    ...edit.announce({ type: "moving_machine", to }),
  ];
  edit.leaveWork();
  edit.dropTurn();
  edit.answers = undefined;
  if (isUnfinished(record.goal)) edit.apply({ type: "clear", note: `\nIts work so far stays on ${code(from)}.` });
  edit.answers = answers;
  Object.assign(record, {
    owner: to === GATEWAY ? undefined : { machine: to },
    root: undefined,
    folder: undefined,
    returnFolder: undefined,
  });
  record.nextGoals = [];
  machinesSlice.in(edit).isPinned = true;
  // The gateway and a machine count a message's steps differently.
  for (const entry of record.outbox) entry.stepsSent = 0;
  const lines = [
    `This chat now runs on ${code(to)}. ${describeTasks(record)}`,
    `What stays behind on ${code(from)}: ${folder ? `the files in ${code(folder)}` : "its files"}, and their /project defaults. Its goals' /diff, /undo and /revise end here, as do background processes${folder ? "" : " once that machine is back"}.`,
    ...remarks,
  ];
  edit.post(lines.filter(Boolean).join("\n"));
}
