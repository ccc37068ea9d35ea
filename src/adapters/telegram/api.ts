import { Api, GrammyError, HttpError, type Transformer } from "grammy";
import type { TelegramSettings } from "../../settings/settings.ts";
import { codeOf, messageOf } from "../../util/errors.ts";
import { setRecent } from "../../util/recent.ts";
import { DeliveryError, type DeliveryProblem } from "../adapter.ts";

export const DEFAULT_API_ROOT = "https://api.telegram.org";
export const UPDATE_KINDS = ["message", "callback_query", "my_chat_member"] as const;

const MAX_WAITING_CHATS = 10_000;
/** Matches "Bad Request: CHAT_RESTRICTED", but not a missing right to send files or to pin. */
const CANNOT_WRITE =
  /(chat|thread) not found|TOPIC_(CLOSED|DELETED)|no rights to send a|rights to send text|no write access|CHAT_(WRITE_FORBIDDEN|RESTRICTED|SEND_PLAIN_FORBIDDEN)/i;

/** Aborting `signal` cancels every call of this client. */
export function createApi(settings: TelegramSettings, timeoutMs: number, signal?: AbortSignal): Api {
  const api = new Api(settings.token, {
    apiRoot: settings.apiRoot ?? DEFAULT_API_ROOT,
    timeoutSeconds: timeoutMs / 1000,
  });
  // grammY declares a polyfill's signal type, and takes the native one as well.
  if (signal) api.config.use((call, method, payload) => call(method, payload, signal as Parameters<typeof call>[2]));
  return api;
}

/** After a 429 in a chat, fails that chat's other calls with a local 429 until the wait is over. */
export function oneWaitPerChat(): Transformer {
  const waits = new Map<string, number>();
  return async (call, method, payload, signal) => {
    const chat = "chat_id" in payload ? String(payload.chat_id) : "";
    const seconds = ((waits.get(chat) ?? 0) - Date.now()) / 1000;
    if (seconds > 0) {
      return { ok: false, error_code: 429, description: "Too Many Requests", parameters: { retry_after: seconds } };
    }
    const answer = await call(method, payload, signal);
    const asked = answer.ok ? undefined : answer.parameters?.retry_after;
    if (asked && chat) setRecent(waits, chat, Date.now() + asked * 1000, MAX_WAITING_CHATS);
    return answer;
  };
}

export function chatIdOf(chat: number, topic?: number): string {
  return topic === undefined ? `telegram:${chat}` : `telegram:${chat}:${topic}`;
}

/** The chat of a task that has no topic, and so shares the private chat `chat`. */
export function taskIdOf(chat: number, task: number): string {
  return `telegram:${chat}:task${task}`;
}

export function targetOf(chatId: string): { chat: number; topic?: number; task?: number } {
  const [, chat, part] = chatId.split(":");
  if (part?.startsWith("task")) return { chat: Number(chat), task: Number(part.slice("task".length)) };
  return { chat: Number(chat), topic: part === undefined ? undefined : Number(part) };
}

/** Whether Telegram answered with `status`, and with words that match `description`. */
export function isAnswer(error: unknown, status: number, description: RegExp = /^/): boolean {
  return error instanceof GrammyError && error.error_code === status && description.test(error.description);
}

/** Describes the error. A network error's text holds the URL, and so the token, so only its code is used. */
export function describe(error: unknown): string {
  if (error instanceof GrammyError) return `Telegram answered ${error.error_code}: ${error.description}`;
  if (error instanceof HttpError) return `Telegram could not be reached (${codeOf(error.error) ?? "no valid answer"})`;
  return messageOf(error);
}

export function retryAfterMs(error: unknown): number | undefined {
  const seconds = error instanceof GrammyError ? error.parameters.retry_after : undefined;
  return seconds === undefined ? undefined : Math.ceil(seconds * 1000);
}

export function toDeliveryError(error: unknown): DeliveryError {
  return error instanceof DeliveryError ? error : new DeliveryError(describe(error), problemOf(error));
}

function problemOf(error: unknown): DeliveryProblem {
  if (!(error instanceof GrammyError)) return { kind: "retry" };
  const movedTo = error.parameters.migrate_to_chat_id;
  if (movedTo !== undefined) return { kind: "moved", to: chatIdOf(movedTo) };
  if (isAnswer(error, 403) || isAnswer(error, 400, CANNOT_WRITE)) return { kind: "gone" };
  if (isAnswer(error, 400) || isAnswer(error, 413)) return { kind: "rejected" };
  // This includes a revoked token, so that messages are kept until the operator replaces the token.
  return { kind: "retry", afterMs: retryAfterMs(error) };
}
