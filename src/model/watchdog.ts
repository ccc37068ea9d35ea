import { rightOfWay } from "../util/right-of-way.ts";

/** Node's own fetch gives up on a connection that is silent for this long. */
const NODES_PATIENCE_MS = 300_000;
/** A server may keep a stream alive for ever. A reply gets an hour, or this many idle times if that is longer. */
const IDLE_TIMES = 10;
const LEAST_TOTAL_MS = 3_600_000;
/** The timeout that the SDKs are given, since the watchdog alone decides when to give up. */
export const NO_TIMEOUT_MS: number = 2 ** 31 - 1;

export interface Watchdog {
  readonly signal: AbortSignal;
  /** Restarts the idle timer on every byte that arrives, even on the keep-alive comments that the SDKs hide. */
  fetch: typeof fetch;
  stop(): void;
}

/**
 * A signal for one request, aborted with `parent` or after `idleMs` of silence. An SDK's own timeout ends when the
 * headers arrive, and an SDK never removes its listener from the signal that it is given.
 */
export function startWatchdog(parent: AbortSignal, idleMs: number): Watchdog {
  const controller = new AbortController();
  const totalMs = Math.min(Math.max(LEAST_TOTAL_MS, IDLE_TIMES * idleMs), NO_TIMEOUT_MS);
  const after = (ms: number, reason: string): NodeJS.Timeout =>
    setTimeout(() => controller.abort(new Error(reason)), ms);
  const idle = after(idleMs, `No answer for ${idleMs / 1000} s. A slow model needs more GOALPOST_STREAM_IDLE_SECONDS`);
  const total = after(totalMs, `The reply had not ended after ${totalMs / 1000} s`);
  const abort = (): void => controller.abort(parent.reason);
  parent.addEventListener("abort", abort);
  if (parent.aborted) abort();
  // A request knows no chat, so the command that it would wait for may be the /stop that ends it.
  const aborted = new Promise((resolve) => controller.signal.addEventListener("abort", resolve));
  const giveWay = (): Promise<unknown> => Promise.race([rightOfWay.giveWay(""), aborted]);
  return {
    signal: controller.signal,
    async fetch(address, options) {
      const dispatcher = idleMs >= NODES_PATIENCE_MS ? await withoutTimeouts() : undefined;
      await giveWay();
      const response = await fetch(address, { ...options, dispatcher });
      idle.refresh();
      await giveWay();
      const watched = new TransformStream({
        transform(chunk, next) {
          idle.refresh();
          next.enqueue(chunk);
        },
      });
      return new Response(response.body?.pipeThrough(watched), response);
    },
    stop() {
      clearTimeout(idle);
      clearTimeout(total);
      parent.removeEventListener("abort", abort);
    },
  };
}

async function withoutTimeouts(): Promise<RequestInit["dispatcher"]> {
  const patient: unknown = (await import("undici"))
    .getGlobalDispatcher()
    .compose((dispatch) => (options, handler) => dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler));
  // Node declares the same class in its own copy of undici.
  return patient as RequestInit["dispatcher"];
}
