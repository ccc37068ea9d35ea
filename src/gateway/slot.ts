import PQueue from "p-queue";

/** Within one priority the order is first come, first served, which rotates the goals fairly. */
export const PRIORITY = { user: 2, underway: 1, goal: 0 } as const;
const MAX_EXTRA_SLOTS = 32;

/**
 * Limits the jobs that run over all chats. A job that waits for a command keeps its slot, or there would be no limit on
 * builds. Each such job adds one extra slot, which only a user's message may take.
 */
export class Slots {
  readonly queue: PQueue;
  private readonly counts = { users: 0, inCommands: 0 };

  constructor(readonly limit: number) {
    this.queue = new PQueue({ concurrency: limit });
  }

  count(kind: keyof Slots["counts"], change: number): void {
    this.counts[kind] += change;
    this.queue.concurrency = this.limit + Math.min(this.counts.users, this.counts.inCommands, MAX_EXTRA_SLOTS);
  }
}

/** A chat's hold on one of the slots. */
export class Slot {
  private free: (() => void) | undefined;
  private isUsers = false;
  private isInCommand = false;

  constructor(private readonly slots: Slots) {}

  /** Rejects if `signal` aborts before a slot is free. Call `release` afterwards either way. */
  take(priority: number, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    // p-queue frees the slot of an aborted task that still runs, so p-queue gets the signal only while the task waits.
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
      this.slots.queue.add(hold, { priority, signal: waiting.signal }).catch(reject);
      // Counted only after the job is queued, so that no other job takes the extra slot.
      this.isUsers = priority === PRIORITY.user;
      if (this.isUsers) this.slots.count("users", 1);
    });
  }

  /** Says whether the job is waiting for a tool or a gate. */
  setInCommand(isInCommand: boolean): void {
    this.slots.count("inCommands", Number(isInCommand) - Number(this.isInCommand));
    this.isInCommand = isInCommand;
  }

  release(): void {
    this.setInCommand(false);
    if (this.isUsers) this.slots.count("users", -1);
    this.isUsers = false;
    this.free?.();
    this.free = undefined;
  }

  /** Lets a user who waits in another chat go first. */
  async giveWay(signal: AbortSignal): Promise<void> {
    if (this.slots.queue.sizeBy({ priority: PRIORITY.user }) === 0) return;
    this.release();
    await this.take(PRIORITY.underway, signal);
  }
}
