import { z } from "zod";
import { sleepUntil } from "../../util/clock.ts";
import { oneLine } from "../../util/text.ts";
import { ForgeError } from "./forge.ts";

/** What GitHub asks for when a limit states no end. */
const USUAL_LIMIT_MS = 60_000;
/** Matches "You have exceeded a secondary rate limit", which may come without any header. */
const LIMIT_WORDS = /rate limit|abuse detection|submitted too quickly/i;
const RIGHTS_FIX =
  " Check that GOALPOST_GIT_TOKEN is valid, and may write this repository's pull requests and read its issues and checks.";
/** The pauses between tries while a host catches up with a push. They add up to about 10 s. */
const CATCH_UP_PAUSES_MS = [200, 300, 500, 1000, 1000, 1000, 2000, 2000, 2000];
/** The HTTP status that means the same as each type of GraphQL error. */
const GRAPHQL_STATUS: Record<string, number> = {
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  NOT_FOUND: 404,
  RATE_LIMITED: 429,
  INTERNAL: 500,
  SERVICE_UNAVAILABLE: 503,
};

const word = z.string().optional().catch(undefined);
const detailSchema = z.union([
  z.object({ message: word, type: word, field: word, code: word }),
  z.string().transform((message) => ({ message, type: undefined, field: undefined, code: undefined })),
]);
const refusalSchema = z.object({ message: word, errors: z.array(detailSchema).catch([]) }).catch({ errors: [] });

export interface Answer {
  status: number;
  headers: Record<string, string | number | undefined>;
  data: unknown;
}

/** The error for an answer that refuses, which from GraphQL has the status 200. */
export function explain(host: string, answer: Answer, withoutToken: (text: string) => string): ForgeError {
  const { headers } = answer;
  const { message, errors } = refusalSchema.parse(answer.data);
  const details = errors.map((each) => each.message ?? [each.field, each.code].join(" "));
  const reason = oneLine(withoutToken([message, ...details].join(" ")), 300) || "no reason given";
  const isGraphql = answer.status === 200;
  // An error without a type is GitHub's own, such as "Something went wrong while executing your query".
  const status = isGraphql ? (GRAPHQL_STATUS[errors[0]?.type ?? "INTERNAL"] ?? 422) : answer.status;
  const said = `${host} ${isGraphql ? "refused" : `answered ${status}`} (${reason}).`;
  const isUsedUp = headers["x-ratelimit-remaining"] === "0";
  const hasLimitSigns = LIMIT_WORDS.test(reason) || "retry-after" in headers || (isUsedUp && status === 403);
  if (status !== 429 && !((isGraphql || [403, 422].includes(status)) && hasLimitSigns))
    return new ForgeError(said + ([401, 403, 404].includes(status) ? RIGHTS_FIX : ""), status);
  const stated = Math.max(
    Date.now() + Number(headers["retry-after"]) * 1000 || 0,
    (isUsedUp && Number(headers["x-ratelimit-reset"]) * 1000) || 0,
  );
  const retryAt = stated > Date.now() ? stated : Date.now() + USUAL_LIMIT_MS;
  const minutes = Math.ceil((retryAt - Date.now()) / 60_000);
  return new ForgeError(`${said} That is its rate limit: try again in ${minutes} min.`, status, retryAt);
}

/** Whether the host refused with one of these statuses. A rate limit is no refusal, though it may have the same status. */
export function isRefusal(error: unknown, ...statuses: number[]): error is ForgeError {
  return error instanceof ForgeError && !error.isTemporary && statuses.includes(error.status ?? 0);
}

/** For `catch`, where the thing may not exist or the token may not see it. */
export function unlessMissing(error: unknown): undefined {
  if (!isRefusal(error, 403, 404, 410)) throw error;
}

/** Repeats `attempt` for about 10 s while it fails only because the host is behind. */
export async function whileCatchingUp<Result>(
  attempt: () => Promise<Result>,
  isBehind: (error: unknown) => boolean,
  signal: AbortSignal,
): Promise<Result> {
  for (const pauseMs of CATCH_UP_PAUSES_MS) {
    try {
      return await attempt();
    } catch (error) {
      if (!isBehind(error)) throw error;
    }
    await sleepUntil(Date.now() + pauseMs, signal);
  }
  return attempt();
}
