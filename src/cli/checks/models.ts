import { APIError } from "openai/error";
import { z } from "zod";
import { JUDGE_INSTRUCTIONS } from "../../goal/prompts.ts";
import { readVerdict, VERDICT_FORMAT } from "../../goal/verdict.ts";
import { exchange } from "../../model/exchange.ts";
import { explain, statusOf } from "../../model/failure.ts";
import { createModel } from "../../model/index.ts";
import {
  type AssistantMessage,
  ModelError,
  type ModelRequest,
  type ModelSettings,
  type ToolCall,
  type ToolDefinition,
} from "../../model/model.ts";
import { describeHiddenWindow, findHiddenWindow, type Send } from "../../model/probes.ts";
import { transcribe } from "../../model/transcribe.ts";
import { wireOf } from "../../model/wires/index.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { type Check, type Finding, NOT_SET, quietLog } from "./check.ts";

const PING = { name: "ping", description: "Tests the connection.", parameters: { type: "object", properties: {} } };
/** The probe reveals a window of up to 8,192 tokens. A machine that is too slow to read it in time proves nothing. */
const [PROBE_TOKENS, PROBE_MS] = [12_000, 30_000];
const LEAST_USABLE_WINDOW = 8000;
const MAX_LISTED_MODELS = 2000;
const listSchema = z.object({
  data: z.array(z.object({ id: z.string(), supported_parameters: z.array(z.string()).nullish() })),
});
/** One second of silence, as 8 kHz WAV. */
const SILENCE = Buffer.concat([
  Buffer.from("52494646a43e000057415645666d74201000000001000100401f0000803e00000200100064617461803e0000", "hex"),
  Buffer.alloc(16_000),
]);
const SAMPLE = `<goal>\nCreate a.txt\n</goal>\n\n<record>\nshell "touch a.txt && ls" → exit 0: "a.txt"\n</record>`;

/** Needs no model's name. Not every server lists its models, so only a refused key or no connection counts. */
export const provider: Check = {
  name: "Provider",
  suspects: "OPENAI_BASE_URL and the network",
  async run({ model }, signal) {
    const detail = `${new URL(model.baseUrl).host} answers.`;
    try {
      const listed = await (await wireOf(model.api)).listModels({ settings: model, quirks: new Set(), signal, fetch });
      return { level: "ok", detail, models: namesIn(listed) };
    } catch (error) {
      const isKeyRefused = refusesKey(error);
      if (!isKeyRefused && error instanceof APIError && error.status) return detail;
      return { level: "failed", detail: explain(error, { ...model, name: "The server" }).message, isKeyRefused };
    }
  },
};

/** The check of the model, which also finds a wrong key: OpenRouter lists its models for any. */
export const modelAndKey: Check = {
  name: "Model",
  suspects: "GOALPOST_MODEL and OPENAI_BASE_URL",
  run: (settings, signal) =>
    model.run(settings, signal).catch(async (error) => {
      if (!(error instanceof ModelError && error.problem.kind === "fatal")) throw error;
      // That error has no status any more, and asking again costs nothing when the answer is a refusal.
      const request = { system: "Say OK.", messages: [{ role: "user" as const, text: "OK?" }], signal };
      const outcome = await exchange(settings.model, { ...request, async onUsage() {} }, new Set());
      return { level: "failed", detail: error.message, isKeyRefused: "error" in outcome && refusesKey(outcome.error) };
    }),
};

/** Gemini answers a wrong key with 400. */
function refusesKey(error: unknown): boolean {
  return error instanceof APIError && (statusOf(error) === 401 || /api.key/i.test(error.message));
}

/** Leaves out those that are said not to call tools, and names that could not be shown or saved as they are. */
function namesIn(listed: unknown): string[] {
  const names = (listSchema.safeParse(listed).data?.data ?? [])
    .filter(({ id, supported_parameters: takes }) => /^[!-~]{1,200}$/.test(id) && (!takes || takes.includes("tools")))
    .map(({ id }) => id);
  return [...new Set(names)].slice(0, MAX_LISTED_MODELS).sort();
}

export const model: Check = {
  name: "Model",
  suspects: "GOALPOST_MODEL and OPENAI_BASE_URL",
  run: async ({ model, contextWindow }, signal) =>
    model.name ? tryModel(model, "GOALPOST_MODEL", contextWindow, signal) : NOT_SET,
};

export const otherModels: Check = {
  name: "Others",
  suspects: "GOALPOST_MODELS",
  async run({ otherModels, contextWindow }, signal) {
    const found = await Promise.all(
      otherModels.map((each) => tryModel(each, "GOALPOST_MODELS", contextWindow, signal)),
    );
    return found.find(({ level }) => level !== "ok") ?? (found.map(({ detail }) => detail).join(" ") || NOT_SET);
  },
};

export const voice: Check = {
  name: "Voice",
  suspects: "GOALPOST_TRANSCRIPTION_MODEL and GOALPOST_TRANSCRIPTION_BASE_URL",
  async run({ transcription }, signal) {
    if (!transcription) return { level: "unset", detail: "Off." };
    const fix = `Set ${this.suspects} to a provider that transcribes, or the first to off.`;
    return transcribe(transcription, { name: "silence.wav", bytes: SILENCE }, signal).then(
      () => `${transcription.name} took a recording.`,
      (error) => ({ level: "warning", detail: `Voice notes will fail. ${messageOf(error)} ${fix}` }),
    );
  },
};

export const fallback: Check = {
  name: "Fallback",
  suspects: "GOALPOST_FALLBACK_MODEL and GOALPOST_FALLBACK_BASE_URL",
  run: async ({ fallbackModel, contextWindow }, signal) =>
    fallbackModel ? tryModel(fallbackModel, "GOALPOST_FALLBACK_MODEL", contextWindow, signal) : NOT_SET,
};

export const judge: Check = {
  name: "Judge",
  suspects: "GOALPOST_JUDGE_MODEL and its provider's address",
  async run({ judge, judgeAgent }, signal) {
    if (judgeAgent !== "builtin") return `The installed ${judgeAgent}.`;
    if (!judge) return { level: "unset", detail: "Off, so the agent's claim and passing gates complete a goal." };
    const { text } = await ask(judge, SAMPLE, { system: JUDGE_INSTRUCTIONS, answerSchema: VERDICT_FORMAT, signal });
    if (readVerdict(text)) return `${judge.name} gave a readable verdict.`;
    throw new Refusal(`${judge.name} gave no readable verdict. Set GOALPOST_JUDGE_MODEL to a model that writes JSON.`);
  },
};

async function tryModel(
  settings: ModelSettings,
  setting: string,
  configuredWindow: number,
  signal: AbortSignal,
): Promise<Finding> {
  const { calls, notices } = await offerTools(settings, [], signal);
  if (!calls.some(({ name }) => name === PING.name))
    throw new Refusal(`${settings.name} did not call the tool. Set ${setting} to a model that can call tools.`);
  // Hosted providers refuse what is too long, so only a server of the user's own is worth the tokens.
  const isOwn = settings.baseUrl.startsWith("http:") || !settings.apiKey;
  const probe: Send = (request) =>
    exchange({ ...settings, idleTimeoutMs: PROBE_MS }, { ...request, signal, async onUsage() {} }, new Set());
  const window = isOwn && (await findHiddenWindow(probe, PROBE_TOKENS));
  if (window && window < configuredWindow)
    return {
      level: window < LEAST_USABLE_WINDOW ? "failed" : "warning",
      detail: describeHiddenWindow(settings.name, window),
    };
  return {
    level: notices.length > 0 ? "warning" : "ok",
    detail: [`${settings.name} called a tool.`, ...notices].join("\n"),
  };
}

/** Asks for a call of the test tool, with `tools` on offer beside it. */
export async function offerTools(
  settings: ModelSettings,
  tools: readonly ToolDefinition[],
  signal: AbortSignal,
): Promise<{ calls: ToolCall[]; notices: string[] }> {
  const notices: string[] = [];
  const onNotice = (text: string): void => void notices.push(text);
  const request = { system: "You are testing a connection.", tools: [PING, ...tools], signal, onNotice };
  const { calls } = await ask(settings, "Call the ping tool now.", request);
  return { calls, notices };
}

function ask(
  settings: ModelSettings,
  text: string,
  request: Pick<ModelRequest, "system" | "tools" | "answerSchema" | "signal" | "onNotice">,
): Promise<AssistantMessage> {
  const messages = [{ role: "user" as const, text }];
  return createModel(settings, { log: quietLog }).complete({ ...request, messages, attempts: 2, async onUsage() {} });
}
