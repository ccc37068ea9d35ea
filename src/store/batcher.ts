import PQueue from "p-queue";

/** Keeps one SQL statement far below the limits on parameters. */
const LARGEST_BATCH = 1_000;

/** Applies items in order, one batch at a time: items that arrive during a batch share the next batch. */
export class Batcher<T> {
  private readonly queue = new PQueue({ concurrency: 1 });
  private gathering?: { items: T[]; applied: Promise<void> };

  constructor(private readonly apply: (items: T[]) => Promise<unknown>) {}

  /** Settles as the item's batch does. */
  add(item: T): Promise<void> {
    if (!this.gathering || this.gathering.items.length >= LARGEST_BATCH) {
      const items: T[] = [];
      const applied = this.queue.add(async () => {
        // Replies to one batch wake many callers at once; this pause lets them all join the next batch.
        await new Promise(setImmediate);
        if (this.gathering?.items === items) this.gathering = undefined;
        await this.apply(items);
      });
      this.gathering = { items, applied };
    }
    this.gathering.items.push(item);
    return this.gathering.applied;
  }
}
