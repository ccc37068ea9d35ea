import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../../util/log.ts";
import type { Health } from "../adapter.ts";
import { describe, isAnswer, retryAfterMs } from "./api.ts";

const BACKOFF_GROWTH = 1.5;

export interface Timings {
  pollSeconds: number;
  /** How long a call may go unanswered. A poll gets this on top of `pollSeconds`. */
  requestMs: number;
  firstBackoffMs: number;
  maxBackoffMs: number;
}

export const TIMINGS: Timings = { pollSeconds: 25, requestMs: 15_000, firstBackoffMs: 50, maxBackoffMs: 10_000 };

/** Tracks whether updates are getting through, and how long to wait when they are not. */
export class Connection {
  readonly signal: AbortSignal;
  readonly #timings: Timings;
  readonly #log: Log;
  #problem: string | undefined = "connecting";
  #lastGood?: number;
  #backoffMs = 0;

  constructor(signal: AbortSignal, timings: Timings, log: Log) {
    this.signal = signal;
    this.#timings = timings;
    this.#log = log;
  }

  get isHealthy(): boolean {
    return this.#problem === undefined && !this.signal.aborted;
  }

  health(): Health {
    const state = this.signal.aborted ? "stopped" : (this.#problem ?? "connected");
    const age = this.#lastGood && `; last good contact ${Math.round((Date.now() - this.#lastGood) / 1000)} s ago`;
    return { ok: this.isHealthy, detail: `${state}${age ?? ""}` };
  }

  /** The backoff outlasts the first success, or two bots on one token would take turns at full speed. */
  succeeded(): void {
    if (this.isHealthy) this.#backoffMs = 0;
    else if (this.#backoffMs > 0) this.#log.info("Telegram is connected again");
    this.#problem = undefined;
    this.#lastGood = Date.now();
  }

  /** Records the failure and waits until the next attempt is due, or the adapter stops. */
  async backOff(error: unknown): Promise<void> {
    if (this.signal.aborted) return;
    const hint = isAnswer(error, 409) ? ". Is another program using TELEGRAM_BOT_TOKEN?" : "";
    const problem = `${describe(error)}${hint}`;
    if (problem !== this.#problem) this.#log.warn({ problem }, "Telegram updates are held up, retrying");
    this.#problem = problem;
    const { firstBackoffMs, maxBackoffMs } = this.#timings;
    this.#backoffMs = Math.min(maxBackoffMs, this.#backoffMs * BACKOFF_GROWTH || firstBackoffMs);
    await sleep(retryAfterMs(error) ?? this.#backoffMs, undefined, { signal: this.signal }).catch(() => {});
  }
}
