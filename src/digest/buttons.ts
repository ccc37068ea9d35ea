import type { Button, Incoming } from "../adapters/adapter.ts";
import { fingerprint } from "../util/text.ts";

/** Matches `@0a1b2c3d4e5f|`, which is followed by the data of a button in that chat. */
const RELAYED = /^@([\da-f]{12})\|/;

/** A button of `chat`, for a list that may be in another chat. A chat's id is too long for a button's 64 bytes. */
export function relayed(chat: string, button: Button): Button {
  return { ...button, data: `@${fingerprint(chat)}|${button.data}` };
}

export function isRelayed({ isButton, text }: Incoming): boolean {
  return isButton === true && RELAYED.test(text);
}

/** The button's own data, and its chat if that is among `chats`. */
export function readRelayed(text: string, chats: readonly string[]): { chat?: string; data: string } {
  const named = RELAYED.exec(text)?.[1];
  return { chat: chats.find((chat) => fingerprint(chat) === named), data: text.replace(RELAYED, "") };
}
