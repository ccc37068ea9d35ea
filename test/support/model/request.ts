import type { Dialect, Failure, Json, Options, Role, Seen } from "./types.ts";

const ROLE_OPENINGS: [string, Role][] = [
  ["You are the judge", "judge"],
  ["You write the contract", "draft"],
  ["You write the pull request", "writer"],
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
  if (body.system) messages.push({ role: "system", text: textOf(body.system) });
  const input = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
  for (const item of api === "messages" ? asItems(body.messages) : (body.messages ?? input ?? [])) {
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

/** Anthropic's blocks, as the items of the Responses API. */
function asItems(messages: Json[]): Json[] {
  const part = (block: Json) =>
    block.source ? { image_url: `data:${block.source.media_type};base64,${block.source.data}` } : block;
  return messages.flatMap(({ role, content }) =>
    (typeof content === "string" ? [{ type: "text", text: content }] : content).flatMap((block: Json) => {
      if (block.type === "tool_use")
        return { type: "function_call", name: block.name, arguments: JSON.stringify(block.input) };
      if (block.type !== "tool_result") return block.type === "text" ? { role, content: block.text } : [];
      return {
        type: "function_call_output",
        output: Array.isArray(block.content) ? block.content.map(part) : block.content,
      };
    }),
  );
}

/** Ollama keeps the system prompt and the newest messages that fit, without a word. */
export function dropOldest(seen: Seen, window: number) {
  while (inputTokens(seen) > window && seen.messages.length > 2) {
    seen.messages.splice(1, 1);
    seen.text = seen.messages.map(({ text }) => text).join("\n");
  }
}

function hasArrayWithoutItems(schema: Json): boolean {
  return (
    typeof schema === "object" &&
    schema !== null &&
    ((schema.type === "array" && !schema.items) || Object.values(schema).some(hasArrayWithoutItems))
  );
}

/** A refusal that a client cannot foresee, and so no violation. */
export function limitation(seen: Seen, options: Options): Failure | undefined {
  const { dialect = "openai", window, rejects = [] } = options;
  const own = options.refuses?.(seen);
  if (own) return own;
  if (dialect === "openai" && seen.api === "chat" && "max_tokens" in seen.body) {
    return {
      status: 400,
      message:
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    };
  }
  for (const tool of (seen.body.tools ?? []).map((each: Json) => each.function ?? each)) {
    const schema = tool.parameters ?? tool.input_schema ?? {};
    if (schema.anyOf || schema.oneOf || schema.allOf || hasArrayWithoutItems(schema))
      return {
        status: 400,
        message: `Invalid schema for function '${tool.name}'`,
        code: "invalid_function_parameters",
      };
  }
  const calls = (seen.body.messages ?? []).flatMap((message: Json) => message.tool_calls ?? []);
  const longId = dialect === "mistral" && calls.find(({ id }: Json) => !/^[a-z\d]{9}$/i.test(id))?.id;
  if (longId)
    return { status: 400, message: `Tool call id was ${longId} but must be a-z, A-Z, 0-9, with a length of 9.` };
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
  if (!window || inputTokens(seen) <= window) return undefined;
  return options.overflow ? { status: 400, message: options.overflow } : overflow(dialect, seen, window);
}

function overflow(dialect: Dialect, seen: Seen, window: number): Failure | undefined {
  const size = inputTokens(seen);
  const maximum = `maximum context length is ${window} tokens. However, you requested ${size} tokens.`;
  const openai =
    seen.api === "chat" ? `This model's ${maximum}` : "Your input exceeds the context window of this model.";
  if (seen.api === "messages")
    return { status: 400, message: `prompt is too long: ${size} tokens > ${window} maximum` };
  const failure = {
    mistral: { message: `Prompt contains ${size} tokens, too large for model with ${window} maximum context length` },
    openai: { message: openai, code: "context_length_exceeded" },
    deepseek: { message: `This model's ${maximum}` },
    openrouter: { message: `This endpoint's ${maximum}` },
    gemini: { message: `The input token count (${size}) exceeds the maximum number of tokens allowed (${window}).` },
    llamacpp: { message: "the request exceeds the available context size", type: "exceed_context_size_error" },
    ollama: undefined,
  }[dialect];
  return failure && { status: 400, ...failure };
}
