import Anthropic from "@anthropic-ai/sdk";
import { APIError } from "openai/error";
import { z } from "zod";
import { fingerprint } from "../../util/text.ts";
import { errorIn } from "../failure.ts";
import type { AssistantMessage, Message, ModelRequest, ToolCall } from "../model.ts";
import { keepingHeadersHome } from "../redirects.ts";
import { NO_TIMEOUT_MS } from "../watchdog.ts";
import { cacheControl, endWith, type Line, type Wire } from "../wire.ts";

/** This API requires an output cap. Every current model accepts `USUAL_OUTPUT`, and older models `SMALL_OUTPUT`. */
const [USUAL_OUTPUT, SMALL_OUTPUT] = [32_000, 8192];

const text = z.string().nullish();
const amount = z.number().nullish();
const blockSchema = z.looseObject({ type: z.string(), id: text, name: text, text, thinking: text, signature: text });
type Block = z.infer<typeof blockSchema>;
const usageSchema = z.object({
  input_tokens: amount,
  output_tokens: amount,
  cache_creation_input_tokens: amount,
  cache_read_input_tokens: amount,
  cache_creation: z.object({ ephemeral_1h_input_tokens: amount }).nullish(),
});
const stopDetailsSchema = z.object({ category: text, explanation: text }).nullish().catch(undefined);
const eventSchema = z.object({
  message: z.object({ usage: usageSchema.nullish() }).nullish(),
  content_block: blockSchema.nullish(),
  delta: z
    .object({
      text,
      partial_json: text,
      thinking: text,
      signature: text,
      stop_reason: text,
      stop_details: stopDetailsSchema,
    })
    .nullish(),
  usage: usageSchema.nullish(),
});
/** Thinking is valid only after the exact conversation that it was written in, which `prefix` identifies. */
const opaqueSchema = z.object({ prefix: z.string(), blocks: z.array(blockSchema) });

/** Anthropic's own API. Anthropic's OpenAI-compatible API does not cache. */
export const messages: Wire = {
  listModels: (line) => new Client(line).models.list({}, { signal: line.signal }).catch(rethrow),

  async send(request, line) {
    const { settings, quirks, signal } = line;
    const effort = settings.reasoningEffort === "minimal" ? "low" : settings.reasoningEffort;
    const thinks = effort !== undefined && effort !== "none";
    const schema = quirks.has("noSchema") ? undefined : request.answerSchema?.schema;
    const output = {
      effort: thinks ? (effort as Anthropic.OutputConfig["effort"]) : undefined,
      format: schema && { type: "json_schema" as const, schema },
    };
    const body: Anthropic.MessageCreateParamsStreaming = {
      model: settings.name,
      stream: true,
      max_tokens: settings.maxOutputTokens ?? (quirks.has("noLongOutput") ? SMALL_OUTPUT : USUAL_OUTPUT),
      cache_control: quirks.has("noCacheHints") ? undefined : cacheControl(request),
      thinking: effort ? { type: thinks ? "adaptive" : "disabled" } : undefined,
      output_config: thinks || schema ? output : undefined,
      tools: request.tools?.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { ...parameters, type: "object" },
      })),
      tool_choice: request.forbidCalls ? { type: "none" } : undefined,
      system: request.system,
      messages: writeMessages(request),
    };
    const { data, response } = await new Client(line).messages.create(body, { signal }).withResponse().catch(rethrow);
    return { data: withCommonErrors(data), response };
  },

  reader(reply, request) {
    const blocks: Block[] = [];
    const counts: z.infer<typeof usageSchema> = {};
    let call: ToolCall | undefined;
    return (event) => {
      const { message, content_block: started, delta, usage = message?.usage } = eventSchema.parse(event);
      if (started) {
        blocks.push(started);
        call =
          started.type === "tool_use" ? { id: started.id ?? "", name: started.name ?? "", arguments: "" } : undefined;
        if (call) reply.calls.push(call);
      }
      const block = blocks.at(-1);
      for (const field of ["text", "thinking", "signature"] as const)
        if (block && delta?.[field]) block[field] = (block[field] ?? "") + delta[field];
      if (call) call.arguments += delta?.partial_json ?? "";
      reply.addText(delta?.text ?? "");
      reply.hiddenOutput += delta?.thinking ?? delta?.partial_json ?? "";
      if (usage) {
        // A later event's counts replace the earlier counts, but the event may omit some fields.
        Object.assign(counts, Object.fromEntries(Object.entries(usage).filter(([, count]) => count)));
        const [cached, written] = [counts.cache_read_input_tokens ?? 0, counts.cache_creation_input_tokens ?? 0];
        // The first event has only a placeholder for the output.
        const output = (message ? 0 : counts.output_tokens) ?? 0;
        reply.usage = {
          input: (counts.input_tokens ?? 0) + cached + written,
          cached,
          written: written || undefined,
          writtenForHour: written ? (counts.cache_creation?.ephemeral_1h_input_tokens ?? undefined) : undefined,
          output,
        };
      }
      if (!delta?.stop_reason) return;
      endWith(reply, delta.stop_reason);
      const { category, explanation } = delta.stop_details ?? {};
      reply.refusal = [explanation, category && `(category: ${category})`].filter(Boolean).join(" ");
      const hasThought = blocks.some(({ type }) => type.endsWith("thinking"));
      if (hasThought && reply.ending === "complete") reply.opaque = { prefix: prefixesOf(request).at(-1), blocks };
    };
  },
};

/** The SDK's client, with no settings from the environment, so that one provider's key cannot reach another. */
class Client extends Anthropic {
  constructor({ settings, fetch }: Line) {
    const { baseUrl, apiKey = "none", headers } = settings;
    const baseURL = baseUrl.replace(/\/v1$/, "");
    const quiet = { maxRetries: 0, logLevel: "off", openTelemetry: false, streamIdleTimeout: null } as const;
    // The SDK adds this variable's headers, unless each is set to null or to another value.
    const inherited = process.env.ANTHROPIC_CUSTOM_HEADERS?.match(/^[^:\n]+(?=:)/gm) ?? [];
    const own: Record<string, string> = { "x-api-key": apiKey, ...headers };
    const overridden = inherited.map((name) => [name.trim(), own[name.trim().toLowerCase()] ?? null]);
    super({
      baseURL,
      apiKey,
      authToken: null,
      webhookKey: null,
      timeout: NO_TIMEOUT_MS,
      fetch: keepingHeadersHome({ settings, fetch }),
      defaultHeaders: { ...Object.fromEntries(overridden), ...own },
      ...quiet,
    });
  }
}

function rethrow(error: unknown): never {
  if (!(error instanceof Anthropic.APIError && (error.status || error.error))) throw error;
  throw new APIError(error.status, errorIn(error.error), error.message, error.headers);
}

async function* withCommonErrors(events: AsyncIterable<unknown>): AsyncIterable<unknown> {
  try {
    yield* events;
  } catch (error) {
    rethrow(error);
  }
}

/** For each message, a fingerprint of everything before it. The last fingerprint covers the whole request. */
function prefixesOf({ system, tools, messages }: ModelRequest): string[] {
  const prefixes = [fingerprint(JSON.stringify([system, tools]))];
  for (const message of messages) {
    const more = message.role === "tool" ? message.images?.length : message.role === "assistant" && message.calls;
    prefixes.push(fingerprint(JSON.stringify([prefixes.at(-1), message.text, more])));
  }
  return prefixes;
}

function writeMessages(request: ModelRequest): Anthropic.MessageParam[] {
  const prefixes = prefixesOf(request);
  const written: { role: "user" | "assistant"; content: Anthropic.ContentBlockParam[] }[] = [];
  for (const [index, message] of request.messages.entries()) {
    const role = message.role === "assistant" ? message.role : "user";
    const content = message.role === "assistant" ? writeAssistant(message, prefixes[index]) : [writeInput(message)];
    // The results of one batch must share a message.
    if (written.at(-1)?.role === role) written.at(-1)?.content.push(...content);
    else written.push({ role, content });
  }
  return written;
}

function writeInput(message: Exclude<Message, AssistantMessage>): Anthropic.ContentBlockParam {
  const words = { type: "text" as const, text: message.text.trim() ? message.text : "(empty)" };
  if (message.role === "user") return words;
  const images = (message.images ?? []).map(({ mediaType, base64 }) => ({
    type: "image" as const,
    source: { type: "base64" as const, media_type: mediaType as "image/png", data: base64 },
  }));
  return { type: "tool_result", tool_use_id: message.callId, is_error: message.failed, content: [words, ...images] };
}

function writeAssistant(message: AssistantMessage, prefix: string | undefined): Anthropic.ContentBlockParam[] {
  const calls = message.calls.map(({ id, name, arguments: given }) => ({
    type: "tool_use" as const,
    id,
    name,
    input: JSON.parse(given),
  }));
  const stored = opaqueSchema.safeParse(message.opaque?.data).data;
  if (!stored || stored.prefix !== prefix)
    return message.text ? [{ type: "text", text: message.text }, ...calls] : calls;
  const blocks = stored.blocks.filter((block) => block.type !== "text" || block.text?.trim());
  return blocks.map((block) => (block.type === "tool_use" ? calls.shift() : block)) as Anthropic.ContentBlockParam[];
}
