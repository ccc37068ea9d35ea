import { head } from "../util/text.ts";
import type { Goal } from "./goal.ts";

const REPLY_LENGTH = 4000;
/** Matches `<reply thread="2">It rounds half up.</reply>`. */
const REPLY = /<reply\s+thread=["']?(\d{1,2})["']?\s*>([\s\S]*?)(?:<\/reply>|$)/gi;

/** Keeps the answers for reviewers that are in the agent's closing words. Returns those words as the user reads them. */
export function takeReplies({ round }: Goal, words: string): string {
  if (!round) return words;
  const found = [...words.matchAll(REPLY)];
  for (const [, thread = "", text = ""] of found) round.replies[thread] = head(text.trim(), REPLY_LENGTH);
  if (words.trim()) round.closing = found.length > 0 ? "" : head(words.trim(), REPLY_LENGTH);
  return words.replace(REPLY, (_whole, _thread, text: string) => `To the reviewer: ${text.trim()}`);
}
