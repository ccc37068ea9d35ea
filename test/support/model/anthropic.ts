import { createHash } from "node:crypto";
import type { Json, Options, Reply, Seen } from "./types.ts";
import { callsOf, pieces, type Rendered, usageOf } from "./wire.ts";

/** A thinking block is bound to all that came before it. */
const signatureAfter = ({ system, tools }: Json, messages: Json[], seal: string) =>
  createHash("sha256")
    .update(JSON.stringify([seal, system, tools, messages]))
    .digest("hex");

/** The rules of the Messages API that a request breaks. */
export function* anthropicRules(body: Json, seal: string): Generator<string> {
  if (!(body.max_tokens > 0)) yield "max_tokens: Field required";
  if (body.messages.at(-1).role !== "user") yield "The conversation must end with a user message";
  for (const tool of body.tools ?? [])
    if (tool.input_schema?.type !== "object") yield "input_schema.type: Field required";
  let open: string[] = [];
  for (const [index, { role, content }] of body.messages.entries()) {
    const blocks: Json[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
    if (!["user", "assistant"].includes(role) || blocks.length === 0)
      yield `messages.${index}: bad role, or no content`;
    const answered = blocks.flatMap((block) => block.tool_use_id ?? []);
    if (answered.join() !== open.join() || blocks.slice(0, open.length).some(({ type }) => type !== "tool_result"))
      yield `messages.${index}: each tool_use needs its tool_result at the start of the next message`;
    open = blocks.flatMap((block) => (block.type === "tool_use" ? block.id : []));
    for (const block of blocks) {
      if (block.type === "text" && !block.text.trim()) yield "text content blocks must contain non-whitespace text";
      if (block.type === "tool_use" && !(/^[\w-]+$/.test(block.id) && block.input?.constructor === Object))
        yield "bad tool_use";
      if (block.type === "thinking" && block.signature !== signatureAfter(body, body.messages.slice(0, index), seal))
        yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    }
  }
}

export function renderMessages(reply: Reply, seen: Seen, options: Options, seal: string, id: string): Rendered {
  const { input = 0, output = 0, cached = 0, written = 0 } = usageOf(reply, seen) ?? {};
  const isForHour = seen.body.cache_control?.ttl === "1h";
  const usage = {
    input_tokens: input - cached - written,
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: written,
    cache_creation: {
      ephemeral_5m_input_tokens: isForHour ? 0 : written,
      ephemeral_1h_input_tokens: isForHour ? written : 0,
    },
  };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model: seen.model, content: [] as Json[] };
  const content: Json[] = [
    { type: "message_start", message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } },
    { type: "ping" },
  ];
  const add = (start: Json, whole: Json, deltas: Json[]) => {
    const index = message.content.push({ ...start, ...whole }) - 1;
    content.push(
      { type: "content_block_start", index, content_block: start },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    );
  };
  if (reply.reasoning) {
    const signature = signatureAfter(seen.body, seen.body.messages, seal);
    const deltas = pieces(reply.reasoning).map((thinking) => ({ type: "thinking_delta", thinking }));
    add({ type: "thinking", thinking: "", signature: "" }, { thinking: reply.reasoning, signature }, [
      ...deltas,
      { type: "signature_delta", signature },
    ]);
  }
  if (reply.text)
    add(
      { type: "text", text: "" },
      { text: reply.text },
      pieces(reply.text).map((text) => ({ type: "text_delta", text })),
    );
  for (const call of callsOf(reply, options, id)) {
    const deltas = pieces(call.arguments).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    add({ type: "tool_use", id: call.id, name: call.name, input: {} }, {}, deltas);
  }
  const usual = reply.refusal ? "refusal" : reply.calls?.length ? "tool_use" : "end_turn";
  const stop_reason = reply.finish === "length" ? "max_tokens" : (reply.finish ?? usual);
  const stop_details = reply.refusal ? { type: "refusal", category: "cyber", explanation: reply.refusal } : null;
  return {
    content,
    ending: [
      { type: "message_delta", delta: { stop_reason, stop_details }, usage: { output_tokens: output } },
      { type: "message_stop" },
    ],
    failure: (error) => ({ type: "error", error }),
    whole: { ...message, stop_reason, stop_details, usage: { ...usage, output_tokens: output } },
  };
}
