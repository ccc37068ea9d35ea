import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";

export const MAX_NOTES = 30;
export const MAX_NOTE_LENGTH = 300;

const BULLET = /^[\s\p{Cf}]{0,12}(?:[-*+–—]\s|[•◦▪·]|\d{1,3}[.)]\s)\s*/u;
/** Matches the label in `note: no semicolons` or `**Remember:** no semicolons`. */
const LABEL = /^[\s\p{Cf}#]{0,12}[*_`]{0,4}(?:(?:add )?notes?|remember)[*_`]{0,4} ?[:：][*_]{0,4}\s*/iu;
/** Matches the ` | ` in `note: use tabs | gate: make`, which is how some clients send two lines. */
const INLINE_BREAK = /(?: \| |[;；] ?| {2})(?=[*_`]{0,4}(?:note|gate|set[ _-]?up|protect|ship)[*_`]{0,4} ?[:：])/i;

/** Takes the notes out of a project's lines. A note is free text, so nothing in it is read as a term. */
export function takeNotes(text: string): { notes: string[]; rest: string } {
  const typed = text.split(/\r\n?|[\n\u2028\u2029]/);
  const pieces = typed.length === 1 ? text.split(INLINE_BREAK) : [];
  const lines = pieces.some((piece) => LABEL.test(piece)) ? pieces : typed;
  const [notes, rest]: [string[], string[]] = [[], []];
  let isListOpen = false;
  for (const line of lines) {
    const bare = line.replace(BULLET, "");
    const isLabelled = LABEL.test(bare);
    if (isLabelled) isListOpen = bare.replace(LABEL, "").trim() === "";
    else isListOpen &&= BULLET.test(line) || line.trim() === "";
    if (isLabelled || isListOpen) notes.push(bare.replace(LABEL, ""));
    else rest.push(line);
  }
  const written = notes.map((note) => oneLine(note, Infinity)).filter(Boolean);
  if (notes.length > 0 && written.length === 0) throw new Refusal("note: needs a text, as in note: no semicolons.");
  return { notes: written, rest: rest.join("\n") };
}

export function hasNote(notes: readonly string[], note: string): boolean {
  const plain = (text: string): string => text.toLowerCase().replace(/[.!。]$/, "");
  return notes.some((each) => plain(each) === plain(note));
}

/** Refuses all of them if one does not fit, so that the user can send the same message again. */
export function withNotes(notes: readonly string[], more: readonly string[]): string[] {
  const long = more.find((note) => note.length > MAX_NOTE_LENGTH);
  if (long)
    throw new Refusal(
      `A note takes ${MAX_NOTE_LENGTH} characters at most, and "${oneLine(long, 40)}" has ${long.length}. Longer guidance belongs in AGENTS.md.`,
    );
  const all = [...notes];
  for (const note of more) if (!hasNote(all, note)) all.push(note);
  if (all.length > MAX_NOTES)
    throw new Refusal(`A project keeps ${MAX_NOTES} notes at most. Drop one with /project remove note <n>.`);
  return all;
}
