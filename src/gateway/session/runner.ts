import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import type { Goal } from "../../goal/goal.ts";
import { StoreError } from "../../store/store.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import type { ChatRecord } from "../chat/record.ts";
import { check } from "../jobs/check.ts";
import type { Job } from "../jobs/job.ts";
import { judge } from "../jobs/judge.ts";
import { takeTurn } from "../jobs/turn.ts";
import { PRIORITY } from "./slot.ts";

const STORE_RETRY_MS = 1000;
const STORE_FAILURES_IN_A_ROW = 3;

interface Work {
  priority: number;
  run(job: Job): Promise<void>;
  /** The goal as it stood when its evaluation began. */
  evaluates?: Goal;
}

/** Commands come first, then the open turn, then users' messages, and only then the goal's next step. */
function nextWork({ inbox, turn, goal }: ChatRecord): Work | undefined {
  if (inbox.some((entry) => entry.isCommand)) return undefined;
  if (turn) return { priority: turn.kind === "user" ? PRIORITY.user : PRIORITY.underway, run: takeTurn };
  if (inbox[0]) return inbox[0].heldUntil ? undefined : { priority: PRIORITY.user, run: takeTurn };
  if (!goal?.step) return undefined;
  const evaluate = goal.step.kind === "check" ? check : goal.step.kind === "judge" ? judge : undefined;
  if (!evaluate) return { priority: PRIORITY.goal, run: takeTurn };
  return { priority: PRIORITY.underway, run: (job) => evaluate(job, goal), evaluates: goal };
}

/** Runs a chat's jobs, one at a time. It keeps no list of them: the stored record says what is next. */
export class Runner {
  private readonly parts: Omit<Job, "signal">;
  private readonly warn: (text: string) => void;
  private readonly queue = new PQueue({ concurrency: 1 });
  private current: { work: Work; started: boolean; controller: AbortController; ended: Promise<void> } | undefined;
  private enabled = false;
  private storeFailures = 0;

  constructor(parts: Omit<Job, "signal">, warn: (text: string) => void) {
    this.parts = parts;
    this.warn = warn;
    this.queue.on("idle", () => parts.chat.onChange());
  }

  get isBusy(): boolean {
    return this.queue.pending > 0;
  }

  /** A job has its slot and is running. */
  get isWorking(): boolean {
    return this.current?.started === true;
  }

  enable(enabled: boolean): void {
    this.enabled = enabled;
  }

  poke(): void {
    const work = this.enabled ? nextWork(this.parts.chat.record) : undefined;
    if (this.current && this.isOvertaken(this.current, work)) this.current.controller.abort();
    if (work && !this.isBusy) void this.queue.add(() => this.run(work));
  }

  /** Resolves when the job, and every process that it started, has really ended. */
  async interrupt(): Promise<void> {
    this.current?.controller.abort();
    await this.current?.ended;
  }

  private isOvertaken({ work, started }: { work: Work; started: boolean }, next: Work | undefined): boolean {
    if (!started) return next !== undefined && next.priority > work.priority;
    const { goal } = this.parts.chat.record;
    if (!work.evaluates) return false;
    // Its result would be ignored. A paused goal still lets the step in flight finish.
    return goal?.id !== work.evaluates.id || (goal.status === "active" && goal.revision !== work.evaluates.revision);
  }

  private async run(work: Work): Promise<void> {
    const controller = new AbortController();
    const current = { work, started: false, controller, ended: Promise.resolve() };
    this.current = current;
    current.ended = this.attempt(current);
    await current.ended;
    this.current = undefined;
  }

  private async attempt(current: { work: Work; started: boolean; controller: AbortController }): Promise<void> {
    const { chat, slot } = this.parts;
    const { signal } = current.controller;
    try {
      await slot.take(current.work.priority, signal);
      // The wait for a slot can be long, so the choice is made again.
      const work = this.enabled && !signal.aborted ? nextWork(chat.record) : undefined;
      if (!work) return;
      Object.assign(current, { work, started: true });
      await work.run({ ...this.parts, signal });
      this.storeFailures = 0;
    } catch (error) {
      slot.release();
      if (!signal.aborted) await this.recover(error, signal);
    } finally {
      slot.release();
      chat.activity = undefined;
    }
  }

  /** Holds the chat until the store takes writes again, so that nothing is spent that cannot be counted. */
  private async recover(error: unknown, signal: AbortSignal): Promise<void> {
    const { chat } = this.parts;
    if (!(error instanceof Refusal)) chat.services.log.error({ err: error, chat: chat.id }, "A job failed");
    const mayRetry = error instanceof StoreError && ++this.storeFailures < STORE_FAILURES_IN_A_ROW;
    if (error instanceof StoreError && this.storeFailures === 1) {
      this.warn(`Goalpost cannot save its work (${messageOf(error)}). It holds until the store works again.`);
    }
    while (!signal.aborted) {
      try {
        if (error instanceof StoreError) await sleep(STORE_RETRY_MS, undefined, { signal });
        await (mayRetry ? chat.update(() => {}) : this.giveUp(messageOf(error)));
        return;
      } catch (next) {
        error = next instanceof StoreError ? next : new StoreError(messageOf(next));
      }
    }
  }

  /** Ends the failed work visibly, so that it is not tried for ever. */
  private giveUp(reason: string): Promise<void> {
    const wasUsers = this.current?.work.priority === PRIORITY.user;
    return this.parts.chat.update((change) => {
      const { record } = change;
      if (wasUsers) {
        change.answers = record.turn?.message?.id ?? record.inbox.shift()?.id;
        change.post(`I could not answer that: ${literal(reason)}`);
      } else if (record.goal) {
        change.apply({ type: "failed", goalId: record.goal.id, reason });
      }
      record.turn = undefined;
    });
  }
}
