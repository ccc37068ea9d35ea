import { setTimeout as sleep } from "node:timers/promises";
import { RESTJSONErrorCodes as Code, DiscordAPIError, RateLimitError, REST, type RESTOptions } from "discord.js";
import type { DiscordSettings } from "../../settings/settings.ts";
import { messageOf } from "../../util/errors.ts";
import { DeliveryError, type DeliveryProblem } from "../adapter.ts";

/** Long enough for discord.js to spread calls under the global limit of 50 a second. */
const LONGEST_HIDDEN_WAIT_MS = 1100;
/** Each interaction token leaves a request queue behind in discord.js until a sweep. */
const SWEEP_MS = 60_000;
const REQUEST_TIMEOUT_MS = 30_000;
/** About two and a half minutes of retries. A message that a catch-up gives up on is lost, and may be a /stop. */
const ATTEMPTS = 12;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;
const GONE: unknown[] = [
  Code.UnknownChannel,
  Code.UnknownGuild,
  Code.MissingAccess,
  Code.MissingPermissions,
  Code.CannotSendMessagesToThisUser,
  Code.CannotSendMessagesToThisUserDueToHavingNoMutualGuilds,
  Code.ThreadLocked,
];

export const CHAT_PREFIX = "discord:";

export function channelOf(chat: string): string {
  return chat.slice(CHAT_PREFIX.length);
}

/** Leaves retrying to the caller, who knows what may be repeated and what has gone stale. */
export function restOptions({ apiRoot }: DiscordSettings): Partial<RESTOptions> {
  return {
    ...(apiRoot && { api: apiRoot }),
    retries: 0,
    timeout: REQUEST_TIMEOUT_MS,
    handlerSweepInterval: SWEEP_MS,
    // The two times are equal when discord.js holds a call back itself, and differ after a 429.
    rejectOnRateLimit: ({ retryAfter, timeToReset }) =>
      retryAfter !== timeToReset || retryAfter > LONGEST_HIDDEN_WAIT_MS,
  };
}

export function createRest(settings: DiscordSettings, timeout = REQUEST_TIMEOUT_MS): REST {
  return new REST({ ...restOptions(settings), timeout }).setToken(settings.token);
}

export function problemOf(error: unknown): DeliveryProblem {
  if (error instanceof DeliveryError) return error.problem;
  if (error instanceof RateLimitError) {
    return { kind: "retry", afterMs: Math.ceil(Math.max(error.retryAfter, error.timeToReset)) };
  }
  if (!(error instanceof DiscordAPIError) || error.status === 408) return { kind: "retry" };
  // A revoked token is no fault of the message, which can go out once the token is replaced.
  if (error.status === 401 && error.code !== Code.InvalidWebhookToken) return { kind: "retry" };
  return { kind: GONE.includes(error.code) ? "gone" : "rejected" };
}

/** Errors from discord.js hold the request and its token, so only their message is passed on. */
export async function delivering<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    const reason = error instanceof RateLimitError ? "rate limited" : messageOf(error);
    throw new DeliveryError(`Discord: ${reason}`, problemOf(error));
  }
}

/** For calls that are safe to repeat. */
export async function retrying<T>(call: () => Promise<unknown>, signal: AbortSignal, attempts = ATTEMPTS): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      return (await call()) as T;
    } catch (error) {
      const problem = problemOf(error);
      if (problem.kind !== "retry" || attempt === attempts) throw error;
      const waitMs = problem.afterMs ?? FIRST_RETRY_MS * 2 ** (attempt - 1);
      await sleep(Math.min(waitMs, LONGEST_RETRY_MS), undefined, { signal });
    }
  }
}
