import { z } from "zod";
import { defineTool } from "../../agent/tools/tool.ts";
import { hasNote, MAX_NOTE_LENGTH, withNotes } from "../../goal/contract/notes.ts";
import { oneLine } from "../../util/text.ts";
import type { ChatToolContext } from "./context.ts";

export const remember = defineTool({
  name: "remember",
  kind: "message",
  description: `Propose a one-line note for all later goals in this project. Call it when the user or a reviewer says to \
remember something, or states a lasting rule. The user decides.`,
  input: z.object({ note: z.string().trim().min(1).max(MAX_NOTE_LENGTH) }),
  accompaniesReply: true,
  async run({ note }, { job }: ChatToolContext) {
    const [text, notes] = [oneLine(note, MAX_NOTE_LENGTH), await job.notes.read()];
    if (hasNote(notes, text)) return "The project has that note already.";
    // The user is never offered a note that would then be refused.
    withNotes(notes, [text]);
    await job.chat.proposeNote(text, job.notes.places());
    return "Proposed. It is saved only if the user taps it. Follow it in this work either way.";
  },
});
