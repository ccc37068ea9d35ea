import type { CommandState } from "../adapters/adapter.ts";
import { head } from "../util/text.ts";
import type { ChatRecord, InboxEntry } from "./record.ts";

const KEPT_ENDINGS = 10;
const REPLY_LENGTH = 1000;

/** Stores how a followed command ended, for a sender whose request has timed out or lost its answer. */
export function keepEnding(
  record: ChatRecord,
  { id, isFollowed }: Pick<InboxEntry, "id" | "isFollowed">,
  { outcome, replies }: CommandState,
): void {
  if (!isFollowed) return;
  const ending = { id, outcome, replies: replies.map((reply) => head(reply, REPLY_LENGTH)) };
  record.endings = [...(record.endings ?? []), ending].slice(-KEPT_ENDINGS);
}

export function stateOf(record: ChatRecord | undefined, id: string): CommandState | undefined {
  const entry = record?.inbox.find((waiting) => waiting.id === id && waiting.isFollowed);
  if (entry) return { outcome: "queued", replies: [], progress: entry.progress };
  const ending = record?.endings?.findLast((ended) => ended.id === id);
  return ending && { outcome: ending.outcome, replies: ending.replies };
}

export function isCancelled({ inbox }: ChatRecord, { id }: InboxEntry): boolean {
  return inbox.some((entry) => entry.id === id && entry.isCancelled);
}
