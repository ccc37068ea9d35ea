import { z } from "zod";
import { type ChatRecord, coreRecordSchema, recordKey } from "../chat/record.ts";
import { isLive } from "../goal/goal.ts";
import { type Store, skipDamaged } from "../store/store.ts";
import { AT_ONCE } from "./feature.ts";
import { features } from "./list.ts";

const PAGE = 50;

const slices = features.flatMap(({ slice }) => slice ?? []);
const sliceSchemas = Object.fromEntries(slices.map(({ name, schema }) => [name, schema.optional()]));

/** A whole record. The slice of a feature that this version does not know is kept as it is. */
export const recordSchema: z.ZodType<ChatRecord> = coreRecordSchema.extend({ features: z.looseObject(sliceSchemas) });

/** Reads a record without opening its chat. A damaged record counts as missing until its chat is opened. */
export function readRecord(store: Store, chat: string): Promise<ChatRecord | undefined> {
  return store.read(recordKey(chat), recordSchema).catch(skipDamaged);
}

/** Reads records a page at a time, and skips those that are missing or damaged. */
export async function* readRecords(store: Store, chats: readonly string[]): AsyncGenerator<[string, ChatRecord]> {
  for (let start = 0; start < chats.length; start += PAGE) {
    const page = chats.slice(start, start + PAGE);
    const records = await Promise.all(page.map((chat) => readRecord(store, chat)));
    for (const [index, record] of records.entries()) if (record) yield [page[index] ?? "", record];
  }
}

/** Whether the chat must be opened after a restart. */
export function hasWork(record: ChatRecord): boolean {
  const { goal, turn, inbox, outbox, unreachable } = record;
  const hasMessages = inbox.length > 0 || (outbox.length > 0 && !unreachable);
  return isLive(goal) || turn !== undefined || hasMessages || dueTimes(record).includes(AT_ONCE);
}

/** When the chat must next be opened for a timer, or Infinity. */
export function nextTimerAt(record: ChatRecord): number {
  return Math.min(...dueTimes(record).filter((time) => time !== AT_ONCE));
}

function dueTimes(record: ChatRecord): number[] {
  return features.flatMap(({ timers = {} }) => Object.values(timers)).flatMap(({ dueAt }) => dueAt(record) ?? []);
}
