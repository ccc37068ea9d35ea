import { createHash } from "node:crypto";
import type { Outcome } from "./exchange.ts";
import { isRefusal } from "./failure.ts";
import type { Message, ModelRequest, ToolDefinition } from "./model.ts";
import { estimateRequest } from "./tokens.ts";

const MAX_TOOL_PROBES = 20;
const FILLER_TOKENS = 200;
/** Real tokenizers count more tokens in the filler than the estimate, so a count below this share means lost input. */
const LEAST_SHARE_READ = 0.75;
/** A token count below this size comes from a server that does not count, since no real window is so small. */
export const SMALLEST_WINDOW = 1024;
const SYSTEM = "You are testing a connection.";
const GREETING: Message = { role: "user", text: "Reply with the word OK, and nothing else." };

/** Sends one probe request, without retrying. */
export type Send = (request: Pick<ModelRequest, "system" | "messages" | "tools">) => Promise<Outcome>;

/** Whether the server accepts a minimal request with these tools. Undefined for a failure other than a refusal. */
export async function takesGreeting(
  send: Send,
  tools: readonly ToolDefinition[] | undefined,
): Promise<boolean | undefined> {
  const outcome = await send({ system: SYSTEM, messages: [GREETING], tools });
  return "message" in outcome ? true : isRefusal(outcome.error) ? false : undefined;
}

/** The tools among `suspects` that the server refuses, found by bisection. */
export async function findRefusedTools(send: Send, suspects: readonly ToolDefinition[]): Promise<ToolDefinition[]> {
  let probes = 0;
  const search = async (tools: readonly ToolDefinition[]): Promise<ToolDefinition[]> => {
    if (++probes > MAX_TOOL_PROBES) return [...tools];
    if ((await takesGreeting(send, tools)) !== false) return [];
    // The tools are not to blame if the greeting is refused without them too.
    if (probes === 1 && !(await takesGreeting(send, undefined))) return [];
    if (tools.length === 1) return [...tools];
    const half = Math.ceil(tools.length / 2);
    return [...(await search(tools.slice(0, half))), ...(await search(tools.slice(half)))];
  };
  return search(suspects);
}

/** The window of a server that silently drops input. Undefined unless the window is well below `tokens`. */
export async function findHiddenWindow(send: Send, tokens: number): Promise<number | undefined> {
  // Such servers drop whole messages, so short messages give a close figure.
  const filler = Array.from({ length: 2 * Math.ceil(tokens / FILLER_TOKENS / 2) }, (_, index): Message => {
    const text = createHash("shake256", { outputLength: 2 * FILLER_TOKENS })
      .update(`${index}`)
      .digest("hex");
    return index % 2 === 0 ? { role: "user", text } : { role: "assistant", text, calls: [] };
  });
  const request = { system: SYSTEM, messages: [...filler, GREETING] };
  const { usage } = await send(request);
  const isCut = usage && !usage.estimated && usage.input < LEAST_SHARE_READ * estimateRequest(request);
  return isCut && usage.input >= SMALLEST_WINDOW
    ? Math.ceil(usage.input / SMALLEST_WINDOW) * SMALLEST_WINDOW
    : undefined;
}

export function describeHiddenWindow(model: string, window: number): string {
  return `${model} reads only about ${window} tokens of a request, and its server drops the rest without saying so. \
Give it 32768 or more, and then restart Goalpost. For Ollama, restart it with OLLAMA_CONTEXT_LENGTH=32768.`;
}
