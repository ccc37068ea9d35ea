import { Conflict, Refusal } from "../util/errors.ts";
import { type Command, requireGoal, turnRuns } from "./command.ts";

const AWAITED_MS = 10 * 60_000;

export const revise: Command = {
  name: "revise",
  description: "Reopen the complete goal, and say what must change",
  argument: { description: "What must change", suggestions: [] },
  acceptsFile: true,
  usage: [["/revise <text>", "reopen the complete goal with one more criterion"]],
  async run(context) {
    const { chat, entry, argument, signal, runsLong } = context;
    const { id, status, proof } = requireGoal(chat);
    if (status !== "complete")
      throw new Conflict("The goal is not complete yet. Add a criterion with /subgoal <text>.");
    // Without the goal's first checkpoint, the next receipt would miss the goal's earlier changes to tests.
    if (proof && (proof.folder !== chat.folder.path || (proof.snapshot && chat.record.goalFolder !== undefined)))
      throw new Refusal(`That goal was in ${proof.folder}, and this chat has left its work behind. Set a new /goal.`);
    if (turnRuns(context)) throw new Conflict("A turn is running. Send /stop first, or wait for its answer.");
    const parts = [argument];
    const attachments: string[] = [];
    if (entry.attachments?.length) runsLong();
    for (const file of entry.attachments ?? []) {
      if (file.kind === "voice") parts.push(await chat.incoming.listen(file, signal));
      else attachments.push(await chat.incoming.save(file, signal));
    }
    const text = parts.join(" ").trim() || (attachments.length > 0 ? "Deal with what the attached file shows." : "");
    if (text) return { type: "revise", text, attachments };
    return (edit) => {
      edit.record.awaitedRevision = { sender: entry.sender.id, until: edit.now + AWAITED_MS, goalId: id };
      edit.post("What must change? Reply to this within 10 minutes, and the goal reopens with that as a criterion.");
    };
  },
};
