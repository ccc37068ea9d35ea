import { APIError } from "openai/error";
import { detailsOf, statusOf } from "./failure.ts";
import { imagesIn, type ModelRequest, type ModelSettings } from "./model.ts";

/** Matches `"thinking.type.disabled" is not supported` or `Reasoning is mandatory for this endpoint`. */
const EFFORT =
  /effort|adaptive|thinking[._ ]?(type|budget|level)|(support|only works in|disabl\w+|turn off) (thinking|reasoning)\b(?![._])|(thinking|reasoning) [^.]{0,40}(mandatory|disabled|turned off|not supported)|"param":"reasoning/i;
/** Every model that has an effort takes `low` and `high`, but only some take what lies beyond them. */
const NEAREST_EFFORT: Record<string, string> = { none: "low", minimal: "low", xhigh: "high", max: "high" };

/** For each quirk, a pattern for the refusal that calls for it. Earlier entries are tried first. */
const REFUSALS = {
  needsReasoning: /reasoning_content.*(passed back|missing)|missing.*reasoning_content/i,
  needsSignature: /thought.signature/i,
  noEmptyParameters: /should be non-empty for OBJECT type/i,
  needsResponses: /tools with reasoning_effort|(only supported in|use) \/?v1\/responses/i,
  noResponses: /^40[45]|(operation|responses api).*(unsupported|not supported)/i,
  needsEffortNone: /tools with reasoning_effort/i,
  noExtremeEffort: EFFORT,
  noEffort: EFFORT,
  noMaxTokens: /max_tokens.*(unsupported|not supported)|unsupported.*max_tokens/i,
  noOutputCap:
    /max_?(completion|output)?_?tokens.{0,60}(\d >|too (large|high)|at most|less than|<=|range|exceed|not supported)|(unsupported|range of).{0,30}max_\w*tokens/i,
  noLongOutput: /max_tokens: \d+ >/,
  noLongCache: /\bttl\b|cache_control/i,
  noCacheHints: /cache_control|session_id|prompt_cache_key/i,
  needsShortIds: /call.?id.*(length|must be a-z)/i,
  noTextWithCalls: /content.{1,20}tool.calls.{0,20}both|both.{0,20}content.{1,20}tool.calls/i,
  needsAlternation: /roles must alternate|unexpected role 'user' after role 'tool'/i,
  // The lookahead skips OpenAI's temporary server errors, which ask to "include the request ID".
  noInclude: /\binclude\b(?! the )|encrypted content is not supported/i,
  noOpaque: /reasoning_(content|details)|extra_content|encrypted.content|signature. in .thinking/i,
  noStreamOptions: /stream_options|include_usage/i,
  noToolChoice: /tool.choice/i,
  noImages: /image|vision|multi.?modal/i,
  noSchema: /response.format|json.schema|text\.format|structured output/i,
  noJsonMode: /response.format|json.(object|mode)|text\.format/i,
};
export type Quirk = keyof typeof REFUSALS;

/** Notices for the quirks that make the model work less well. */
const NOTICES: Partial<Record<Quirk, string>> = {
  needsEffortNone:
    "takes tools here only with its reasoning off. With a provider that has the Responses API it can use both.",
  noExtremeEffort: "refuses this GOALPOST_REASONING_EFFORT, so it runs with the nearer of low and high.",
  noOutputCap: "refuses this GOALPOST_MAX_OUTPUT_TOKENS, so it runs without that setting.",
  noEffort: "refuses GOALPOST_REASONING_EFFORT, so it runs with its own default.",
};

export function noticesOf(quirks: ReadonlySet<Quirk>): string[] {
  const inForce = [...quirks].filter((quirk) => quirk !== "noExtremeEffort" || !quirks.has("noEffort"));
  return inForce.flatMap((quirk) => NOTICES[quirk] ?? []);
}

/** The settings that a request is sent with. */
export function adapted(settings: ModelSettings, quirks: ReadonlySet<Quirk>): ModelSettings {
  const { reasoningEffort: effort } = settings;
  const nearest = effort && quirks.has("noExtremeEffort") ? NEAREST_EFFORT[effort] : effort;
  return {
    ...settings,
    api: quirks.has("noResponses") ? "chat" : quirks.has("needsResponses") ? "responses" : settings.api,
    reasoningEffort: quirks.has("noEffort") ? undefined : nearest,
    maxOutputTokens: quirks.has("noOutputCap") ? undefined : settings.maxOutputTokens,
  };
}

/** The next quirk to try after a refusal, or undefined if no quirk applies. */
export function nextQuirk(
  error: unknown,
  request: ModelRequest,
  { api, isApiGuessed = false, reasoningEffort, maxOutputTokens }: ModelSettings,
  tried: ReadonlySet<Quirk>,
): Quirk | undefined {
  if (!(error instanceof APIError)) return undefined;
  // An error inside a stream may have no status.
  const status = statusOf(error) ?? 500;
  if (![400, 404, 405, 413, 415, 422, 500, 501].includes(status)) return undefined;
  // Many servers refuse images and answer schemas without saying why.
  const suspects: Partial<Record<Quirk, boolean>> = {
    noImages: imagesIn(request.messages).length > 0,
    noSchema: request.answerSchema !== undefined,
    noJsonMode: request.answerSchema !== undefined,
  };
  const applies: Partial<Record<Quirk, boolean>> = {
    ...suspects,
    needsResponses: isApiGuessed && api === "chat",
    noResponses: isApiGuessed && api === "responses",
    noExtremeEffort: reasoningEffort !== undefined && reasoningEffort in NEAREST_EFFORT,
    noEffort: reasoningEffort !== undefined,
    noOutputCap: maxOutputTokens !== undefined,
    noLongCache: request.cachesForHour === true,
    noTextWithCalls: request.messages.some((each) => each.role === "assistant" && each.text && each.calls.length > 0),
  };
  // Servers that check a request against a schema answer 422, in words of their own.
  if (status === 422) suspects.noTextWithCalls = applies.noTextWithCalls;
  const open = (Object.keys(REFUSALS) as Quirk[]).filter((quirk) => !tried.has(quirk) && applies[quirk] !== false);
  const details = detailsOf(error);
  const guess = status === 400 || status === 422 ? open.find((quirk) => suspects[quirk]) : undefined;
  const lastGuess = status === 400 || status === 422 ? open.find((quirk) => quirk === "noExtremeEffort") : undefined;
  return open.find((quirk) => REFUSALS[quirk].test(details)) ?? guess ?? lastGuess;
}
