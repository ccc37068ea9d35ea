import { summariseChanges } from "../../goal/changes.ts";
import { describeChanges } from "../../goal/views/receipt.ts";
import { Conflict, Refusal } from "../../util/errors.ts";
import type { Chat } from "../chat/chat.ts";
import { requireBaseline, UNDOABLE_TURNS } from "../files/checkpoints.ts";
import { type Command, refuseWhileWorking, requireGoal } from "./command.ts";

export const undo: Command = {
  name: "undo",
  description: "Put the files back as they were before a turn",
  argument: { description: "The turn's number, from /goal log", suggestions: [] },
  usage: [["/undo [turn]", "put the files back as they were before a turn"]],
  async run(context) {
    const { chat, session, argument, signal, runsLong } = context;
    const { contract } = requireGoal(chat);
    refuseWhileWorking(context, "undo");
    if (session.runner.isWorking)
      throw new Conflict("A gate is still running, so I cannot undo now. Send /stop first.");
    const baseline = requireBaseline(chat);
    runsLong();
    const { checkpoints } = await chat.workspace();
    const now = await checkpoints.snapshot(signal);
    const target = await findTarget(chat, argument, baseline, now);
    if (now === target.snapshot) return `The files are already as they were before ${target.name}.`;
    // Refuses if another chat's goal is working on these files.
    chat.claimFolder();
    // Stored first, so that a crash halfway can still be taken back.
    await chat.update(({ record }) => Object.assign(record.checkpoints ?? {}, { undone: now, latest: undefined }));
    await checkpoints.restore(target.snapshot);
    const changes = describeChanges(summariseChanges(await checkpoints.changes(now, target.snapshot), contract));
    return `The files are back as they were before ${target.name}.\n${changes}\nSend /undo again to take this back.`;
  },
};

async function findTarget(
  chat: Chat,
  argument: string,
  baseline: string,
  now: string,
): Promise<{ snapshot: string; name: string }> {
  const undone = chat.record.checkpoints?.undone;
  if (!argument && undone) return { snapshot: undone, name: "the last /undo" };
  const number = Number(/^(?:turn\s*)?(\d+)$/i.exec(argument)?.[1]);
  if (number === 1) return { snapshot: baseline, name: "turn 1" };
  const turns = (await chat.goalTraces(UNDOABLE_TURNS)).map(({ value }) => value).filter(({ before }) => before);
  // A turn that was stopped has no checkpoint after it.
  const found = argument
    ? turns.find(({ turn }) => turn === number)
    : turns.findLast(({ before, after = now }) => before !== after);
  if (found?.before) return { snapshot: found.before, name: found.turn ? `turn ${found.turn}` : "your last message" };
  if (!argument) throw new Refusal("No turn of this goal has changed a file.");
  throw new Refusal(`There is no checkpoint for turn ${argument}. /goal log shows the turns' numbers.`);
}
