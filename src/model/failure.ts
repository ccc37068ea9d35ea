import { APIError } from "openai/error";
import { messageOf } from "../util/errors.ts";
import { createMask } from "../util/secrets.ts";
import { oneLine } from "../util/text.ts";
import { AFTER_REFUSAL } from "./ending.ts";
import { ModelError, type ModelProblem, type ModelSettings } from "./model.ts";
import { statedWaitMs } from "./reset-time.ts";

const LONGEST_MESSAGE = 400;
const LONGEST_DETAILS = 10_000;
const MAIN_SETTINGS = { name: "GOALPOST_MODEL", baseUrl: "OPENAI_BASE_URL", apiKey: "OPENAI_API_KEY" };

/** Matches `Insufficient Balance` or `credit balance is too low`, but not a rate limit's link to a billing page. */
const NO_BALANCE =
  /(insufficient|not enough|out of|more|\bno)[ _](\w+ )?(balance|credit|funds)|(balance|credits?)[ _](\w+ ){0,3}(low|insufficient|exhausted|depleted|empty)|spend_limit|recharge|arrear|余额|欠费/i;
/** Matches `weekly usage limit`: a subscription's allowance for some hours, a week or a month. */
const ALLOWANCE =
  /(usage|hour|daily|weekly|monthly|plan)[ _](\w+ )?(limit|quota)|allowance|quota (\w+ ){0,2}(exhausted|used up)|limit exhausted|使用上限/i;
/** Matches `prompt is too long`. */
const OVERFLOW =
  /context_length_exceeded|exceed_context_size|maximum (context|prompt) length|exceeds? (the )?(\w+ )?context|prompt is too long|request too large|than the context length|no user query found/i;
/** `MAY_BE_OVERFLOW` matches `input is too long`: a `SIZE` word near an `EXCESS` word, but not the output's cap. */
const SIZE = "(?:context|prompt|input|(?<!max_|completion_|output_)token|conversation)";
const EXCESS = "(?:exceed|too (?:long|large|many)|(?:long|larg|great)er than|overflow)";
const MAY_BE_OVERFLOW = new RegExp(
  `${SIZE}[^"]{0,60}${EXCESS}|${EXCESS}[^".]{0,40}${SIZE}|range of input length|context length (?:of|is) only`,
  "i",
);
/** Matches `maximum context length is 128000`. */
const WINDOW =
  /(?:maximum \w+ length (?:is|of) |tokens allowed \(?|"n_ctx":|limit(?: of|:) |(?:tokens|\d) > |should be \[\d+, |(?:of|is) only |n_ctx: )(\d[\d,]{2,})/i;
/** Matches `tool_use_failed`: the model wrote a tool call or JSON that the server could not parse. */
const BAD_SAMPLE =
  /tool_use_failed|failed_generation|(output_parse|json_validate)_failed|malformed.function.call|(error parsing|failed to parse) tool call/i;
/** Matches `content_filter`. */
const FILTER =
  /content.?(filter|polic|management|exists risk)|inappropriate|(?<!case.)sensitive|moderat|flagged|safety|data_inspection|invalid_prompt|usage polic|敏感/i;

export function statusOf(error: APIError): number | undefined {
  // Inside HTTP 200, OpenRouter gives the status as the code.
  const code = Number(error.code);
  return error.status ?? (code >= 400 && code < 600 ? code : undefined);
}

/** Whether the server rejected the request's content: a 400 or 422 that is not about a usage limit. */
export function isRefusal(error: unknown): error is APIError {
  return error instanceof APIError && [400, 422].includes(statusOf(error) ?? 0) && !limitReached(error);
}

export function isTooManyBytes(error: unknown): boolean {
  return error instanceof APIError && statusOf(error) === 413;
}

/** Everything the provider said, for matching: its message, codes and any upstream error. */
export function detailsOf(error: APIError): string {
  return `${error.message} ${JSON.stringify(error.error) ?? ""}`.slice(0, LONGEST_DETAILS);
}

/** Returns a `ModelError` with the provider's message, the setting to check, and whether a retry can help. */
export function explain(error: unknown, settings: ModelSettings): ModelError {
  const mask = createMask([settings.apiKey ?? "", ...Object.values(settings.headers ?? {})]);
  const said = oneLine(mask(rootMessage(error)), LONGEST_MESSAGE).replace(/\.$/, "");
  const problem: ModelProblem =
    error instanceof APIError
      ? problemOf(error)
      : error instanceof ModelError
        ? error.problem
        : { kind: "unavailable" };
  const advice =
    error instanceof APIError ? adviceFor(error, settings) : problem.kind === "filtered" ? ` ${AFTER_REFUSAL}` : "";
  return new ModelError(`${settings.name} at ${new URL(settings.baseUrl).host}: ${said}.${advice}`, problem);
}

export function problemOf(error: APIError): ModelProblem {
  const status = statusOf(error);
  const details = detailsOf(error);
  const retryAfterMs = statedWaitMs(error, details);
  const limit = limitReached(error);
  const waited: ModelProblem = {
    kind: "unavailable",
    retryAfterMs,
    isRateLimit: status === 429 || limit !== undefined,
    ...(limit && { isUsedUp: true }),
  };
  if (limit && retryAfterMs !== undefined && status !== 402) return waited;
  if (limit && (limit !== "allowance" || status !== 429 || /usage_limit_exceeded/.test(details)))
    return { kind: "fatal", isUsedUp: true };
  // An outage can speak of too many requests or an exceeded deadline, so loose wording counts only in a refusal.
  const isRefused = status === 400 || status === 422;
  if (status === 413 || OVERFLOW.test(details) || (isRefused && MAY_BE_OVERFLOW.test(details))) {
    const window = WINDOW.exec(details)?.[1];
    return { kind: "overflow", window: window ? Number(window.replaceAll(",", "")) : undefined };
  }
  if (BAD_SAMPLE.test(details)) return { kind: "unavailable" };
  if ((isRefused || !status || status === 403 || status === 451) && FILTER.test(details)) return { kind: "filtered" };
  const isTemporary = status
    ? status >= 500 || [408, 409, 429].includes(status)
    : !/invalid_(request|api_key|image)|model_not_found/.test(details);
  return isTemporary ? waited : { kind: "fatal" };
}

/** `quota` is ambiguous: OpenAI gives that code for an empty balance, and Alibaba for a temporary throttle. */
export function limitReached(error: unknown): "quota" | "balance" | "allowance" | undefined {
  if (!(error instanceof APIError)) return undefined;
  const details = detailsOf(error);
  if (details.includes("insufficient_quota")) return "quota";
  if (statusOf(error) === 402 || NO_BALANCE.test(details)) return "balance";
  return ALLOWANCE.test(details) ? "allowance" : undefined;
}

function adviceFor(error: APIError, settings: ModelSettings): string {
  const names = { ...MAIN_SETTINGS, ...settings.settingNames };
  const [status, limit] = [statusOf(error), limitReached(error)];
  if (limit === "allowance") return " The plan's allowance is used up.";
  const cap = limit && error.message.includes("max_tokens") ? ", or set GOALPOST_MAX_OUTPUT_TOKENS" : "";
  if (limit) return ` Check the account's balance and spending limits${cap}.`;
  if (problemOf(error).kind === "filtered")
    return " A content filter objects. Start a fresh conversation (in a chat, with /new).";
  if (/anthropic-workspace-id/i.test(error.message) || (status === 404 && /workspace/i.test(error.message)))
    return " Set ANTHROPIC_WORKSPACE_ID to the id of a workspace that the key may use (Claude Console: Settings, Workspaces).";
  if (status === 401 || status === 403 || /api.key/i.test(error.message)) return ` Check ${names.apiKey}.`;
  if (status === 404) return ` Check ${names.name} and ${names.baseUrl}.`;
  return error.cause ? ` Check ${names.baseUrl} and the network.` : "";
}

/** A network error hides its reason, such as ECONNREFUSED, under layers of "fetch failed". */
function rootMessage(error: unknown): string {
  return (error instanceof Error && error.cause ? rootMessage(error.cause) : "") || messageOf(error);
}

/** Gemini wraps its error in an array, which the SDK would drop. */
export function errorIn(body: unknown): object | undefined {
  const first: unknown = Array.isArray(body) ? body[0] : body;
  if (typeof first !== "object" || first === null || !("error" in first) || !first.error) return undefined;
  return typeof first.error === "object" ? first.error : { ...first, message: String(first.error) };
}

/** An error that arrived inside HTTP 200. */
export function streamError(error: object): APIError {
  return new APIError(undefined, error, undefined, undefined);
}
