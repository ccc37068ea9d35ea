import { FENCE } from "./sections.ts";

/** `quoted` is marked as someone else's. `pasted` only seems so, and `described` says how the software is to behave. */
export type Voice = "own" | "described" | "pasted" | "quoted";

/** Matches a quotation. The mark in `a 5" screen` opens none. */
const QUOTATION = /(?<!\w)"[^"]{0,4000}"|[“„][^“„”]{0,4000}[”“]|«[^«»]{0,4000}»/g;
/** Matches a line whose list or next lines describe something, such as `The poller should:`. */
const INTRODUCTION = /^(?!.*\b(?:limits?|constraints?|rules?|budget|notes?)\b).*[:：]$/i;
const SOURCE = "(?:issue|ticket|report|log|output|error|trace|comment|review|e?mail|message)s?";
/** Matches the words that lead into a pasted text, and the headings of a bug report. */
const PASTE_START = new RegExp(
  `\\b(?:(?:${SOURCE}|wrote|writes|says|said)\\b.{0,30}:$|(?:wrote|writes|says|said):|${SOURCE} below|following ${SOURCE})|^\\W*(?:steps to reproduce|to reproduce|describe the bug|(?:expected|actual) (?:behaviou?r|result))`,
  "i",
);
/** Only this many characters of a line's end are searched for what it introduces. */
const MAX_INTRODUCTION = 200;

/** Says of each line whose words it holds. Quotations of several sentences are left out, since no line shows them whole. */
export function linesByVoice(text: string): { line: string; voice: Voice }[] {
  let [isFenced, isQuotedToEnd, isPasted, isIntroduced] = [false, false, false, false];
  const lines = text
    .replace(QUOTATION, (quotation) => (/[.!?。]\s|\n/.test(quotation) ? "[…]" : quotation))
    .split("\n");
  return lines.map((line) => {
    const isFence = FENCE.test(line);
    if (isFence) isFenced = !isFenced;
    // On Discord, `>>>` quotes the rest of the message.
    isQuotedToEnd ||= !isFenced && line.startsWith(">>> ");
    if (isFence || isFenced || isQuotedToEnd || /^(?:>|\t| {2}(?![-*•]))/.test(line)) return { line, voice: "quoted" };
    const end = line.trim().slice(-MAX_INTRODUCTION);
    const voice =
      isPasted || /\b(?:wrote|writes|says|said): \w/i.test(line) ? "pasted" : isIntroduced ? "described" : "own";
    // Nothing shows where a pasted text ends. An introduction reaches to the next empty line.
    isPasted ||= PASTE_START.test(end);
    isIntroduced = INTRODUCTION.test(end) || (isIntroduced && end !== "");
    return { line, voice };
  });
}
