import { APIError } from "openai/error";
import { randomId } from "../util/text.ts";
import { CACHE_PRICES } from "./cache-lifetime.ts";
import { errorIn, streamError } from "./failure.ts";
import { SHORT_ID_LENGTH } from "./history.ts";
import {
  type AssistantMessage,
  type Message,
  ModelError,
  type ModelRequest,
  type ModelSettings,
  type ToolCall,
  type Usage,
} from "./model.ts";
import type { Quirk } from "./quirks.ts";
import { ThinkingFilter } from "./thinking.ts";
import { estimateRequest, estimateTokens } from "./tokens.ts";
import { startWatchdog } from "./watchdog.ts";
import type { Reply } from "./wire.ts";
import { wireOf } from "./wires/index.ts";

/** Above any hosted model's output limit. A local model may have no limit, and repeat itself forever. */
const MAX_REPLY_CHARACTERS = 1_000_000;

export type Outcome = { usage?: Usage } & (
  | { message: AssistantMessage; opaque: unknown; isPaused?: boolean }
  | { error: unknown }
);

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
  const text = filter.end(reply.ending === "complete");
  const stopped = failureOf(reply, usage);
  if (stopped) return { usage, error: stopped };
  const truncated = reply.ending === "truncated" || reply.ending === "overflow";
  const isPaused = reply.ending === "paused" && reply.calls.length === 0;
  if (!text && reply.calls.length === 0 && !truncated && !isPaused) {
    if (request.messages.at(-1)?.role !== "tool")
      return { usage, error: new Error(`The reply was empty (stop reason: ${reply.stopReason})`) };
    // Some models reply with no text after their tool results. Drop the empty items, which are refused if sent back.
    return { usage, message: { role: "assistant", text, calls: [] }, opaque: undefined };
  }
  const calls = withUniqueIds(reply.calls, request.messages);
  const message: AssistantMessage = { role: "assistant", text, calls, ...(truncated && { truncated }) };
  return { usage, message, opaque: reply.opaque, isPaused };
}

/** The error for an ending after which nothing that the reply holds may be used, however much has arrived. */
function failureOf({ ending, stopReason, refusal }: Reply, usage: Usage | undefined): Error | undefined {
  if (ending === "failed") return new Error(`The reply failed midway (${stopReason})`);
  if (ending === "refused")
    return new ModelError(`The model refused to go on${refusal ? `: ${refusal}` : ""}`, { kind: "filtered" });
  if (ending === "filtered")
    return new ModelError(`The provider's content filter blocked the reply (${stopReason})`, { kind: "filtered" });
  // When the reply itself has filled most of the window, a shorter conversation would not help.
  if (ending !== "overflow" || !usage || usage.output > usage.input) return undefined;
  const window = usage.estimated ? undefined : usage.input + usage.output;
  return new ModelError("The context window filled up during the reply", { kind: "overflow", window });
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
  // A router does not say for how long it has written, so that is taken from the request.
  const forHour = Math.min(written, usage.writtenForHour ?? (request.cachesForHour ? written : 0));
  const cache =
    cached * prices.cached +
    (written - forHour) * (prices.written ?? prices.input * CACHE_PRICES.written) +
    forHour * prices.input * CACHE_PRICES.writtenForHour;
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
