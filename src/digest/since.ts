import { z } from "zod";
import { platformOf } from "../chat/record.ts";
import { type Store, skipDamaged } from "../store/store.ts";

const FIRST_REACH_MS = 86_400_000;

/** Who reads a digest, and where. All of a user's private chats and topics count as one place, and each group as one. */
export interface Reader {
  user: string;
  chat: string;
  isPrivate: boolean;
}

/** The time of the reader's last digest. Their first one reaches back a day. */
export async function readSince(store: Store, reader: Reader): Promise<number> {
  return (await store.read(keyOf(reader), z.number()).catch(skipDamaged)) ?? Date.now() - FIRST_REACH_MS;
}

export function writeSince(store: Store, reader: Reader, time: number): Promise<void> {
  return store.write(keyOf(reader), time);
}

function keyOf({ user, chat, isPrivate }: Reader): string {
  return `digest:${user}:${isPrivate ? platformOf(chat) : chat}`;
}
