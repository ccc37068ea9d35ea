import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { button } from "./buttons.ts";
import type { Edit } from "./edit.ts";

/** The oldest proposal lapses. */
const KEPT_PROPOSALS = 10;
const MAX_IN_A_TURN = 3;

/** Only the user's tap saves a note, since the agent may have had its text from a stranger's review. */
export function proposeNote(edit: Edit, text: string, places: string[]): void {
  const { record } = edit;
  const { proposedNotes = [], turn } = record;
  if (proposedNotes.some((each) => each.text === text)) throw new Refusal("That note waits for the user already.");
  if (proposedNotes.filter(({ turnId }) => turnId === turn?.id).length >= MAX_IN_A_TURN)
    throw new Refusal(`A turn may propose ${MAX_IN_A_TURN} notes at most.`);
  const id = edit.newId();
  record.proposedNotes = [...proposedNotes, { id, text, places, turnId: turn?.id }].slice(-KEPT_PROPOSALS);
  const advice = "\nSend /project save, and every later goal here gets it.";
  edit.post(`Remember this for the project?\n${literal(text)}${advice}`, {
    tone: "info",
    advice: [advice],
    buttons: [button("Save note", `/project save ${id}`)],
  });
}
