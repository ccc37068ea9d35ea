import { setTimeout as sleep } from "node:timers/promises";
import { Unanswered } from "../failures.ts";
import type { Call, Link } from "../link.ts";

const PAUSE_MS = 500;

/** A machine's connection to the gateway, which follows the gateway across restarts. */
export class Uplink {
  private last = "";

  constructor(
    readonly link: Link,
    private gateway: string,
  ) {}

  isCurrent(session: string): boolean {
    return session === this.gateway;
  }

  /** Fails the calls that wait for the gateway's previous run, so that their callers retry with the new run. */
  follow(gateway: string): void {
    // Two reads of the roster may return out of order.
    if (gateway === this.gateway || gateway === this.last) return;
    [this.last, this.gateway] = [this.gateway, gateway];
    this.link.forget(this.last);
  }

  ask<Input, Output>(call: Call<Input, Output>, input: Input, signal?: AbortSignal): Promise<Output> {
    return this.link.call(this.gateway, call, input, signal);
  }

  /** Waits for a gateway that is away, until `signal` aborts. Only for calls that do no harm when repeated. */
  async insist<Input, Output>(
    call: Call<Input, Output>,
    input: Input,
    signal: AbortSignal,
    onWait?: (reason: string) => void,
  ): Promise<Output> {
    for (;;) {
      try {
        return await this.ask(call, input, signal);
      } catch (error) {
        if (!(error instanceof Unanswered) || signal.aborted) throw error;
        onWait?.(error.message);
        await sleep(PAUSE_MS, undefined, { signal });
      }
    }
  }
}
