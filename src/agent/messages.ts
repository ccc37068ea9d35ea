import type { Message } from "../model/model.ts";

/** Closes a request that was left unanswered, which the model would otherwise still work on. */
export const STOPPED = "[I was stopped before I finished. I will not go on with this unless I am asked to.]";
export const CUT_OFF = "(The reply was cut off at the model's output limit.)";
const REPLY_PARTS = 3;
const LONGEST_REMARK = 400;
const BRIEFING = /<(environment|project|today)>.*?<\/\1>/gs;

/** A prompt without its briefing. A summary needs no briefing, since a fresh briefing follows the summary. */
export function wordsOf({ text, said }: Message & { role: "user" }): string {
  return said ?? text.replace(BRIEFING, "").trim();
}

/**
 * A turn's reply. Many models give their answer along with a last tool call and then only say "Done", so the texts just
 * before the last are included too, unless they are short remarks.
 */
export function lastWords(parts: readonly { text: string; isAnswer: boolean }[]): string {
  const said = parts.filter(({ text }) => text.trim()).slice(-REPLY_PARTS);
  const kept = said.filter((part) => part === said.at(-1) || part.isAnswer || part.text.length >= LONGEST_REMARK);
  return [...new Set(kept.map(({ text }) => text.trim()))].join("\n\n");
}
