import type PQueue from "p-queue";

/** Within one priority the order is first come, first served, which rotates the goals fairly. */
export const PRIORITY = { user: 2, underway: 1, goal: 0 } as const;

/** A chat's hold on one of the worker slots that all chats share. */
export class Slot {
  private readonly workers: PQueue;
  private free: (() => void) | undefined;

  constructor(workers: PQueue) {
    this.workers = workers;
  }

  /** Rejects if `signal` aborts before a slot is free. */
  take(priority: number, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    // p-queue frees the slot of an aborted task that still runs, so it sees the signal only while the task waits.
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort(signal.reason);
    signal.addEventListener("abort", giveUp);
    return new Promise((resolve, reject) => {
      const hold = (): Promise<void> =>
        new Promise((free) => {
          signal.removeEventListener("abort", giveUp);
          this.free = free;
          resolve();
        });
      this.workers.add(hold, { priority, signal: waiting.signal }).catch(reject);
    });
  }

  release(): void {
    this.free?.();
    this.free = undefined;
  }

  /** Lets a user who waits in another chat go first. */
  async giveWay(signal: AbortSignal): Promise<void> {
    if (this.workers.sizeBy({ priority: PRIORITY.user }) === 0) return;
    this.release();
    await this.take(PRIORITY.underway, signal);
  }
}
