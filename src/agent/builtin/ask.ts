import { type AssistantMessage, type Message, ModelError, type ModelRequest } from "../../model/model.ts";
import type { Run } from "./run.ts";

const WITHHELD =
  "[Withheld: the provider's content filter objects to this result. Do not fetch it whole again. Work around it, or tell the user.]";
/** The waits after a rate limit that states no retry time. After the last wait, the call fails. */
const RATE_LIMIT_WAITS_MS = [30_000, 60_000, 120_000];
const LONGEST_WAIT_MS = 15 * 60_000;

type Question = Omit<ModelRequest, "messages">;

/** Gets the next reply. If the model refuses or a filter objects, retries without the newest tool results, then without any. */
export async function askModel(turn: Run, question: Question): Promise<AssistantMessage> {
  const { messages } = turn.history;
  const newest = messages.findLastIndex((message) => message.role === "assistant" && message.calls.length > 0);
  const oldest = messages.findIndex((message) => message.role === "assistant" && message.calls.length > 0);
  const fallbacks = [...new Set([newest, oldest])].filter((index) => index >= 0);
  for (let sent = messages; ; ) {
    try {
      const reply = await completeWithWaits(turn, { ...question, messages: sent });
      if (sent === messages) return reply;
      // Stored only now, so that results are not lost to a filter that objected to something else.
      await turn.history.replace(sent);
      await turn.emit({
        type: "notice",
        text: "The provider's content filter objected to a tool's result, so the agent goes on without it.",
      });
      return reply;
    } catch (error) {
      const from = fallbacks.shift();
      if (!(error instanceof ModelError && error.problem.kind === "filtered") || from === undefined) throw error;
      sent = messages.map((message, index) => (index > from ? withheld(message) : message));
    }
  }
}

function withheld(message: Message): Message {
  return message.role === "tool" ? { ...message, text: WITHHELD, images: undefined } : message;
}

async function completeWithWaits({ model, waitForProvider }: Run, request: ModelRequest): Promise<AssistantMessage> {
  for (const usualMs of waitForProvider ? RATE_LIMIT_WAITS_MS : []) {
    try {
      return await model.complete(request);
    } catch (error) {
      if (!(error instanceof ModelError) || error.problem.kind !== "unavailable") throw error;
      const { isRateLimit, retryAfterMs = isRateLimit ? usualMs : Infinity } = error.problem;
      if (retryAfterMs > LONGEST_WAIT_MS) throw error;
      await waitForProvider?.(retryAfterMs, error.message);
    }
  }
  return model.complete(request);
}
