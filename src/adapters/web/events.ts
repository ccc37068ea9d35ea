import type { ServerResponse } from "node:http";
import { HTTPException } from "hono/http-exception";
import type { Overview } from "./view.ts";

const MAX_STREAMS = 64;
const HEARTBEAT_MS = 15_000;
/** How many events one stream holds in memory at a time. */
const BATCH = 20;

/**
 * Server-sent events. A stream is a cursor into the chat's stored log, and moves only as fast as the client reads. So
 * replayed and live events take the same path, and no events are buffered for a slow reader.
 */
export class EventStreams {
  private count = 0;

  constructor(private readonly overview: Overview) {}

  /** An event's id is its place in the log, counted from 1. Without `lastId`, only new events are sent. */
  async open(chat: string, lastId: number | undefined, response: ServerResponse): Promise<ReadableStream> {
    const stored = (await this.overview.chat(chat))?.events.count ?? 0;
    if (this.count >= MAX_STREAMS) {
      throw new HTTPException(429, { message: `${MAX_STREAMS} event streams are open already. Close one first.` });
    }
    const closing = new AbortController();
    this.count++;
    closing.signal.addEventListener("abort", () => this.count--);
    if (response.closed) closing.abort();
    response.once("close", () => closing.abort());
    const frames = this.frames(chat, Math.min(lastId ?? stored, stored), closing.signal);
    return new ReadableStream({
      async pull(controller) {
        // After a failed read the stream ends, and the client asks again from its last id.
        const next = await frames.next().catch(() => undefined);
        if (next?.value) controller.enqueue(Buffer.from(next.value));
        else controller.close();
      },
    });
  }

  private async *frames(chat: string, start: number, signal: AbortSignal): AsyncGenerator<string, void> {
    if (signal.aborted) return;
    let cursor = start;
    let hasNews = true;
    let wake = (): void => {};
    const notice = (changed: string): void => {
      if (changed !== chat) return;
      hasNews = true;
      wake();
    };
    this.overview.watch(notice, signal);
    signal.addEventListener("abort", () => wake());
    // The id lets a client resume even if it loses the connection before its first event.
    yield `retry: 2000\nid: ${cursor}\n\n`;
    while (!signal.aborted) {
      if (!hasNews) {
        const heartbeat = setTimeout(() => wake(), HEARTBEAT_MS);
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
        clearTimeout(heartbeat);
        if (!hasNews) yield ": heartbeat\n\n";
        continue;
      }
      hasNews = false;
      const log = (await this.overview.chat(chat))?.events;
      if (!log || cursor >= log.count) continue;
      const from = Math.max(cursor, log.count - log.kept);
      const to = Math.min(from + BATCH, log.count);
      for (const { sequence, value } of await log.range(from, to)) {
        if (sequence > cursor) yield frame(sequence, "gap", { missed: sequence - cursor });
        cursor = sequence + 1;
        yield frame(cursor, value.type, { ...value.data, at: value.at });
      }
      if (cursor < to) yield frame(to, "gap", { missed: to - cursor });
      cursor = to;
      hasNews ||= cursor < log.count;
    }
  }
}

function frame(id: number, event: string, data: object): string {
  return `id: ${id}\nevent: ${event}\ndata: ${JSON.stringify(data)}\n\n`;
}
