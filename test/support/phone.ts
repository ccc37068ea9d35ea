import type { FakeChat, SayOptions, SeenMessage } from "./platform.ts";
import { isCard } from "./scene.ts";
import { until } from "./until.ts";

export const CHAT_APPS = ["telegram", "discord"] as const;

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

export function attached(name: string, content: string | Buffer, kind?: SayOptions["file"]["kind"]): SayOptions {
  return { file: { name, bytes: Buffer.from(content), kind } };
}

/** Waits until the chat's newest card shows `wanted`, and passes `check`. */
export function cardWith({ chat }: { chat: FakeChat }, wanted: string, check = (_card: SeenMessage) => true) {
  const newest = () => chat.messages.findLast((message) => isCard(message) && !message.deleted);
  return until(
    () => (newest()?.text.includes(wanted) && check(newest()) ? newest() : undefined),
    () => `a card with "${wanted}". The newest is ${JSON.stringify(newest())}`,
  );
}
