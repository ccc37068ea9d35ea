import type { Message, ModelRequest } from "./model.ts";

const ASCII_PER_TOKEN = 4;
const TOKENS_PER_MESSAGE = 4;
export const TOKENS_PER_IMAGE = 1200;

/** A Chinese character is about one token and three bytes, so every two bytes beyond one per character add a token. */
export function estimateTokens(text: string): number {
  const extraBytes = Buffer.byteLength(text) - text.length;
  return Math.ceil(text.length / ASCII_PER_TOKEN + extraBytes / 2);
}

export function estimateMessage(message: Message): number {
  let tokens = TOKENS_PER_MESSAGE + estimateTokens(message.text);
  if (message.role === "tool") tokens += (message.images?.length ?? 0) * TOKENS_PER_IMAGE;
  if (message.role === "assistant") {
    for (const call of message.calls) tokens += TOKENS_PER_MESSAGE + estimateTokens(call.name + call.arguments);
  }
  return tokens;
}

export function estimateRequest({
  system,
  tools,
  messages,
}: Pick<ModelRequest, "system" | "tools" | "messages">): number {
  const fixed = estimateTokens(system + (JSON.stringify(tools) ?? ""));
  return messages.reduce((sum, message) => sum + estimateMessage(message), fixed);
}
