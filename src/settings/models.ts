import type { ModelSettings } from "../model/model.ts";
import type { Settings } from "./settings.ts";
import type { SettingName, Values } from "./table.ts";

export const OPENAI_BASE_URL = "https://api.openai.com/v1";
export const ANTHROPIC_BASE_URL = "https://api.anthropic.com/v1";

type Models = Pick<Settings, "model" | "otherModels" | "judge" | "fallbackModel" | "transcription">;

/** Reports a problem, with `advice`, if the setting is not set. */
export type Need = (name: SettingName, advice: string) => void;

export function modelsOf(
  values: Values,
  need: Need,
  { agents, judgeAgent }: Pick<Settings, "agents" | "judgeAgent">,
  anthropicGateway?: string,
): Models {
  const name = values.GOALPOST_MODEL ?? "";
  const baseUrl =
    values.OPENAI_BASE_URL ??
    (name.startsWith("claude-") && values.ANTHROPIC_API_KEY ? ANTHROPIC_BASE_URL : OPENAI_BASE_URL);
  const anthropicKey = (address: string): string | undefined =>
    isAnthropic(address) ? values.ANTHROPIC_API_KEY : undefined;
  // When OPENAI_BASE_URL is set, OPENAI_API_KEY is meant for that address, and so comes first.
  const apiKey = values.OPENAI_BASE_URL
    ? (values.OPENAI_API_KEY ?? anthropicKey(baseUrl))
    : (anthropicKey(baseUrl) ?? values.OPENAI_API_KEY);
  const api = values.GOALPOST_MODEL_API ?? "auto";
  /** Like a key, a header goes only to the server that it is meant for. */
  const headersFor = (address: string): ModelSettings["headers"] => {
    const isMain = address === baseUrl;
    const takesAnthropics = isAnthropic(address) || (isMain && api === "messages");
    // Claude Code reads the same variable, and sends it to ANTHROPIC_BASE_URL where that is set.
    const isOthers = anthropicGateway && URL.parse(anthropicGateway)?.origin !== new URL(address).origin;
    const workspace = values.ANTHROPIC_WORKSPACE_ID;
    const headers = {
      ...(isMain && (values.OPENAI_BASE_URL || !isAnthropic(address)) && values.OPENAI_CUSTOM_HEADERS),
      ...(takesAnthropics && !isOthers && values.ANTHROPIC_CUSTOM_HEADERS),
      ...(takesAnthropics && workspace && { "anthropic-workspace-id": workspace }),
    };
    return Object.keys(headers).length > 0 ? headers : undefined;
  };
  const model: ModelSettings = {
    name,
    baseUrl,
    apiKey,
    headers: headersFor(baseUrl),
    ...(api === "auto" ? usualApi(baseUrl) : { api }),
    reasoningEffort: values.GOALPOST_REASONING_EFFORT,
    maxOutputTokens: values.GOALPOST_MAX_OUTPUT_TOKENS,
    prices: values.GOALPOST_PRICES,
    idleTimeoutMs: Math.round((values.GOALPOST_STREAM_IDLE_SECONDS ?? 180) * 1000),
    retryDelayMs: values.GOALPOST_RETRY_DELAY_MS ?? 1000,
    settingNames: apiKey === values.OPENAI_API_KEY ? {} : { apiKey: "ANTHROPIC_API_KEY" },
  };
  const judgesHere = judgeAgent === "builtin" && values.GOALPOST_JUDGE_MODEL?.toLowerCase() !== "off";
  if (agents.includes("builtin") || (judgesHere && !values.GOALPOST_JUDGE_MODEL))
    need("GOALPOST_MODEL", "Set it to the name of a model that can call tools.");
  const isUsed =
    agents.includes("builtin") || (judgesHere && !values.GOALPOST_JUDGE_BASE_URL && !values.GOALPOST_JUDGE_API_KEY);
  if (isUsed && isOpenAi(baseUrl))
    need("OPENAI_API_KEY", "Set it, or point OPENAI_BASE_URL at a server that needs no key.");

  const secondModel = (role: "JUDGE" | "FALLBACK" | "TRANSCRIPTION", name: string): ModelSettings => {
    const ownUrl = values[`GOALPOST_${role}_BASE_URL`] ?? baseUrl;
    const apiKey = values[`GOALPOST_${role}_API_KEY`];
    const prices = role === "TRANSCRIPTION" ? undefined : values[`GOALPOST_${role}_PRICES`];
    // An error names the setting that a value really came from, or the setting that would fix the error.
    const settingNames = {
      ...model.settingNames,
      ...(name !== model.name || ownUrl !== baseUrl ? { name: `GOALPOST_${role}_MODEL` } : {}),
      ...(ownUrl !== baseUrl || role === "TRANSCRIPTION" ? { baseUrl: `GOALPOST_${role}_BASE_URL` } : {}),
      ...(ownUrl !== baseUrl || apiKey ? { apiKey: `GOALPOST_${role}_API_KEY` } : {}),
    };
    if (ownUrl === baseUrl) {
      const inherited = name === model.name ? model.prices : undefined;
      return { ...model, name, apiKey: apiKey ?? model.apiKey, prices: prices ?? inherited, settingNames };
    }
    // The main key never goes to another address.
    if (isOpenAi(ownUrl)) need(`GOALPOST_${role}_API_KEY`, `Set it, since GOALPOST_${role}_BASE_URL is OpenAI.`);
    return {
      ...model,
      name,
      baseUrl: ownUrl,
      apiKey: apiKey ?? anthropicKey(ownUrl),
      headers: headersFor(ownUrl),
      ...usualApi(ownUrl),
      prices,
      settingNames,
    };
  };

  if (values.GOALPOST_FALLBACK_BASE_URL || values.GOALPOST_FALLBACK_API_KEY || values.GOALPOST_FALLBACK_PRICES) {
    need("GOALPOST_FALLBACK_MODEL", "Set it, or remove the other GOALPOST_FALLBACK_ settings.");
  }
  const unlessOff = (role: Parameters<typeof secondModel>[0], usual: string): ModelSettings | undefined => {
    const name = values[`GOALPOST_${role}_MODEL`] ?? usual;
    return name.toLowerCase() === "off" ? undefined : secondModel(role, name);
  };
  const [judge, fallbackModel] = [judgesHere ? unlessOff("JUDGE", name) : undefined, unlessOff("FALLBACK", "off")];
  // A listed model that has a role already keeps that role's address, key and prices.
  const otherModels = (values.GOALPOST_MODELS ?? [])
    .filter((each) => each !== name)
    .map(
      (each) =>
        [fallbackModel, judge].find((known) => known?.name === each) ?? {
          ...model,
          name: each,
          prices: undefined,
          settingNames: { ...model.settingNames, name: "GOALPOST_MODELS" },
        },
    );
  const canTranscribe =
    values.GOALPOST_TRANSCRIPTION_BASE_URL ||
    values.GOALPOST_TRANSCRIPTION_API_KEY ||
    !(isAnthropic(baseUrl) || (isOpenAi(baseUrl) && !apiKey));
  return {
    model,
    otherModels,
    judge,
    fallbackModel,
    transcription: unlessOff("TRANSCRIPTION", canTranscribe ? "gpt-transcribe" : "off"),
  };
}

function isOpenAi(baseUrl: string): boolean {
  return /(^|\.)api\.openai\.com$/.test(new URL(baseUrl).hostname);
}

function isAnthropic(baseUrl: string): boolean {
  return new URL(baseUrl).hostname === "api.anthropic.com";
}

/** Azure serves the Responses API under `/openai/v1`. */
function usualApi(baseUrl: string): Pick<ModelSettings, "api" | "isApiGuessed"> {
  const isAzure = /\.azure[\w-]*\.\w+\/openai\/v1$/.test(baseUrl);
  return {
    api: isAnthropic(baseUrl) ? "messages" : isOpenAi(baseUrl) || isAzure ? "responses" : "chat",
    isApiGuessed: true,
  };
}
