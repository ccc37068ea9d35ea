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
  ending?: "complete" | "truncated" | "filtered";
}

/** Providers make up their own finish reasons, so they are told apart by their words. Throws for a failed sample. */
export function endingOf(reason: string): Reply["ending"] {
  if (/error|fail|malformed|invalid|unexpected|abort|cancel|insufficient|overload|timeout|^other$/i.test(reason))
    throw new Error(`The reply failed midway (${reason})`);
  if (/length|max_.*tokens|context|limit/i.test(reason)) return "truncated";
  return /filter|safety|sensitive|recitation|prohibited|blocklist|refusal/i.test(reason) ? "filtered" : "complete";
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}
