import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import type { ChatHandle } from "../chat/handle.ts";
import type { Timer } from "../features/feature.ts";
import type { Shared } from "./parts.ts";

const RETRY_MS = 30_000;

/** Runs a chat's timers that are due, such as a scheduled run or a look at a pull request. */
export class Timers {
  /** A timer is changing the folder, so no job or command may start. */
  isExclusive = false;
  private readonly running = new Map<Timer, { controller: AbortController; ended: Promise<void> }>();
  private readonly exclusive = new PQueue({ concurrency: 1 });

  constructor(
    private readonly chat: ChatHandle,
    private readonly shared: Pick<Shared, "features" | "log" | "timerQueues">,
    private readonly onChange: () => void,
  ) {}

  get isBusy(): boolean {
    return this.running.size > 0;
  }

  poke(): void {
    for (const { timers = {} } of this.shared.features)
      for (const [name, timer] of Object.entries(timers))
        if (!this.running.has(timer) && (timer.dueAt(this.chat.record) ?? Infinity) <= Date.now())
          this.run(name, timer);
  }

  exclusively(work: () => Promise<void>): Promise<void> {
    return this.exclusive.add(() => {
      this.isExclusive = true;
      return work().finally(() => {
        this.isExclusive = false;
        // Any edit, even an empty one, releases the folder and starts what had to wait.
        this.chat.update(() => {}).catch(() => {});
      });
    });
  }

  /** Resolves when the running timers, and their processes, have ended. */
  async interrupt(): Promise<void> {
    const all = [...this.running.values()];
    for (const { controller } of all) controller.abort();
    await Promise.all(all.map(({ ended }) => ended));
  }

  private run(name: string, timer: Timer): void {
    const { log, timerQueues } = this.shared;
    const controller = new AbortController();
    const { signal } = controller;
    const queue = timerQueues.get(timer.limit) ?? new PQueue(timer.limit);
    timerQueues.set(timer.limit, queue);
    let working: Promise<void> | undefined;
    const work = (): Promise<void> => {
      working = timer.run(this.chat, signal);
      return working;
    };
    const ended = queue
      .add(work, { signal })
      // The queue lets go at once when the signal aborts.
      .finally(() => working)
      .catch(async (err) => {
        if (signal.aborted) return;
        log.error({ err, chat: this.chat.id, timer: name }, "A timer's work failed, and will be tried again");
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      })
      .finally(() => {
        this.running.delete(timer);
        this.onChange();
      });
    this.running.set(timer, { controller, ended });
  }
}
