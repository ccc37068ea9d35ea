import { APIError } from "openai/error";
import { randomId } from "../util/text.ts";
import { errorIn, streamError } from "./failure.ts";
import { SHORT_ID_LENGTH } from "./history.ts";
import type { AssistantMessage, Message, ModelRequest, ModelSettings, ToolCall, Usage } from "./model.ts";
import type { Quirk } from "./quirks.ts";
import { ThinkingFilter } from "./thinking.ts";
import { estimateRequest, estimateTokens } from "./tokens.ts";
import { startWatchdog } from "./watchdog.ts";
import type { Reply } from "./wire.ts";
import { wireOf } from "./wires/index.ts";

/** What OpenAI and Anthropic charge for input that they write to the cache, as a multiple of the input price. */
const WRITE_SURCHARGE = 1.25;
/** Above any hosted model's output limit. A local model may have no limit, and repeat itself forever. */
const MAX_REPLY_CHARACTERS = 1_000_000;

export type Outcome = { usage?: Usage } & ({ message: AssistantMessage; opaque: unknown } | { error: unknown });

/** One request and its reply. A failure is returned rather than thrown, because it can have used tokens too. */
export async function exchange(
  settings: ModelSettings,
  request: ModelRequest,
  quirks: ReadonlySet<Quirk>,
): Promise<Outcome> {
  const wire = await wireOf(settings.api);
  const filter = new ThinkingFilter(request.onText);
  let written = "";
  const addText = (piece: string): void => {
    written += piece;
    filter.push(piece);
  };
  const reply: Reply = { addText, hiddenOutput: "", calls: [] };
  const read = wire.reader(reply, request);

  const watchdog = startWatchdog(request.signal, settings.idleTimeoutMs);
  let began = false;
  let error: unknown;
  try {
    const { data, response } = await wire.send(request, { ...watchdog, settings, quirks });
    for await (const event of (await unstreamed(response)) ?? data) {
      began = true;
      read(event);
      if (written.length + reply.hiddenOutput.length > MAX_REPLY_CHARACTERS) {
        reply.ending = "truncated";
        break;
      }
    }
  } catch (caught) {
    error = caught;
  } finally {
    watchdog.stop();
  }

  const output = written + reply.hiddenOutput;
  const wasRefused = error instanceof APIError && !output && !reply.usage;
  const usage = began && !wasRefused ? usageOf(reply, output, request, settings) : undefined;
  if (!reply.ending) {
    return { usage, error: watchdog.signal.reason ?? error ?? new Error("The reply was cut off") };
  }
  const text = filter.end();
  const truncated = reply.ending !== "complete" || undefined;
  if (!text && reply.calls.length === 0 && reply.ending !== "truncated") {
    const blocked = { message: "The provider's content filter blocked the reply", code: "content_filter" };
    if (reply.ending === "filtered") return { usage, error: streamError(blocked) };
    if (request.messages.at(-1)?.role !== "tool") return { usage, error: new Error("The reply was empty") };
    // Some models reply with no text after their tool results. Drop the empty items, which are refused if sent back.
    return { usage, message: { role: "assistant", text, calls: [] }, opaque: undefined };
  }
  const calls = withUniqueIds(reply.calls, request.messages);
  return { usage, message: { role: "assistant", text, calls, ...(truncated && { truncated }) }, opaque: reply.opaque };
}

/** Returns the body as a single event if the server answered without streaming, and otherwise undefined. */
async function unstreamed(response: Response): Promise<unknown[] | undefined> {
  const type = response.headers.get("content-type") ?? "";
  if (type.startsWith("text/html")) {
    await response.body?.cancel();
    throw streamError({ message: "This address serves a web page, not a model API", code: 404 });
  }
  if (!type.startsWith("application/json")) return undefined;
  const body: unknown = await response.json();
  const error = errorIn(body);
  if (error) throw streamError(error);
  return [body];
}

function usageOf(reply: Reply, output: string, request: ModelRequest, { prices }: ModelSettings): Usage {
  // No request is empty, so zero input comes from a server that does not count.
  const usage: Usage = reply.usage?.input
    ? {
        ...reply.usage,
        cached: Math.min(reply.usage.cached, reply.usage.input),
        output: reply.usage.output || (reply.ending ? 0 : estimateTokens(output)),
        estimated: false,
      }
    : {
        input: estimateRequest(request),
        cached: 0,
        output: reply.usage?.output || estimateTokens(output),
        estimated: true,
      };
  if (usage.cost !== undefined || !prices) return usage;
  const { cached, written = 0 } = usage;
  const input = Math.max(0, usage.input - cached - written) * prices.input;
  const cache = cached * prices.cached + written * (prices.written ?? prices.input * WRITE_SURCHARGE);
  return { ...usage, cost: (input + cache + usage.output * prices.output) / 1e6 };
}

function withUniqueIds(calls: ToolCall[], history: readonly Message[]): ToolCall[] {
  const taken = new Set(history.flatMap((message) => (message.role === "tool" ? message.callId : [])));
  return calls.map((call) => {
    const id = call.id && !taken.has(call.id) ? call.id : randomId().slice(0, SHORT_ID_LENGTH);
    taken.add(id);
    return { ...call, id };
  });
}
