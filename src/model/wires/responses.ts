import type { OpenAI } from "openai";
import { z } from "zod";
import { streamError } from "../failure.ts";
import { conversationKey } from "../history.ts";
import type { AssistantMessage, Message } from "../model.ts";
import { dataUrl, endWith, type Reply, type Wire } from "../wire.ts";
import { Client, listModels } from "./client.ts";

type InputItem = OpenAI.Responses.ResponseInputItem;

const text = z.string().nullish();
const amount = z.number().nullish();
const itemSchema = z.looseObject({
  type: z.string(),
  call_id: text,
  name: text,
  arguments: text,
  encrypted_content: text,
  content: z.array(z.looseObject({ text, refusal: text })).nullish(),
});
type Item = z.infer<typeof itemSchema>;
const itemsSchema = z.array(itemSchema);
const responseSchema = z.object({
  status: text,
  output: itemsSchema.nullish(),
  error: z.looseObject({}).nullish(),
  incomplete_details: z.object({ reason: text }).nullish(),
  usage: z
    .object({
      input_tokens: amount,
      output_tokens: amount,
      input_tokens_details: z.object({ cached_tokens: amount, cache_write_tokens: amount }).nullish(),
      cost: amount.catch(undefined),
    })
    .nullish(),
});
const eventSchema = z.looseObject({ type: text, delta: text.catch(undefined) });

export const responses: Wire = {
  listModels,

  send(request, line) {
    const { settings, quirks, signal } = line;
    const body: OpenAI.Responses.ResponseCreateParamsStreaming = {
      model: settings.name,
      stream: true,
      store: false,
      reasoning: settings.reasoningEffort ? { effort: settings.reasoningEffort as OpenAI.ReasoningEffort } : undefined,
      max_output_tokens: settings.maxOutputTokens,
      prompt_cache_key: quirks.has("noCacheHints") ? undefined : conversationKey(request),
      include: quirks.has("noInclude") ? undefined : ["reasoning.encrypted_content"],
      // Strict mode is this API's default, and forbids optional arguments.
      tools: request.tools?.map(({ name, description, parameters }) => ({
        type: "function",
        name,
        description,
        parameters,
        strict: false,
      })),
      tool_choice: request.forbidCalls ? "none" : undefined,
      text: request.answerSchema && {
        format: quirks.has("noSchema")
          ? { type: "json_object" }
          : { type: "json_schema", ...request.answerSchema, strict: true },
      },
      instructions: request.system,
      input: request.messages.flatMap(writeMessage),
    };
    return new Client(line).responses.create(body, { signal }).withResponse();
  },

  reader(reply) {
    const items: Item[] = [];
    let streamedText = false;
    return (raw) => {
      const event = eventSchema.parse(raw);
      const type = event.type ?? "response.completed";
      if (type === "error") throw streamError(event);
      if (type === "response.output_text.delta") {
        streamedText = true;
        reply.addText(event.delta ?? "");
      } else if (type.endsWith(".delta")) {
        reply.hiddenOutput += event.delta ?? "";
      } else if (type === "response.output_item.done") {
        items.push(itemSchema.parse(event.item));
      } else if (
        ["response.completed", "response.incomplete", "response.failed", "response.cancelled"].includes(type)
      ) {
        const response = responseSchema.parse(event.response ?? event);
        const output = items.length >= (response.output?.length ?? 0) ? items : (response.output ?? []);
        if (!streamedText) reply.addText(output.map(textOf).join(""));
        finish(reply, response, output);
      }
    };
  },
};

function textOf(item: Item): string {
  return item.type === "message" ? (item.content ?? []).map((part) => part.text).join("") : "";
}

function finish(reply: Reply, response: z.infer<typeof responseSchema>, output: Item[]): void {
  const { usage, status, error } = response;
  if (usage) {
    const cached = usage.input_tokens_details?.cached_tokens ?? 0;
    reply.usage = {
      input: usage.input_tokens ?? 0,
      cached,
      written: usage.input_tokens_details?.cache_write_tokens || undefined,
      output: usage.output_tokens ?? 0,
      cost: usage.cost ?? undefined,
    };
  }
  if (error || status === "failed") throw streamError(error ?? { message: "The reply failed midway" });
  reply.calls = output
    .filter(isCall)
    .map((item) => ({ id: item.call_id ?? "", name: item.name ?? "", arguments: item.arguments ?? "" }));
  // The provider stores no state, so reasoning can be sent back only encrypted, and only before the item it led to.
  const replayed = output.slice(0, output.findLastIndex((item) => item.type !== "reasoning") + 1);
  if (replayed.length > 0 && replayed.every((item) => item.type !== "reasoning" || item.encrypted_content)) {
    reply.opaque = replayed.map((item) => (isCall(item) ? { type: item.type, id: item.id } : item));
  }
  reply.refusal = output.flatMap(({ content }) => content?.map((part) => part.refusal) ?? []).join("");
  endWith(reply, response.incomplete_details?.reason ?? status ?? "completed");
  if (status === "incomplete" && reply.ending === "complete") reply.ending = "truncated";
}

function isCall(item: Item): boolean {
  return item.type === "function_call";
}

function writeMessage(message: Message): InputItem[] {
  if (message.role === "user") return [{ role: "user", content: message.text }];
  if (message.role === "assistant") return writeAssistant(message);
  const images = (message.images ?? []).map((image) => ({ type: "input_image" as const, image_url: dataUrl(image) }));
  const output = images.length > 0 ? [{ type: "input_text" as const, text: message.text }, ...images] : message.text;
  return [{ type: "function_call_output", call_id: message.callId, output }];
}

function writeAssistant(message: AssistantMessage): InputItem[] {
  const calls = message.calls.map(({ id, ...call }) => ({ type: "function_call" as const, call_id: id, ...call }));
  const items = message.opaque && itemsSchema.safeParse(message.opaque.data).data;
  if (items?.filter(isCall).length !== calls.length) {
    return message.text ? [{ role: "assistant", content: message.text }, ...calls] : calls;
  }
  // The stored items keep each call's position. The call's content comes from the message, where it was made valid.
  return items.map((item) => (isCall(item) ? { ...item, ...calls.shift() } : item)) as InputItem[];
}
