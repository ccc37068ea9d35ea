import PQueue from "p-queue";

/** Lets at most `calls` callers per key through in any `perMs`, first come first served. */
export class Pacer {
  /** A caller holds its place in the queue for `perMs` after it was let through. */
  private readonly queues = new Map<string, PQueue>();

  constructor(
    private readonly calls: number,
    private readonly perMs: number,
  ) {}

  get size(): number {
    return this.queues.size;
  }

  /** How many callers would get through at once. */
  room(key: string): number {
    return this.calls - (this.queues.get(key)?.pending ?? 0);
  }

  wait(key: string): Promise<void> {
    const queue =
      this.queues.get(key) ?? new PQueue({ concurrency: this.calls }).on("idle", () => this.queues.delete(key));
    this.queues.set(key, queue);
    return new Promise((letThrough) =>
      queue.add(() => {
        letThrough();
        return new Promise((leave) => setTimeout(leave, this.perMs).unref());
      }),
    );
  }
}
