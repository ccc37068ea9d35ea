import { head } from "../util/text.ts";
import type { Attachment } from "./adapter.ts";

/** Room for a whole message with its markup. */
const MAX_QUOTE_LENGTH = 8000;

/** The parts of one message that a user points at, as one text. */
export function quoteOf(parts: readonly (string | false | undefined)[], limit: number = MAX_QUOTE_LENGTH): string {
  const text = parts.filter(Boolean).join("\n");
  const note = `\n[Cut here: the limit is ${limit} characters, and this has ${text.length}.]`;
  return text.length <= limit ? text : head(text, limit - note.length) + note;
}

/** Marks a file as someone else's. */
export function asQuoted(file: Attachment): Attachment {
  return { ...file, isQuoted: true };
}
