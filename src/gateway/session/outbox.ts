import { setTimeout as sleep } from "node:timers/promises";
import { type Adapter, DeliveryError, type DeliveryProblem, type Outgoing } from "../../adapters/adapter.ts";
import { isLive } from "../../goal/goal.ts";
import { messageOf } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { head, randomId } from "../../util/text.ts";
import type { Chat } from "../chat/chat.ts";
import type { OutboxEntry } from "../chat/record.ts";
import { keepForSending } from "../files/outgoing.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 60_000;
const GIVE_UP_AFTER_MS = 3 * 24 * 3_600_000;
const STALE_PROGRESS_MS = 20_000;
/** Anything longer goes to a chat app as a file. */
const LONGEST_TEXT = 16_000;

/** Delivers a chat's stored messages in order. The agent never waits for it. */
export class Outbox {
  isBusy = false;
  private readonly chat: Chat;
  private readonly adapter: Adapter;
  private readonly closing: AbortSignal;
  private readonly onMoved: (to: string) => Promise<void>;
  /** What is sent but not yet stored as sent, so that a failing store causes no repeats. */
  private delivered = { id: "", steps: 0 };
  /** Progress written before this moment sat behind a rate limit. */
  private heldUpUntil = 0;

  constructor(chat: Chat, adapter: Adapter, closing: AbortSignal, onMoved: (to: string) => Promise<void>) {
    this.chat = chat;
    this.adapter = adapter;
    this.closing = closing;
    this.onMoved = onMoved;
  }

  poke(): void {
    if (this.isBusy || !this.next()) return;
    this.isBusy = true;
    void this.drain().finally(() => {
      this.isBusy = false;
      this.chat.onChange();
    });
  }

  /** One attempt, for news that the store itself is failing. */
  sendUnstored(text: string): void {
    const message = { id: randomId(), markdown: this.chat.services.mask(literal(text)), loud: true };
    this.adapter
      .prepare(this.chat.address, message)[0]?.()
      .catch(() => {});
  }

  private next(): OutboxEntry | undefined {
    const { outbox, unreachable } = this.chat.record;
    return unreachable || this.closing.aborted ? undefined : outbox[0];
  }

  private async drain(): Promise<void> {
    const { log, counters } = this.chat.services;
    let failures = 0;
    for (let entry = this.next(); entry; entry = this.next()) {
      try {
        await this.deliver(entry);
        failures = 0;
      } catch (err) {
        counters.deliveryFailures++;
        log.warn({ err, chat: this.chat.id }, "A message was not delivered yet");
        const asked = err instanceof DeliveryError && err.problem.kind === "retry" ? err.problem.afterMs : undefined;
        const waitMs = asked ?? Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures++);
        if (asked) this.heldUpUntil = Date.now() + asked;
        await sleep(waitMs, undefined, { signal: this.closing }).catch(() => {});
      }
    }
  }

  /** Throws only what is worth trying again. */
  private async deliver(entry: OutboxEntry): Promise<void> {
    if (this.isStale(entry)) return this.remove(entry);
    if (this.delivered.id !== entry.id) this.delivered = { id: entry.id, steps: entry.stepsSent };
    const steps = this.adapter.prepare(this.chat.address, await this.fitted(entry));
    for (const step of steps.slice(this.delivered.steps)) {
      try {
        await step();
      } catch (error) {
        const problem: DeliveryProblem = error instanceof DeliveryError ? error.problem : { kind: "rejected" };
        if (problem.kind === "retry" && Date.now() - entry.createdAt < GIVE_UP_AFTER_MS) throw error;
        if (problem.kind === "moved") return this.onMoved(problem.to);
        if (problem.kind === "gone") return markUnreachable(this.chat, messageOf(error));
        return this.remove(entry, messageOf(error));
      }
      const stepsSent = ++this.delivered.steps;
      if (stepsSent === steps.length) break;
      await this.chat.update(({ record }) => Object.assign(record.outbox[0] ?? {}, { stepsSent }));
    }
    this.chat.services.counters.delivered++;
    return this.remove(entry);
  }

  private isStale({ isProgress, stepsSent, createdAt }: OutboxEntry): boolean {
    const isLate = createdAt < Math.max(this.heldUpUntil, Date.now() - STALE_PROGRESS_MS);
    return isProgress === true && stepsSent === 0 && isLate && this.chat.record.outbox.length > 1;
  }

  private async fitted(entry: OutboxEntry): Promise<Outgoing> {
    if (entry.markdown.length <= LONGEST_TEXT || entry.file || !this.adapter.cards) return entry;
    const file = await keepForSending(this.chat, "message.md", entry.markdown, entry.id);
    const opening = head(entry.markdown.split("```")[0] ?? "", 500);
    const lastLine = entry.isProgress ? (/\n↻.*$/.exec(entry.markdown)?.[0] ?? "") : "";
    return { ...entry, file, markdown: `${opening}\n\nThe whole text is in the file.${lastLine}` };
  }

  private remove(entry: OutboxEntry, failure?: string): Promise<void> {
    if (failure) this.chat.services.log.error({ chat: this.chat.id, failure }, "A message could not be delivered");
    return this.chat.update((change) => {
      change.record.outbox = change.record.outbox.filter(({ id }) => id !== entry.id);
      if (!failure || entry.isApology) return;
      const what = entry.file ? `The file ${entry.file.name}` : `The message "${head(entry.markdown, 200)}"`;
      change.answers = entry.answers;
      change.post(literal(`${what} could not be delivered: ${failure}`), { isApology: true });
    });
  }
}

/** Nobody would hear of the goal's end or be able to stop it, so it pauses. */
export function markUnreachable(chat: Chat, reason: string): Promise<void> {
  return chat.update((change) => {
    const { goal } = change.record;
    change.record.unreachable = true;
    if (goal && isLive(goal)) {
      change.apply({ type: "failed", goalId: goal.id, reason: `the bot could not write to this chat (${reason})` });
    }
  });
}
