import type { Place, Progress } from "../../adapters/adapter.ts";
import { isUnfinished } from "../../goal/goal.ts";
import { realPath } from "../../workspace/paths.ts";
import { type CommandContext, type Destination, type Outcome, turnRuns } from "../command.ts";
import { commandNamed } from "../handler.ts";
import { checkLimits, fitToFolder, readGoal } from "./prepare.ts";

const REPORT_EVERY_MS = 500;

/**
 * Sets a goal in another folder or repository. All that can fail comes first. One write then drops the old goal, moves
 * the chat and starts the new goal, so a refusal or a cancellation leaves the chat as it was.
 */
export async function setInPlace(given: CommandContext, place: Place): Promise<Outcome> {
  // Later commands are meant for the new goal in its new place, so they wait.
  const context = { ...given, runsLong: () => {} };
  const { chat, signal } = context;
  const written = await readGoal(context);
  checkLimits(context, written.contract);
  const { path, leave, arrive } = await prepareMove(context, place);
  // A scheduled run's chat would go back to its own folder when that goal is replaced.
  const stays = realPath(path) === realPath(chat.folder.path) && chat.record.returnFolder === undefined;
  const goal = await fitToFolder(context, written, stays ? undefined : path);
  chat.folder.lock(path);
  signal.throwIfAborted();
  await leave?.();
  return (edit) => {
    // The queued goals were written for the old folder, and go with the old goal.
    if (!stays && isUnfinished(edit.record.goal)) edit.apply({ type: "clear" });
    if (!stays && edit.record.nextGoals.length > 0) edit.apply({ type: "clear_queue" });
    arrive(edit);
    edit.apply({ type: "set", goal, turnRuns: turnRuns(context) });
  };
}

function prepareMove(context: CommandContext, place: Place): Promise<Destination> {
  const [name, argument] = "folder" in place ? ["cd", `~/${place.folder}`] : ["repo", place.repository];
  const { prepareMove } = commandNamed(name, context.commands);
  if (!prepareMove) throw new Error(`/${name} cannot prepare a move`);
  return prepareMove({ ...context, argument }, reporterOf(context));
}

/** Stores each new stage at once, and a stage's percentage at a limited rate. */
function reporterOf({ chat, entry }: CommandContext): (progress: Progress) => void {
  let last = { text: "", at: 0 };
  return (progress) => {
    if (progress.text === last.text && Date.now() < last.at + REPORT_EVERY_MS) return;
    last = { text: progress.text, at: Date.now() };
    const stored = chat.update(({ record }) => {
      for (const waiting of record.inbox) if (waiting.id === entry.id) waiting.progress = progress;
    });
    // A store that is down fails the command's own write, which reports it.
    stored.catch(() => {});
  };
}
