import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { answeredBy, isOutdated, plan } from "../loop/plan.ts";
import { settle, settleAborted } from "../loop/settle.ts";
import { StoreError } from "../store/store.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import type { Order, Result } from "../work/order.ts";
import { CATCH_UP_MS, type ChatParts } from "./parts.ts";
import { PRIORITY } from "./slot.ts";

const STORE_FAILURES_IN_A_ROW = 3;

export type RunJob = (order: Order, signal: AbortSignal) => Promise<Result>;

interface RunnerParts extends ChatParts {
  log: Log;
  run: RunJob;
  warn(text: string): void;
  onIdle(): void;
}

interface Attempt {
  order: Order;
  hasSlot: boolean;
  controller: AbortController;
  ended?: Promise<void>;
}

/** Runs a chat's jobs, one at a time. There is no list of jobs: the stored record says what is next. */
export class Runner {
  isEnabled = false;
  private readonly queue = new PQueue({ concurrency: 1 });
  private current: Attempt | undefined;
  private readyTurn: string | undefined;
  private storeFailures = 0;

  constructor(private readonly parts: RunnerParts) {
    this.queue.on("idle", parts.onIdle);
  }

  get isBusy(): boolean {
    return this.queue.pending > 0;
  }

  get isWorking(): boolean {
    return this.current?.hasSlot === true;
  }

  isAnswering(messageId: string): boolean {
    return this.current?.hasSlot === true && answeredBy(this.current.order) === messageId;
  }

  poke(): void {
    const { current } = this;
    const order = this.plan();
    if (current?.hasSlot && isOutdated(current.order, this.parts.chat.record)) current.controller.abort();
    // A more urgent order queues for a slot again, further ahead.
    if (current && !current.hasSlot && order && priorityOf(order) > priorityOf(current.order))
      current.controller.abort();
    if (order && !this.isBusy) void this.queue.add(() => this.start(order));
  }

  /** Resolves when the job, and every process that it started, has really ended. */
  async interrupt(): Promise<void> {
    this.current?.controller.abort();
    await this.current?.ended;
  }

  private plan(): Order | undefined {
    return this.isEnabled ? plan(this.parts.chat.record, this.readyTurn) : undefined;
  }

  private async start(order: Order): Promise<void> {
    this.current = { order, hasSlot: false, controller: new AbortController() };
    this.current.ended = this.attempt(this.current);
    await this.current.ended;
    this.current = undefined;
  }

  private async attempt(current: Attempt): Promise<void> {
    const { chat, slot, activity } = this.parts;
    const { signal } = current.controller;
    try {
      // No job runs while the store could not record its result.
      if (chat.isUnsaved) await chat.untilWritable(signal);
      if (chat.hadOutage) await this.catchUp(signal);
      await slot.take(priorityOf(current.order), signal);
      // The wait for a slot can be long, so the order is planned again. A turn keeps the slot that it was opened in.
      for (let order = this.plan(); order && !signal.aborted; order = this.readyTurn ? this.plan() : undefined) {
        Object.assign(current, { order, hasSlot: true });
        this.readyTurn = undefined;
        const result = await this.parts.run(order, signal);
        await chat.update((edit) => (signal.aborted ? settleAborted(edit, result) : settle(edit, order, result)));
        if (order.kind !== "turn" && !signal.aborted) this.readyTurn = chat.record.turn?.id;
      }
      this.storeFailures = 0;
    } catch (error) {
      slot.release();
      if (!signal.aborted) await this.recover(current.order, error, signal);
    } finally {
      slot.release();
      activity.clear();
    }
  }

  /** A /stop may be waiting behind a message that could not be stored. */
  private async catchUp(signal: AbortSignal): Promise<void> {
    const { chat, adapter } = this.parts;
    const over = new AbortController();
    const either = AbortSignal.any([signal, over.signal]);
    const waits = [adapter.caughtUp?.(either), sleep(CATCH_UP_MS, undefined, { signal: either })];
    await Promise.race(waits).finally(() => over.abort());
    chat.hadOutage = false;
  }

  /** A job that failed because of the store is run again. Any other failure is reported, and not tried again. */
  private async recover(order: Order, error: unknown, signal: AbortSignal): Promise<void> {
    const { chat, log, activity, warn } = this.parts;
    if (!(error instanceof Refusal)) log.error({ err: error, chat: chat.id }, "A job failed");
    if (error instanceof StoreError) {
      if (++this.storeFailures === 1) {
        warn(`Work is on hold, and goes on by itself once it can be saved. ${error.message}`);
      }
      activity.show("waiting for the store");
      await chat.untilWritable(signal);
      if (this.storeFailures < STORE_FAILURES_IN_A_ROW && !signal.aborted) return;
    }
    this.storeFailures = 0;
    while (!signal.aborted) {
      try {
        return await chat.update((edit) => settle(edit, order, { kind: "failed", reason: messageOf(error) }));
      } catch {
        await chat.untilWritable(signal);
      }
    }
  }
}

function priorityOf(order: Order): number {
  return answeredBy(order) ? PRIORITY.user : order.kind === "prepare" ? PRIORITY.goal : PRIORITY.underway;
}
