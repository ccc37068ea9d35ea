import { summariseChanges } from "../../goal/changes.ts";
import type { Contract } from "../../goal/terms.ts";
import { describeChanges } from "../../goal/views/receipt.ts";
import { Conflict, Refusal } from "../../util/errors.ts";
import type { Chat } from "../chat/chat.ts";
import type { ChatRecord } from "../chat/record.ts";
import { goalTraces } from "../chat/traces.ts";
import { requireBaseline, UNDOABLE_TURNS } from "../files/checkpoints.ts";
import { type Command, refuseWhileWorking, requireGoal } from "./command.ts";

interface Target {
  snapshot: string;
  name: string;
}

export const undo: Command = {
  name: "undo",
  description: "Put the files back as they were before a turn",
  argument: { description: "The turn's number, from /goal log", suggestions: [] },
  usage: [["/undo [turn]", "put the files back as they were before a turn"]],
  async run(context) {
    const { chat, session, entry, argument, signal, runsLong } = context;
    const { contract } = requireGoal(chat);
    const { undone, undoing } = chat.record.checkpoints ?? {};
    if (undone && undoing?.id === entry.id) return restore(chat, undone, undoing, contract);
    refuseWhileWorking(context, "undo");
    if (session.runner.isWorking)
      throw new Conflict("A gate is still running, so I cannot undo now. Send /stop first.");
    const baseline = requireBaseline(chat);
    runsLong();
    const now = await (await chat.workspace()).checkpoints.snapshot(signal);
    const target = await findTarget(chat, argument, baseline, now);
    if (now === target.snapshot) return `The files are already as they were before ${target.name}.`;
    // Refuses if another chat's goal is working on these files.
    chat.claimFolder();
    // Stored first, so that a crash halfway can be finished, and still be taken back.
    await remember(chat, { undone: now, undoing: { ...target, id: entry.id }, latest: undefined });
    return restore(chat, now, target, contract).catch(async (error) => {
      // A refusal touches no file, so the next /undo must mean what this one did.
      if (error instanceof Refusal) await remember(chat, { undone, undoing: undefined });
      throw error;
    });
  },
};

function remember(chat: Chat, state: ChatRecord["checkpoints"]): Promise<unknown> {
  return chat.update(({ record }) => Object.assign(record.checkpoints ?? {}, state));
}

async function restore(chat: Chat, from: string, { snapshot, name }: Target, contract: Contract): Promise<string> {
  const { checkpoints } = await chat.workspace();
  await checkpoints.restore(snapshot);
  const changes = describeChanges(summariseChanges(await checkpoints.changes(from, snapshot), contract));
  return `The files are back as they were before ${name}.\n${changes}\nSend /undo again to take this back.`;
}

async function findTarget(chat: Chat, argument: string, baseline: string, now: string): Promise<Target> {
  const undone = chat.record.checkpoints?.undone;
  if (!argument && undone) return { snapshot: undone, name: "the last /undo" };
  const number = Number(/^(?:turn\s*)?(\d+)$/i.exec(argument)?.[1]);
  if (number === 1) return { snapshot: baseline, name: "turn 1" };
  const turns = (await goalTraces(chat, UNDOABLE_TURNS)).map(({ value }) => value).filter(({ before }) => before);
  // A turn that was stopped has no checkpoint after it.
  const found = argument
    ? turns.find(({ turn }) => turn === number)
    : turns.findLast(({ before, after = now }) => before !== after);
  if (found?.before) return { snapshot: found.before, name: found.turn ? `turn ${found.turn}` : "your last message" };
  if (!argument) throw new Refusal("No turn of this goal has changed a file.");
  throw new Refusal(`There is no checkpoint for turn ${argument}. /goal log shows the turns' numbers.`);
}
