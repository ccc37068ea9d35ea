import type { OpenAI } from "openai";
import { z } from "zod";
import { cachesOnRequest } from "../cache-lifetime.ts";
import { endingOf } from "../ending.ts";
import { streamError } from "../failure.ts";
import { conversationKey, isJsonObject } from "../history.ts";
import type { AssistantMessage, ModelRequest, ModelSettings, ToolCall } from "../model.ts";
import type { Quirk } from "../quirks.ts";
import { cacheControl, dataUrl, endWith, type Reply, type Wire } from "../wire.ts";
import { Client, listModels } from "./client.ts";

/** For calls that another model wrote. See https://ai.google.dev/gemini-api/docs/thought-signatures. */
const NO_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };

const text = z.string().nullish();
const amount = z.number().nullish();
const detailSchema = z.looseObject({ type: text, index: amount, text, summary: text });
const callSchema = z.object({
  index: amount,
  id: text,
  function: z.object({ name: text, arguments: z.unknown().optional() }).nullish(),
  extra_content: z.unknown().optional(),
});
const deltaSchema = z.object({
  // Mistral's reasoning models send a list of parts, of which only the visible ones have `text`.
  content: z.union([text, z.array(z.object({ text })).transform((parts) => parts.map((part) => part.text).join(""))]),
  refusal: text,
  reasoning: text,
  reasoning_content: text,
  reasoning_details: z.array(detailSchema).nullish(),
  tool_calls: z.array(callSchema).nullish(),
});
const usageSchema = z.object({
  prompt_tokens: amount,
  completion_tokens: amount,
  total_tokens: amount,
  prompt_tokens_details: z.object({ cached_tokens: amount, cache_write_tokens: amount }).nullish(),
  prompt_cache_hit_tokens: amount,
  cost: amount.catch(undefined),
  is_byok: z.boolean().nullish(),
  cost_details: z.object({ upstream_inference_cost: amount }).nullish().catch(undefined),
});
const choiceSchema = z.object({
  delta: deltaSchema.nullish(),
  message: deltaSchema.nullish(),
  finish_reason: text,
  native_finish_reason: text,
  error: z.looseObject({}).nullish(),
});
const chunkSchema = z.object({ choices: z.array(choiceSchema).nullish(), usage: usageSchema.nullish() });

const opaqueSchema = z.object({
  reasoning_content: z.string().optional(),
  reasoning_details: z.array(detailSchema).optional(),
  /** Each call's `extra_content`, by its position. */
  extras: z.record(z.string(), z.unknown()).optional(),
});
type Opaque = z.infer<typeof opaqueSchema>;

export const chat: Wire = {
  listModels,

  send(request, line) {
    const { settings, quirks, signal } = line;
    const effort = request.tools && quirks.has("needsEffortNone") ? "none" : settings.reasoningEffort;
    const body: OpenAI.ChatCompletionCreateParamsStreaming = {
      model: settings.name,
      stream: true,
      stream_options: quirks.has("noStreamOptions") ? undefined : { include_usage: true },
      reasoning_effort: effort as OpenAI.ReasoningEffort,
      // Several servers know only the older `max_tokens`, and silently ignore `max_completion_tokens`.
      [quirks.has("noMaxTokens") ? "max_completion_tokens" : "max_tokens"]: settings.maxOutputTokens,
      ...(!quirks.has("noCacheHints") && cacheHints(settings, request)),
      tools: request.tools?.map(({ name, description, parameters }) => ({
        type: "function",
        function: { name, description, parameters: isRefused(parameters, quirks) ? undefined : parameters },
      })),
      tool_choice: request.forbidCalls ? "none" : undefined,
      response_format:
        request.answerSchema &&
        (quirks.has("noSchema")
          ? { type: "json_object" }
          : { type: "json_schema", json_schema: { ...request.answerSchema, strict: true } }),
      messages: writeMessages(request, quirks),
    };
    return new Client(line).chat.completions.create(body, { signal }).withResponse();
  },

  reader(reply) {
    const opaque: Opaque = {};
    const byIndex = new Map<number, ToolCall>();
    return (event) => {
      const { choices, usage } = chunkSchema.parse(event);
      if (usage) reply.usage = readUsage(usage);
      const choice = choices?.[0];
      if (choice?.error) throw streamError(choice.error);
      const delta = choice?.delta ?? choice?.message;
      reply.addText(delta?.content ?? "");
      if (delta?.refusal) reply.refusal = (reply.refusal ?? "") + delta.refusal;
      reply.hiddenOutput += (delta?.reasoning_content ?? delta?.reasoning ?? "") + (delta?.refusal ?? "");
      if (typeof delta?.reasoning_content === "string") {
        opaque.reasoning_content = (opaque.reasoning_content ?? "") + delta.reasoning_content;
      }
      for (const detail of delta?.reasoning_details ?? []) addDetail(opaque, detail);
      for (const part of delta?.tool_calls ?? []) {
        reply.hiddenOutput += part.function?.arguments ?? "";
        const position = addCallPart(reply.calls, byIndex, part);
        if (part.extra_content) opaque.extras = { ...opaque.extras, [position]: part.extra_content };
      }
      if (Object.keys(opaque).length > 0) reply.opaque = opaque;
      // A router has fewer reasons than its providers: `length` may be a full window, and `stop` anything at all.
      const { finish_reason: reason, native_finish_reason: native } = choice ?? {};
      if (reason) endWith(reply, native && endingOf(native) !== "complete" && reason !== "error" ? native : reason);
    };
  },
};

/** Claude is cached only on request, and a router keeps a conversation with one provider only given a session id. */
function cacheHints({ name, baseUrl }: ModelSettings, request: ModelRequest): object {
  const isRouted = new URL(baseUrl).hostname === "openrouter.ai" || name.includes("anthropic/");
  return {
    cache_control: cachesOnRequest({ api: "chat", name }) ? cacheControl(request) : undefined,
    session_id: isRouted ? conversationKey(request) : undefined,
  };
}

/** Some Gemini models take a tool without arguments only if it has no schema at all. */
function isRefused({ properties }: Record<string, unknown>, quirks: ReadonlySet<Quirk>): boolean {
  return quirks.has("noEmptyParameters") && Object.keys(properties ?? {}).length === 0;
}

function writeMessages(request: ModelRequest, quirks: ReadonlySet<Quirk>): OpenAI.ChatCompletionMessageParam[] {
  const written: OpenAI.ChatCompletionMessageParam[] = [{ role: "system", content: request.system }];
  const addUser = (content: OpenAI.ChatCompletionUserMessageParam["content"]): void => {
    const previous = written.at(-1)?.role;
    // The chat templates of Mistral and Gemma take a user's message only after the assistant's.
    if (quirks.has("needsAlternation") && (previous === "user" || previous === "tool")) {
      written.push({ role: "assistant", content: "Noted." });
    }
    written.push({ role: "user", content });
  };
  let images: OpenAI.ChatCompletionContentPart[] = [];
  for (const [index, message] of request.messages.entries()) {
    if (message.role === "user") addUser(message.text);
    else if (message.role === "assistant") written.push(writeAssistant(message, quirks));
    else {
      written.push({ role: "tool", tool_call_id: message.callId, content: message.text });
      for (const image of message.images ?? []) images.push({ type: "image_url", image_url: { url: dataUrl(image) } });
    }
    // A tool message holds only text, and no other message may come between the results of one batch.
    if (images.length > 0 && request.messages[index + 1]?.role !== "tool") {
      addUser([{ type: "text", text: "Images from the tool results above:" }, ...images]);
      images = [];
    }
  }
  return written;
}

function writeAssistant(message: AssistantMessage, quirks: ReadonlySet<Quirk>): OpenAI.ChatCompletionMessageParam {
  const { extras, ...reasoning } = (message.opaque && opaqueSchema.safeParse(message.opaque.data).data) ?? {};
  const calls = message.calls.map(({ id, ...call }, position) => ({
    id,
    type: "function" as const,
    function: call,
    extra_content: extras?.[position] ?? (position === 0 && quirks.has("needsSignature") ? NO_SIGNATURE : undefined),
  }));
  return {
    role: "assistant",
    content: (calls.length > 0 && quirks.has("noTextWithCalls") ? "" : message.text) || null,
    ...(quirks.has("needsReasoning") && { reasoning_content: "" }),
    ...reasoning,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

/** Returns the position of the call that the part belongs to. */
function addCallPart(calls: ToolCall[], byIndex: Map<number, ToolCall>, part: z.infer<typeof callSchema>): number {
  const name = part.function?.name ?? "";
  const given = part.function?.arguments ?? "";
  let call =
    typeof part.index === "number" ? byIndex.get(part.index) : calls.findLast(({ id }) => !part.id || id === part.id);
  if (!call || (name && startsAnother(call, part))) {
    call = { id: "", name: "", arguments: "" };
    calls.push(call);
    if (typeof part.index === "number") byIndex.set(part.index, call);
  }
  call.id ||= part.id ?? "";
  call.name ||= name;
  call.arguments += typeof given === "string" ? given : JSON.stringify(given);
  return calls.indexOf(call);
}

/** Some servers give every call one index or id, and others repeat the name in every part of a call. */
function startsAnother(call: ToolCall, part: z.infer<typeof callSchema>): boolean {
  if (!call.name) return false;
  if (part.function?.name !== call.name || (part.id && part.id !== call.id)) return true;
  return (part.index == null || Boolean(part.function.arguments)) && isJsonObject(call.arguments);
}

/** OpenRouter streams each reasoning block in pieces, and needs the block sent back whole with its signature. */
function addDetail(opaque: Opaque, detail: z.infer<typeof detailSchema>): void {
  opaque.reasoning_details ??= [];
  const last = opaque.reasoning_details.at(-1);
  if (!last || last.type !== detail.type || last.index !== detail.index || detail.type === "reasoning.encrypted") {
    opaque.reasoning_details.push(detail);
    return;
  }
  for (const [field, value] of Object.entries(detail)) {
    if (value) last[field] = field === "text" || field === "summary" ? `${last[field] ?? ""}${value}` : value;
  }
}

function readUsage(usage: z.infer<typeof usageSchema>): Reply["usage"] {
  const input = usage.prompt_tokens ?? 0;
  // With the user's own provider key, OpenRouter's cost is only its fee.
  const upstream = usage.is_byok ? usage.cost_details?.upstream_inference_cost : undefined;
  return {
    input,
    cached: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
    written: usage.prompt_tokens_details?.cache_write_tokens || undefined,
    // Some servers count thinking only in the total.
    output: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - input),
    cost: upstream ? upstream + (usage.cost ?? 0) : (usage.cost ?? undefined),
  };
}
