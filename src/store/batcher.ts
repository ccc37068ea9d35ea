/** Keeps one SQL statement far below the limits on parameters. */
const LARGEST_BATCH = 1_000;

/** Applies items in order, one batch at a time: whatever arrives during a batch shares the next. */
export class Batcher<T> {
  private readonly apply: (items: T[]) => Promise<unknown>;
  private gathering?: T[];
  private last: Promise<void> = Promise.resolve();

  constructor(apply: (items: T[]) => Promise<unknown>) {
    this.apply = apply;
  }

  /** Settles as the item's batch does. */
  add(item: T): Promise<void> {
    if (this.gathering && this.gathering.length < LARGEST_BATCH) {
      this.gathering.push(item);
      return this.last;
    }
    const batch = [item];
    const run = async (): Promise<void> => {
      // Replies to one batch wake many callers at once; all of them get to join the next.
      await new Promise(setImmediate);
      if (this.gathering === batch) this.gathering = undefined;
      await this.apply(batch);
    };
    this.gathering = batch;
    this.last = this.last.then(run, run);
    return this.last;
  }
}
