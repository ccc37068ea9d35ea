import type { Dialect, Failure, Json, Options, Role, Seen } from "./types.ts";

const ROLE_OPENINGS: [string, Role][] = [
  ["You are the judge", "judge"],
  ["You write the contract", "draft"],
  ["You summarise", "summary"],
];

export const tokensIn = (text: string) => Math.ceil(text.length / 4);
export const inputTokens = (seen: Seen) => tokensIn(seen.text) + tokensIn(JSON.stringify(seen.body.tools) ?? "");

export function readRequest(api: Seen["api"], raw: string, headers: Seen["headers"]): Seen {
  const body = JSON.parse(raw);
  const images: string[] = [];
  const messages: Seen["messages"] = [];
  const textOf = (content: Json): string => {
    if (!Array.isArray(content)) return content ?? "";
    images.push(...content.filter((part) => part.image_url).map((part) => part.image_url.url ?? part.image_url));
    return content.map((part) => part.text ?? "").join("");
  };
  const addCall = (call: Json) => {
    if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", text: "" });
    const last = messages[messages.length - 1];
    last.text += `${last.text ? "\n" : ""}${call.name}(${call.arguments})`;
  };
  if (body.instructions) messages.push({ role: "system", text: body.instructions });
  const input = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
  for (const item of body.messages ?? input ?? []) {
    if (item.role) messages.push({ role: item.role, text: textOf(item.content) });
    if (item.type === "function_call_output") messages.push({ role: "tool", text: textOf(item.output) });
    if (item.type === "function_call") addCall(item);
    for (const call of item.tool_calls ?? []) addCall(call.function);
  }
  const role = ROLE_OPENINGS.find(([opening]) => messages[0]?.text.startsWith(opening))?.[1] ?? "agent";
  const text = messages.map((message) => message.text).join("\n");
  const last = messages.at(-1)?.text ?? "";
  return { role, api, model: body.model, body, raw, headers, messages, text, last, images, aborted: false };
}

/** A refusal that a client cannot foresee, and so no violation. */
export function limitation(seen: Seen, { dialect = "openai", window, rejects = [] }: Options): Failure | undefined {
  const param = rejects.find((name) => name in seen.body);
  if (param) return { status: 400, message: `Unrecognized request argument supplied: ${param}`, param };
  if (dialect === "gemini" && seen.raw.includes('"properties":{}')) {
    return { status: 400, message: "parameters.properties: should be non-empty for OBJECT type" };
  }
  if (seen.images.length > 0 && (dialect === "deepseek" || rejects.includes("images"))) {
    return dialect === "openrouter"
      ? { status: 404, message: "No endpoints found that support image input" }
      : { status: 400, message: "unknown variant `image_url`, expected `text`" };
  }
  if (dialect === "deepseek" && seen.body.response_format?.type === "json_schema") {
    return { status: 400, message: "This response_format type is unavailable now" };
  }
  return window && inputTokens(seen) > window ? overflow(dialect, seen, window) : undefined;
}

function overflow(dialect: Dialect, seen: Seen, window: number): Failure | undefined {
  const size = inputTokens(seen);
  const maximum = `maximum context length is ${window} tokens. However, you requested ${size} tokens.`;
  const openai =
    seen.api === "chat" ? `This model's ${maximum}` : "Your input exceeds the context window of this model.";
  const failure = {
    openai: { message: openai, code: "context_length_exceeded" },
    deepseek: { message: `This model's ${maximum}` },
    openrouter: { message: `This endpoint's ${maximum}` },
    gemini: { message: `The input token count (${size}) exceeds the maximum number of tokens allowed (${window}).` },
    llamacpp: { message: "the request exceeds the available context size", type: "exceed_context_size_error" },
    // Ollama drops old messages without a word.
    ollama: undefined,
  }[dialect];
  return failure && { status: 400, ...failure };
}
