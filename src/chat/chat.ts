import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import type { Trace } from "../goal/trace.ts";
import { type Message, messageSchema } from "../model/model.ts";
import { type Store, StoreError } from "../store/store.ts";
import { Transcript } from "../store/transcript.ts";
import type { Log } from "../util/log.ts";
import { rightOfWay } from "../util/right-of-way.ts";
import type { Mask } from "../util/secrets.ts";
import { randomId } from "../util/text.ts";
import { Edit, type Listener } from "./edit.ts";
import { KEPT_EVENTS, type Logs, logsOf } from "./logs.ts";
import { type ChatRecord, recordKey } from "./record.ts";

const STORE_RETRY_MS = 1000;

export interface ChatHooks {
  /** Throws to refuse the edit. */
  beforeSave(next: ChatRecord): Promise<void>;
  /** Called after every update. `stored` is undefined if the update failed. */
  afterUpdate(stored?: Edit): void;
}

/** A chat's stored state, and the one way to edit it. */
export class Chat {
  readonly logs: Logs;
  /** The store has failed since the last job began, so commands may be held up at the platform. */
  hadOutage = false;
  private lastSaveFailed = false;
  private readonly deferred: ((edit: Edit) => void)[] = [];
  private readonly updates = new PQueue({ concurrency: 1 });
  private transcript: Transcript<Message> | undefined;

  constructor(
    readonly id: string,
    private current: ChatRecord,
    private readonly parts: { store: Store; log: Log; mask: Mask; features: readonly Listener[] },
    private readonly hooks: ChatHooks,
  ) {
    this.logs = logsOf(parts.store, id);
  }

  /** Always matches the store: an edit shows here only after its write. */
  get record(): Readonly<ChatRecord> {
    return this.current;
  }

  get address(): string {
    return this.current.address ?? this.id;
  }

  get isUpdating(): boolean {
    return this.updates.pending > 0;
  }

  /** The store refused the last edit, or has yet to take a deferred edit. */
  get isUnsaved(): boolean {
    return this.lastSaveFailed || this.deferred.length > 0;
  }

  /** Runs `make` on a copy of the record and stores the result. If either step fails, the record is unchanged. */
  async update<Result>(make: (edit: Edit) => Result): Promise<Result> {
    let stored: Edit | undefined;
    const update = async (): Promise<Result> => {
      await rightOfWay.giveWayIfClaimed(this.id);
      const edit = new Edit(this.current, Date.now(), randomId, this.parts.mask, this.parts.features);
      const deferred = [...this.deferred];
      for (const earlier of deferred) earlier(edit);
      const result = make(edit);
      await this.save(edit).catch((error) => {
        if (error instanceof StoreError) Object.assign(this, { lastSaveFailed: true, hadOutage: true });
        throw error;
      });
      this.lastSaveFailed = false;
      this.deferred.splice(0, deferred.length);
      for (const act of edit.afterSave) act();
      stored = edit;
      await rightOfWay.giveWayIfClaimed(this.id);
      return result;
    };
    return this.updates.add(update).finally(() => this.hooks.afterUpdate(stored));
  }

  /** Queues an edit for the next successful write. */
  defer(make: (edit: Edit) => void): void {
    this.deferred.push(make);
  }

  /** Posts a silent message. */
  tell(markdown: string, file?: ChatRecord["outbox"][number]["file"]): Promise<void> {
    return this.update((edit) => edit.post(markdown, { tone: "info", file }));
  }

  /** Resolves once the store takes this chat's writes again, or `signal` aborts. */
  async untilWritable(signal: AbortSignal): Promise<void> {
    this.hadOutage = true;
    while (!signal.aborted) {
      try {
        await sleep(STORE_RETRY_MS, undefined, { signal });
        // Writing an unchanged record would succeed even on a full disk.
        await this.parts.store.check();
        return await this.update(() => {});
      } catch (err) {
        this.parts.log.debug({ err, chat: this.id }, "Still waiting for the store");
      }
    }
  }

  /** The goal's turns among the chat's last `limit`, oldest first. */
  async traces(limit: number): Promise<Trace[]> {
    const { traceCount, goal } = this.current;
    const entries = await this.logs.traces.range(Math.max(0, traceCount - limit), traceCount);
    return entries.map(({ value }) => value).filter(({ goalId }) => goal && goalId === goal.id);
  }

  /** What users have written, as far back as the log of events goes. */
  async usersMessages(): Promise<string[]> {
    const { eventCount } = this.current;
    const entries = await this.logs.events.range(eventCount - KEPT_EVENTS, eventCount);
    return entries.flatMap(({ value: { type, data } }) =>
      type === "message" && data.from === "user" ? String(data.text) : [],
    );
  }

  async history(): Promise<Transcript<Message>> {
    if (this.transcript) return this.transcript;
    this.transcript = await Transcript.open(this.parts.store, this.id, messageSchema);
    if (this.transcript.damaged) {
      await this.update((edit) => edit.post("The stored conversation is damaged. It is kept, and a new one begins."));
    }
    return this.transcript;
  }

  private async save({ record, events, traces, goals, findings }: Edit): Promise<void> {
    const { store, log } = this.parts;
    await this.hooks.beforeSave(record);
    const [last] = findings ? await this.traces(1) : [];
    const amended = last && { ...last, ...findings, tokens: last.tokens + (findings?.tokens ?? 0) };
    // Readers skip a missing log entry, so only the record decides whether the edit happened.
    const entries = [
      ...events.map(({ sequence, event }) => this.logs.events.put(sequence, event)),
      ...traces.map(({ sequence, trace }) => this.logs.traces.put(sequence, trace)),
      ...goals.map(({ sequence, archived }) => this.logs.goals.put(sequence, archived)),
      ...(amended ? [this.logs.traces.put(this.current.traceCount - 1, amended)] : []),
    ].map((write) => write.catch((err) => log.error({ err, chat: this.id }, "A log entry was not stored")));
    await Promise.all([store.write(recordKey(this.id), record), ...entries]);
    const kept = new Set(record.pastGoals.map(({ id }) => id));
    const expired = this.current.pastGoals.filter(({ id }) => !kept.has(id));
    this.current = record;
    for (const { sequence } of expired)
      await this.logs.goals
        .remove(sequence)
        .catch((err) => log.error({ err, chat: this.id }, "A goal was not removed"));
  }
}
