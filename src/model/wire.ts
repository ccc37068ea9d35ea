import { type Ending, endingOf } from "./ending.ts";
import type { Image, ModelRequest, ModelSettings, ToolCall, Usage } from "./model.ts";
import type { Quirk } from "./quirks.ts";
import type { Watchdog } from "./watchdog.ts";

/** One wire format. A body ends with the history, so that each request extends the last. Methods throw `APIError`. */
export interface Wire {
  send(request: ModelRequest, line: Line): Promise<{ data: AsyncIterable<unknown>; response: Response }>;
  /** Returns a function that adds one event, or a body that was not streamed, to `reply`. */
  reader(reply: Reply, request: ModelRequest): (event: unknown) => void;
  listModels(line: Line): Promise<unknown>;
}

/** Where one request goes, and how. */
export interface Line extends Pick<Watchdog, "signal" | "fetch"> {
  settings: ModelSettings;
  quirks: ReadonlySet<Quirk>;
}

/** A reply as far as it has arrived. */
export interface Reply {
  addText(piece: string): void;
  /** Reasoning and arguments, kept for estimating usage. */
  hiddenOutput: string;
  calls: ToolCall[];
  opaque?: unknown;
  usage?: Omit<Usage, "estimated">;
  /** Set once the provider says that the reply is over. */
  ending?: Ending;
  /** The provider's own word for that ending. */
  stopReason?: string;
  /** Why the model refuses, if it says. */
  refusal?: string;
}

export function endWith(reply: Reply, stopReason: string): void {
  const ending = endingOf(stopReason);
  // OpenAI sends a refusal in a field of its own, and then stops as usual.
  reply.ending = reply.refusal && ending === "complete" ? "refused" : ending;
  reply.stopReason = stopReason;
}

/** Claude's own form for a request to cache. */
export function cacheControl({ cachesForHour }: ModelRequest): { type: "ephemeral"; ttl?: "1h" } {
  return { type: "ephemeral", ttl: cachesForHour ? "1h" : undefined };
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}
