import { withNotes } from "../goal/contract/notes.ts";
import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { count } from "../util/text.ts";
import type { CommandContext, Outcome } from "./command.ts";

/** Matches `remove note 2`, `forget 2` and `note delete #2`. */
const REMOVE = /^(?:notes? )?(?:remove|delete|drop|rm|forget)(?: notes?)?(?: #?(.*))?$/i;

/** The verbs of /project that are about notes. Undefined for any other argument. */
export function noteCommand(context: CommandContext): Promise<Outcome> | undefined {
  const argument = context.argument.replace(/\s+/g, " ").replace(/[.!]$/, "");
  const [isSave, id] = /^save(?: notes?)?(?: ([\da-f]{10}))?$/i.exec(argument) ?? [];
  if (isSave) return save(context, id);
  if (/^(clear notes|notes clear)$/i.test(argument)) return clear(context);
  if (/^notes$/i.test(argument)) return show(context);
  const [isRemoval, number = ""] = REMOVE.exec(argument) ?? [];
  return isRemoval && /^(\d|$)|note/i.test(number || argument) ? remove(context, number) : undefined;
}

export function listNotes(notes: readonly string[]): string[] {
  return notes.map((note, index) => `Note ${index + 1}: ${literal(note)}`);
}

async function show({ chat }: CommandContext): Promise<Outcome> {
  const lines = listNotes(await chat.notes.read());
  return lines.join("\n") || "This project has no notes. Add one with /project note: and its text.";
}

/** A proposal goes to the project that it was made in, wherever the chat is now. */
async function save({ chat }: CommandContext, id: string | undefined): Promise<Outcome> {
  const proposed = chat.record.proposedNotes?.findLast((each) => !id || each.id === id);
  if (!proposed) throw new Refusal("No such note is proposed. Write one with /project note: and its text.");
  const notes = await chat.notes.change((saved) => withNotes(saved, [proposed.text]), proposed.places);
  return (edit) => {
    const { record } = edit;
    record.proposedNotes = record.proposedNotes?.filter((each) => each.id !== proposed.id);
    edit.post(
      `Saved: ${literal(proposed.text)}\nThe project has ${count(notes.length, "note")}, which /project lists.`,
    );
  };
}

async function remove({ chat }: CommandContext, number: string): Promise<Outcome> {
  if (!/^\d+$/.test(number))
    throw new Refusal("Name one number, as in /project remove note 2, or send /project clear notes.");
  const note = (await chat.notes.read())[Number(number) - 1];
  if (!note) throw new Refusal(`There is no note ${number}. See the numbers with /project.`);
  const left = await chat.notes.change((notes) => notes.filter((each) => each !== note));
  return [`Removed the note: ${literal(note)}`, ...listNotes(left)].join("\n");
}

/** The reply holds them all, so that a slip loses nothing. */
async function clear({ chat }: CommandContext): Promise<Outcome> {
  const notes = await chat.notes.read();
  await chat.notes.change(() => []);
  return [`Removed ${count(notes.length, "note")}.`, ...listNotes(notes)].join("\n");
}
