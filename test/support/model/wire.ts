import { inputTokens, tokensIn } from "./request.ts";
import type { Failure, Json, Options, Reply, Seen } from "./types.ts";

/** One reply in both forms: as events (`content`, then `ending` or `failure`), and as one body. */
export interface Rendered {
  content: Json[];
  ending: Json[];
  failure(error: object): Json;
  whole: Json;
}

/** Streams split anywhere, even inside a tag or a surrogate pair. */
export function pieces(text = ""): string[] {
  const size = Math.max(3, Math.ceil(text.length / 4));
  return Array.from({ length: Math.ceil(text.length / size) }, (_, at) => text.slice(at * size, (at + 1) * size));
}

export function callsOf(reply: Reply, options: Options, id: string) {
  return (reply.calls ?? []).map(({ name, args, namespace }, index) => ({
    namespace,
    id: options.ids === "missing" ? undefined : options.ids === "repeated" ? "call_0" : `call_${id}_${index}`,
    name,
    arguments: typeof args === "string" ? args : JSON.stringify(args),
  }));
}

export function usageOf(reply: Reply, seen: Seen): Reply["usage"] {
  if (reply.usage !== undefined) return reply.usage ?? undefined;
  const output = tokensIn((reply.text ?? "") + (reply.reasoning ?? "") + (JSON.stringify(reply.calls) ?? ""));
  return { input: seen.readTokens ?? inputTokens(seen), output, ...seen.cache };
}

export function renderChat(reply: Reply, seen: Seen, options: Options, seal: string, id: string): Rendered {
  const { dialect = "openai" } = options;
  const base = { id: `chatcmpl-${id}`, model: seen.model, created: 0 };
  const chunk = (delta: object, finish_reason: string | null = null) => ({
    ...base,
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason }],
  });
  const thought = (text: string) =>
    ({
      openai: {},
      gemini: {},
      mistral: {},
      deepseek: { reasoning_content: text },
      llamacpp: { reasoning_content: text },
      ollama: { reasoning: text },
      openrouter: { reasoning: text, reasoning_details: [{ type: "reasoning.text", index: 0, text }] },
    })[dialect];
  const calls = callsOf(reply, options, id).map(({ id, ...call }, index) => ({
    id,
    type: "function",
    function: call,
    ...(dialect === "gemini" && index === 0 && { extra_content: { google: { thought_signature: seal } } }),
  }));
  const callChunks = calls.flatMap((call, position) => {
    if (dialect === "gemini") return [chunk({ tool_calls: [call] })];
    const index = options.indexes === "missing" ? undefined : position;
    return [
      chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }),
      ...pieces(call.function.arguments).map((part) =>
        chunk({ tool_calls: [{ index, function: { arguments: part } }] }),
      ),
    ];
  });
  const signed = dialect === "openrouter" && reply.reasoning;
  const counted = usageOf(reply, seen);
  const usage = counted && {
    prompt_tokens: counted.input,
    completion_tokens: counted.output,
    total_tokens: counted.input + counted.output,
    cost: counted.cost,
    ...(counted.upstream && { is_byok: true, cost_details: { upstream_inference_cost: counted.upstream } }),
    ...(dialect === "deepseek" && { prompt_cache_hit_tokens: counted.cached ?? 0 }),
    ...(!["deepseek", "ollama"].includes(dialect) && {
      prompt_tokens_details: { cached_tokens: counted.cached ?? 0, cache_write_tokens: counted.written },
    }),
  };
  const finish_reason = reply.finish ?? (calls.length > 0 && dialect !== "gemini" ? "tool_calls" : "stop");
  const message = {
    role: "assistant",
    content: reply.text ?? null,
    refusal: reply.refusal ?? null,
    ...(calls.length > 0 && { tool_calls: calls }),
  };
  return {
    content: [
      chunk({ role: "assistant", content: "", ...(dialect === "deepseek" && thought("")) }),
      ...pieces(reply.reasoning).map((part) => chunk(thought(part))),
      ...(signed ? [chunk({ reasoning_details: [{ type: "reasoning.text", index: 0, signature: seal }] })] : []),
      ...pieces(reply.text).map((content) => chunk({ content })),
      ...pieces(reply.refusal).map((refusal) => chunk({ refusal })),
      ...callChunks,
    ],
    ending: [
      chunk({}, finish_reason),
      ...(usage && seen.body.stream_options?.include_usage ? [{ ...chunk({}), choices: [], usage }] : []),
      "[DONE]",
    ],
    failure: (error) => ({ error }),
    whole: { ...base, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
  };
}

export function renderResponses(reply: Reply, seen: Seen, options: Options, seal: string, id: string): Rendered {
  const output: Json[] = [];
  const base = { id: `resp_${id}`, object: "response", model: seen.model };
  const content: Json[] = [{ type: "response.created", response: { ...base, status: "in_progress", output: [] } }];
  const add = (item: Json, unfinished: object, type: string, text?: string) => {
    const output_index = output.push(item) - 1;
    content.push(
      { type: "response.output_item.added", output_index, item: { ...item, ...unfinished } },
      ...pieces(text).map((delta) => ({ type: `response.${type}.delta`, output_index, item_id: item.id, delta })),
      { type: "response.output_item.done", output_index, item },
    );
  };
  if (reply.reasoning) {
    const summary = [{ type: "summary_text", text: reply.reasoning }];
    const item = { type: "reasoning", id: `rs_${id}`, summary, encrypted_content: seal };
    add(item, { encrypted_content: "partial" }, "reasoning_summary_text", reply.reasoning);
  }
  if (reply.text) {
    const parts = [{ type: "output_text", text: reply.text, annotations: [] }];
    const phase = reply.calls?.length ? "commentary" : "final_answer";
    const item = { type: "message", id: `msg_${id}`, role: "assistant", status: "completed", phase, content: parts };
    add(item, { content: [] }, "output_text", reply.text);
  }
  if (reply.refusal) {
    const parts = [{ type: "refusal", refusal: reply.refusal }];
    add(
      { type: "message", id: `msg_${id}_r`, role: "assistant", content: parts },
      { content: [] },
      "refusal",
      reply.refusal,
    );
  }
  for (const [index, { id: call_id, ...call }] of callsOf(reply, options, id).entries()) {
    const item = { type: "function_call", id: `fc_${id}_${index}`, call_id, ...call, status: "completed" };
    add(item, { arguments: "" }, "function_call_arguments", call.arguments);
  }
  const counted = usageOf(reply, seen);
  const usage = counted && {
    input_tokens: counted.input,
    total_tokens: counted.input + counted.output,
    output_tokens: counted.output,
    input_tokens_details: { cached_tokens: counted.cached ?? 0, cache_write_tokens: counted.written },
    cost: counted.cost,
  };
  const status = reply.finish ? "incomplete" : "completed";
  const reason = reply.finish === "length" ? "max_output_tokens" : reply.finish;
  const whole = { ...base, status, output, usage, incomplete_details: reason && { reason } };
  return {
    content,
    ending: [{ type: `response.${status}`, response: whole }],
    failure: (error) => ({ type: "response.failed", response: { ...base, status: "failed", output: [], error } }),
    whole,
  };
}

export function renderFailure({ status, message, code, type, param }: Failure, { dialect, window }: Options): Json {
  if (dialect === "gemini") return [{ error: { code: status, message, status: code ?? "INVALID_ARGUMENT" } }];
  if (dialect === "openrouter") return { error: { code: status, message } };
  if (dialect === "llamacpp") return { error: { code: status, message, type, n_ctx: window } };
  return { error: { message, type: type ?? "invalid_request_error", param: param ?? null, code: code ?? null } };
}
