import PQueue from "p-queue";

/** Lets one piece of work at a time have each key, in the order of asking. */
export class Locks {
  private readonly queues = new Map<string, PQueue>();

  isHeld(key: string): boolean {
    return this.queues.has(key);
  }

  /** p-queue would free the key as soon as `signal` aborts, while the work still runs. So only the wait can abort. */
  async hold<Result>(key: string, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    signal.throwIfAborted();
    const { queues } = this;
    const queue = queues.get(key) ?? new PQueue({ concurrency: 1 }).on("idle", () => queues.delete(key));
    queues.set(key, queue);
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort(signal.reason);
    signal.addEventListener("abort", giveUp);
    const begin = (): Promise<Result> => {
      signal.removeEventListener("abort", giveUp);
      return work();
    };
    return queue.add(begin, { signal: waiting.signal });
  }
}
