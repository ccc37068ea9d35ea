import type { Message } from "../../model/model.ts";
import { estimateTokens } from "../../model/tokens.ts";
import type { Run } from "./run.ts";
import { cutToTokens, imageBytesOf, tokensOf } from "./sizes.ts";
import { lastStepOf, promptOf } from "./steps.ts";
import { summarise, summaryMessage } from "./summary.ts";

/** Measured as base64. Providers also limit a request's bytes, and every step resends all the images. */
const MAX_IMAGE_BYTES = 5_000_000;
const MAX_SUMMARY_TOKENS = 2000;

/** Fractions of `room`, the tokens that the messages may take. */
const LEAST_GAIN = 0.15;
const LEAST_SPARE = 0.15;
const LONGEST_PROMPT_AFTER_OVERFLOW = 0.7;

/** Fractions of the room left by the prompt and the reminder. A sum near 1 would make the next step compact again. */
const SUMMARY_SHARE = 0.2;
const RECENT_SHARE = 0.25;
const LAST_STEP_SHARE = 0.5;

/** `room` is the estimated tokens that messages may take. The prompt survives compaction, so it counts as no gain. */
export function isWorthCompacting(messages: readonly Message[], room: number): boolean {
  if (imageBytesOf(messages) > MAX_IMAGE_BYTES) return true;
  if (tokensOf(messages) <= room) return false;
  const prompt = messages.findLast((message) => message.role === "user");
  const isSummary = (message: Message): boolean => message.role === "user" && message.turn === undefined;
  return tokensOf(messages.filter((message) => message !== prompt && !isSummary(message))) > room * LEAST_GAIN;
}

/** Replaces the older messages with a summary. The stored history changes in a single write, at the very end. */
export async function compact(turn: Run, room: number, hasOverflowed: boolean): Promise<void> {
  const { messages } = turn.history;
  const promptIndex = messages.findLastIndex((message) => message.role === "user");
  const text = hasOverflowed ? cutToTokens(turn.prompt, room * LONGEST_PROMPT_AFTER_OVERFLOW) : turn.prompt;
  const reminder = cutToTokens(await turn.reminder(), hasOverflowed ? room - estimateTokens(text) : room);
  const spare = Math.max(room - estimateTokens(text + reminder), room * LEAST_SPARE);

  const recent = recentPart(messages, promptIndex, spare);
  const cut = messages.length - recent.length;
  const older = messages.slice(0, cut);
  const replies = older.slice(promptIndex).filter((message) => message.role === "assistant");
  const summarisedSteps = (promptOf(turn)?.summarisedSteps ?? 0) + replies.length || undefined;
  const prompt: Message = { role: "user", text, turn: turn.id, said: turn.said, summarisedSteps };
  const kept = cut > promptIndex ? [prompt, ...recent] : recent.with(promptIndex - cut, prompt);
  if (older.every((_message, index) => index === promptIndex)) return turn.history.replace(kept);

  const tokens = { input: room, output: Math.min(spare * SUMMARY_SHARE, MAX_SUMMARY_TOKENS) };
  const summary = await summarise(turn, older, tokens);
  await turn.history.replace([summaryMessage(summary, reminder, cut > promptIndex + 1), ...kept]);
}

/** The end of the history that is kept verbatim. Never starts with a tool result, which would have lost its call. */
function recentPart(messages: readonly Message[], promptIndex: number, spare: number): Message[] {
  let cut = messages.length;
  let tokens = 0;
  let imageBytes = 0;
  for (let index = messages.length - 1; index > 0; index--) {
    const single = messages.slice(index, index + 1);
    if (index !== promptIndex) tokens += tokensOf(single);
    imageBytes += imageBytesOf(single);
    if (tokens > spare * RECENT_SHARE || imageBytes > MAX_IMAGE_BYTES / 2) break;
    if (single[0]?.role !== "tool") cut = index;
  }
  if (cut < messages.length || promptIndex === cut - 1) return messages.slice(cut);
  return shrinkStep(lastStepOf(messages), spare * LAST_STEP_SHARE);
}

/** The model has not yet seen the last results, so they are cut to fit if at all possible, rather than summarised. */
function shrinkStep(step: Message[], tokens: number): Message[] {
  const fits = (messages: Message[]): boolean =>
    tokensOf(messages) <= tokens && imageBytesOf(messages) <= MAX_IMAGE_BYTES;
  if (fits(step)) return step;
  const share = (tokens - tokensOf(step.slice(0, 1))) / step.length;
  const shrunk = step.map((message): Message => {
    if (message.role !== "tool") return message;
    const note = message.images ? "\n[The image did not fit. View it alone, or make a smaller copy.]" : "";
    return { ...message, images: undefined, text: cutToTokens(message.text, share) + note };
  });
  return fits(shrunk) ? shrunk : [];
}
