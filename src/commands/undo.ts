import type { Button } from "../adapters/adapter.ts";
import { button } from "../chat/buttons.ts";
import type { Goal } from "../goal/goal.ts";
import { currentStep, doneSteps } from "../goal/plan.ts";
import { someOf } from "../goal/views/phrases.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { fingerprint } from "../util/text.ts";
import type { Author, UndoRequest } from "../workspace/checkpoints/types.ts";
import { type Command, type Outcome, refuseWhileWorking, requireGoal } from "./command.ts";

export const undo: Command = {
  name: "undo",
  description: "Take back the agent's changes, and keep yours",
  argument: { description: "The turn's number, from /goal log", suggestions: [] },
  usage: [["/undo [turn]", "take back the agent's last changes, or all since a turn"]],
  async run(context) {
    const { chat, entry, argument, signal, runsLong } = context;
    // A plain message has checkpoints too, once its turn has run a command or written a file.
    const goal = chat.checkpoints.hasBaseline ? chat.record.goal : requireGoal(chat);
    refuseWhileWorking(context, "undo");
    if (chat.isWorking) throw new Conflict("A gate is still running, so I cannot undo now. Send /stop first.");
    const settledTurn = currentStep(goal) && doneSteps(goal).at(-1)?.outcome.turn;
    const request = { ...readRequest(goal, argument), id: fingerprint(entry.id), settledTurn };
    runsLong();
    const { undone, turn, state } = await chat.checkpoints.undo(request);
    // A second /undo can bring the checked files back.
    const unlikeProof =
      undone.outcome === "done" && (await chat.checkpoints.changedSince(goal?.proof?.snapshot, signal));
    const reply =
      (text: string, buttons?: Button[]): Outcome =>
      (edit) => {
        const { proof } = edit.record.goal ?? {};
        if (proof && unlikeProof) proof.isUndone = unlikeProof.length > 0 || undefined;
        edit.record.checkpoints = state;
        edit.post(text, { buttons });
      };
    if (undone.outcome === "rolled_back") {
      return "The last /undo had stopped partway. Every file is now as it was before it. Send /undo to try again.";
    }
    if (undone.outcome === "no_checkpoint") {
      throw turn ? noCheckpoint(argument) : new Refusal(`No turn ${goal ? "of this goal " : ""}has changed a file.`);
    }
    const name = turn ? (goal ? `turn ${turn}` : "your first message") : nameOf(undone.author);
    if (undone.outcome === "contested") {
      const question = `Nothing is undone yet, since you have changed these files too, or may have: ${someOf(undone.files)}.
Send /undo keep to leave them and undo the rest, or /undo overwrite to put them back too, as they were before ${name}. \
A copy of each is saved first.`;
      const buttons = [button("Keep mine", "/undo keep", goal?.id), button("Overwrite", "/undo overwrite", goal?.id)];
      return reply(question, buttons);
    }
    return reply(await chat.checkpoints.describeUndone(undone, name));
  },
};

function readRequest(goal: Goal | undefined, argument: string): Omit<UndoRequest, "id"> {
  const contested = (["keep", "overwrite"] as const).find((word) => word === argument.toLowerCase());
  if (contested) return { contested };
  if (!argument) return {};
  // Matches `turn 2`. A stopped turn has the number after the last finished turn.
  const turn = Number(/^(?:turn\s*)?(\d+)$/i.exec(argument)?.[1]);
  if (turn >= 1 && turn <= (goal?.spent.turns ?? 0) + 1) return { turn };
  throw noCheckpoint(argument);
}

function noCheckpoint(turn: string): Refusal {
  return new Refusal(`There is no checkpoint for turn ${turn}. /goal log shows the turns' numbers.`);
}

function nameOf(author: Author | undefined): string {
  if (author?.kind === "undo") return "the last /undo";
  return author?.kind === "goal" ? `turn ${author.turn}` : "your last message";
}
