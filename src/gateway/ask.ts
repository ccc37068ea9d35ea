import { type Asking, askOnce, type Question } from "../work/ask.ts";
import type { ChatParts, Shared } from "./parts.ts";
import { castOf } from "./worker.ts";

const ANSWER_MS = 180_000;

/** One answer from the chat's agent, for a caller that can do without it. Rejects only when `signal` aborts. */
export async function askWorker(
  { chat, port, project }: ChatParts,
  shared: Shared,
  question: Question,
  goalId: string,
  { signal, idle }: Omit<Asking, "onUsage">,
): Promise<string> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error("The agent gave no answer in time")), ANSWER_MS);
  try {
    return await askOnce(castOf(chat.record, shared).worker, question, await project.folder.workspace(), {
      signal: AbortSignal.any([signal, late.signal]),
      onUsage: (usage) => port.spend(usage, goalId),
      // A wait that is cut off must still end with the job's slot taken again.
      idle: idle && ((wait) => idle(wait.catch(() => {})).then(() => wait)),
    });
  } catch (err) {
    signal.throwIfAborted();
    shared.log.warn({ err, chat: chat.id, question: question.id }, "The agent gave no answer");
    return "";
  } finally {
    clearTimeout(timer);
  }
}
