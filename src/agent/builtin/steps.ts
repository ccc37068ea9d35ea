import type { AssistantMessage, Message } from "../../model/model.ts";
import type { History } from "../agent.ts";
import { CUT_OFF, lastWords, STOPPED } from "../messages.ts";
import type { ToolResult } from "../tools/tool.ts";
import type { Run } from "./run.ts";

export const NEVER_STARTED = "Not run: the turn ended before this call started.";
const INTERRUPTED = "Interrupted by a stop or a restart. Its outcome is unknown: check before you repeat it.";

/** One model reply, and the results that its calls have so far. */
export interface Step {
  reply: AssistantMessage;
  results: ToolResult[];
}

/** The stored message that opened the turn, or undefined if it is not stored yet. */
export function promptOf({ history, id }: Run): Extract<Message, { role: "user" }> | undefined {
  const last = history.messages.findLast((message) => message.role === "user");
  return last?.turn === id ? last : undefined;
}

export function stepsOf(turn: Run): Step[] {
  const { messages } = turn.history;
  const prompt = promptOf(turn);
  const steps: Step[] = [];
  for (const message of prompt ? messages.slice(messages.indexOf(prompt)) : []) {
    if (message.role === "assistant") steps.push({ reply: message, results: [] });
    else if (message.role === "tool") steps.at(-1)?.results.push(message);
  }
  return steps;
}

export function replyOf({ tools }: Run, steps: readonly Step[]): string {
  const replies = steps.map(({ reply }) => reply);
  const last = replies.at(-1);
  const isAnswer = ({ calls }: AssistantMessage): boolean =>
    calls.some((call) => tools.some(({ name, accompaniesReply }) => accompaniesReply && name === call.name));
  const words = lastWords(replies.map((reply) => ({ text: reply.text, isAnswer: isAnswer(reply) })));
  return last?.truncated && last.calls.length === 0 ? `${words}\n\n${CUT_OFF}`.trim() : words;
}

/** Stores the turn's prompt. First closes an unanswered request, which the model would otherwise still work on. */
export async function addPrompt({ history, id, prompt, said }: Run): Promise<void> {
  const [last, ...results] = lastStepOf(history.messages);
  const isUnanswered = last?.role === "user" || (results.length > 0 && !results.some(endsTurn));
  if (isUnanswered) await history.append({ role: "assistant", text: STOPPED, calls: [] });
  await history.append({ role: "user", text: prompt, turn: id, said });
}

/** Gives each open call a failed result. Providers refuse a call without a result, and a rerun could repeat effects. */
export async function settleOpenCalls(history: History): Promise<void> {
  const [reply, ...results] = lastStepOf(history.messages);
  if (reply?.role !== "assistant") return;
  let mayHaveStarted = !results.some(endsTurn);
  for (const call of reply.calls.slice(results.length)) {
    await history.append({ role: "tool", callId: call.id, ...failure(mayHaveStarted ? INTERRUPTED : NEVER_STARTED) });
    mayHaveStarted = false;
  }
}

/** The last message that is not a result, and the results after it. */
export function lastStepOf(messages: readonly Message[]): Message[] {
  return messages.slice(messages.findLastIndex((message) => message.role !== "tool"));
}

function endsTurn(message: Message): boolean {
  return message.role === "tool" && message.endsTurn === true;
}

export function failure(text: string): ToolResult {
  return { text, failed: true };
}
