import { summariseChanges } from "../../goal/changes.ts";
import { describeChanges } from "../../goal/views/receipt.ts";
import { fenced } from "../../util/markdown.ts";
import { requireBaseline } from "../files/checkpoints.ts";
import { keepForSending } from "../files/outgoing.ts";
import { type Command, requireGoal } from "./command.ts";

/** A longer diff is easier to read as a file than in a chat. */
const LONGEST_INLINE = 3000;

export const diff: Command = {
  name: "diff",
  description: "Show what the goal changed",
  usage: [["/diff", "what the goal changed"]],
  async run({ session, chat, signal, runsLong }) {
    const { contract } = requireGoal(chat);
    const baseline = requireBaseline(chat);
    runsLong();
    const { checkpoints } = await chat.workspace();
    const now = await checkpoints.snapshot(signal);
    const changes = await checkpoints.changes(baseline, now);
    const summary = describeChanges(summariseChanges(changes, contract));
    if (changes.length === 0) return `${summary}.`;
    const patch = chat.services.mask(await checkpoints.patch(baseline, now));
    if (patch.length <= LONGEST_INLINE || !session.adapter.takesFiles)
      return `${summary}\n${fenced(patch.trimEnd(), "diff")}`;
    const file = await keepForSending(chat, "changes.diff", patch);
    return (change) => change.post(summary, { file });
  },
};
