import { setTimeout as sleep } from "node:timers/promises";
import { Unanswered } from "../failures.ts";
import type { Call, Link } from "../link.ts";

const PAUSE_MS = 500;

/** A machine's way to the gateway, whichever run of it is the current one. */
export class Uplink {
  private last = "";

  constructor(
    readonly link: Link,
    private gateway: string,
  ) {}

  isCurrent(session: string): boolean {
    return session === this.gateway;
  }

  /** The calls that wait for the last run fail, so that their callers turn to this one. */
  follow(gateway: string): void {
    // Of two reads of the roster, the earlier may be the later to return.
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
