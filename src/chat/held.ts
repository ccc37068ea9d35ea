import type { ChatRecord, InboxEntry } from "./record.ts";

/**
 * Whether the model may be asked while forwarded messages can still join this entry. Opening the turn must change
 * nothing that a second opening could not repeat: files are fetched and echoed, and a blocked goal takes the answer.
 */
export function mayStartEarly(entry: InboxEntry, { goal }: ChatRecord): boolean {
  const isPlain = entry.isWhole === true && !entry.forwardedFrom && !entry.attachments?.length;
  return isPlain && goal?.status !== "blocked" && goal?.cause !== "plan";
}

/** Whether the open turn answers this entry. Such an entry stays in the inbox until its hold ends. */
export function hasStartedEarly({ id }: InboxEntry, { turn }: ChatRecord): boolean {
  return turn?.message?.id === id;
}
