/// <reference lib="es2024.string" />
import { fingerprint } from "../util/text.ts";
import type { Image, Message, ModelRequest, ToolCall } from "./model.ts";

/** Mistral accepts call ids of this many letters and digits only. */
export const SHORT_ID_LENGTH = 9;
const SHORT_ID = /^[a-z\d]{9}$/i;
const LONGEST_TOOL_NAME = 64;
const IMAGE_NOTE = "\n[An image is left out here, because the model's provider refused it.]";

export interface Accepted {
  /** Only opaque fields from this `Dialect.source` are sent. */
  source: string | undefined;
  ids: "short" | "plain" | "any";
  image(image: Image): boolean;
}

/** A stored message in a form that the provider accepts. */
export function sendable(message: Message, accepted: Accepted): Message {
  const text = message.text.toWellFormed();
  if (message.role === "user") return { ...message, text: text || "(empty)" };
  if (message.role === "tool") {
    const images = message.images?.filter(accepted.image);
    const note = images?.length === message.images?.length ? "" : IMAGE_NOTE;
    return { ...message, callId: sendableId(message.callId, accepted), text: text + note || "(empty)", images };
  }
  return {
    role: "assistant",
    text: text || (message.calls.length > 0 ? "" : "(empty)"),
    calls: message.calls.map((call) => sendableCall(call, accepted)),
    opaque: message.opaque?.source === accepted.source ? message.opaque : undefined,
  };
}

function sendableCall(call: ToolCall, accepted: Accepted): ToolCall {
  return {
    id: sendableId(call.id, accepted),
    name: call.name.replace(/[^\w-]/g, "_").slice(0, LONGEST_TOOL_NAME) || "unnamed",
    arguments: isJsonObject(call.arguments) ? call.arguments.toWellFormed() : "{}",
  };
}

function sendableId(id: string, { ids }: Accepted): string {
  const form = { short: SHORT_ID, plain: /^[\w-]{1,40}$/, any: /^.{1,40}$/ }[ids];
  return form.test(id) ? id : fingerprint(id).slice(0, SHORT_ID_LENGTH);
}

/** The same for all of a conversation's requests until compaction. Providers use the key to route to their cache. */
export function conversationKey({ messages }: ModelRequest): string {
  return fingerprint(messages[0]?.text ?? "");
}

export function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith("{");
  } catch {
    return false;
  }
}
