import { setTimeout as sleep } from "node:timers/promises";
import {
  type Adapter,
  DeliveryError,
  type DeliveryProblem,
  type Outgoing,
  type SendChunk,
} from "../adapters/adapter.ts";
import type { Chat } from "../chat/chat.ts";
import type { OutboxEntry } from "../chat/record.ts";
import { isLive } from "../goal/goal.ts";
import { messageOf } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { isQuiet } from "../util/quiet-hours.ts";
import { head, oneLine, randomId } from "../util/text.ts";
import type { OutgoingFiles } from "../work/files/outgoing.ts";
import type { Shared } from "./parts.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 60_000;
const GIVE_UP_AFTER_MS = 3 * 24 * 3_600_000;
const STALE_PROGRESS_MS = 20_000;
/** A longer message goes to a chat app as a file. */
const LONGEST_TEXT = 16_000;
const ABOUT_LENGTH = 40;

/** After this many failures of an upload, or this long for any message, the message itself may be at fault. */
const ATTEMPTS_BEFORE_SUSPICION = 4;
const SUSPECT_AFTER_MS = 60_000;

interface OutboxParts extends Pick<Shared, "settings" | "mask" | "log" | "counters"> {
  /** Without `outgoing`, long text goes in several messages instead of as a file. */
  outgoing?: OutgoingFiles;
  closed: AbortSignal;
  onMoved(to: string): Promise<void>;
  onChange(): void;
}

interface Sending {
  id: string;
  stepsSent: number;
  since: number;
  /** Failed attempts at the current step. */
  attempts: number;
  /** Kept so that a message is rendered once, however many steps and attempts it takes. */
  prepared?: { address: string; isMuted: boolean; steps: SendChunk[] };
  failure?: string;
  isReported?: boolean;
}

/** Delivers a chat's stored messages in order. The agent never waits for delivery. */
export class Outbox {
  isBusy = false;
  /** The entry being sent. Its step count runs ahead of the stored count, so a failing store causes no repeats. */
  private sending: Sending | undefined;
  /** Progress written before this moment sat behind a rate limit. */
  private heldUpUntil = 0;
  private backoff: AbortController | undefined;

  constructor(
    private readonly chat: Chat,
    private readonly adapter: Adapter,
    private readonly parts: OutboxParts,
  ) {}

  poke(): void {
    if (this.isBusy || !this.next()) return;
    this.isBusy = true;
    void this.drain().finally(() => {
      this.isBusy = false;
      this.parts.onChange();
    });
  }

  /** A message has come in, so an outage is probably over. A wait that the platform asked for still holds. */
  endBackoff(): void {
    this.backoff?.abort();
  }

  private next(): OutboxEntry | undefined {
    const { outbox, unreachable } = this.chat.record;
    if (this.parts.closed.aborted) return undefined;
    return unreachable ? outbox.find(({ answers }) => answers && this.adapter.canAnswer?.(answers)) : outbox[0];
  }

  private async drain(): Promise<void> {
    const { log, counters } = this.parts;
    let failures = 0;
    for (let entry = this.next(); entry; entry = this.next()) {
      try {
        await this.deliver(entry);
        failures = 0;
      } catch (err) {
        counters.deliveryFailures++;
        log.warn({ chat: this.chat.id, reason: messageOf(err) }, "A message was not delivered yet");
        const asked = err instanceof DeliveryError && err.problem.kind === "retry" ? err.problem.afterMs : undefined;
        const waitMs = asked || Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures++);
        if (asked) this.heldUpUntil = Date.now() + asked;
        this.backoff = asked ? undefined : new AbortController();
        const signal = this.backoff ? AbortSignal.any([this.parts.closed, this.backoff.signal]) : this.parts.closed;
        await sleep(Math.min(waitMs, GIVE_UP_AFTER_MS), undefined, { signal }).catch(() => {});
      }
    }
  }

  /** Sends the entry's next step. Throws only errors that are worth a retry. */
  private async deliver(entry: OutboxEntry): Promise<void> {
    const { address } = this.chat;
    if (this.sending?.id !== entry.id) {
      this.sending = { id: entry.id, stepsSent: entry.stepsSent, since: Date.now(), attempts: 0 };
    }
    const { sending } = this;
    if (sending.stepsSent === 0 && this.isStale(entry)) return this.recordProgress(entry, undefined);
    const isMuted = this.isMuted(entry);
    if (sending.prepared?.address !== address || sending.prepared.isMuted !== isMuted) {
      sending.prepared = { address, isMuted, steps: await this.stepsOf(entry, sending.stepsSent) };
    }
    const { steps } = sending.prepared;
    let isReported = false;
    try {
      await steps[sending.stepsSent]?.();
    } catch (error) {
      const reason = messageOf(error);
      let problem = problemOf(error);
      const isUpload = entry.file !== undefined && sending.stepsSent === steps.length - 1;
      if (problem.kind === "retry" && !problem.afterMs && this.keepsFailing(sending, isUpload)) {
        // If a short report gets through, the fault lies with this message and there is no outage.
        isReported = !(await this.report(
          `${isUpload ? describe(entry, 1) : "A message"} could not be delivered: ${reason}`,
        ));
      } else if (problem.kind === "rejected" && entry.isApology && !entry.file && sending.stepsSent === 0) {
        // A chat that rejects even plain text is closed to the bot, whatever error the platform gives.
        if ((await this.report("A message could not be delivered."))?.kind === "rejected") problem = { kind: "gone" };
      }
      // Counted from the first attempt, since a message may have waited for days in the outbox.
      if (problem.kind === "retry" && !isReported && Date.now() - sending.since < GIVE_UP_AFTER_MS) throw error;
      if (problem.kind === "moved") return this.parts.onMoved(problem.to);
      if (problem.kind === "gone") {
        this.sending = undefined;
        return markUnreachable(this.chat, reason);
      }
      this.parts.log.error({ chat: this.chat.id, reason }, "A message was given up");
      sending.failure ??= `${describe(entry, steps.length)} could not be delivered: ${reason}`;
      sending.isReported ||= isReported;
    }
    sending.attempts = 0;
    const isDone = ++sending.stepsSent >= steps.length;
    await this.recordProgress(
      entry,
      isDone ? undefined : sending.stepsSent,
      sending.isReported ? undefined : sending.failure,
    );
    if (isDone && !sending.failure) this.parts.counters.delivered++;
  }

  private keepsFailing(sending: Sending, isUpload: boolean): boolean {
    const isOld = Date.now() - sending.since > SUSPECT_AFTER_MS;
    return ++sending.attempts >= ATTEMPTS_BEFORE_SUSPICION ? isUpload || isOld : isUpload && isOld;
  }

  /** Sends plain text once, without storing it. Resolves to the problem if the delivery failed. */
  async report(text: string): Promise<DeliveryProblem | undefined> {
    const message = { id: randomId(), markdown: literal(text), loud: !isQuiet(this.parts.settings, Date.now()) };
    return this.adapter
      .prepare(this.chat.address, message)[0]?.()
      .then(() => undefined, problemOf);
  }

  private isStale({ isProgress, createdAt }: OutboxEntry): boolean {
    if (!isProgress) return false;
    const isLate = createdAt < Math.max(this.heldUpUntil, Date.now() - STALE_PROGRESS_MS);
    return this.adapter.isCongested?.(this.chat.address) || (isLate && this.chat.record.outbox.length > 1);
  }

  /** A message that cannot be prepared fails like a rejected message, and so does not block the outbox. */
  private async stepsOf(entry: OutboxEntry, stepsSent: number): Promise<SendChunk[]> {
    try {
      const { goal } = this.chat.record;
      const about = goal && oneLine(this.parts.mask(goal.contract.objective), ABOUT_LENGTH);
      const sound = this.isMuted(entry) && { loud: false, mention: undefined };
      return this.adapter.prepare(this.chat.address, { ...(await this.fitted(entry)), about, ...sound });
    } catch (error) {
      return Array(stepsSent + 1).fill(() => Promise.reject(error));
    }
  }

  /** A night's messages stay silent when an outage holds them up until the morning, since the digest tells of them. */
  private isMuted({ isUnasked, createdAt }: OutboxEntry): boolean {
    return isUnasked === true && [createdAt, Date.now()].some((time) => isQuiet(this.parts.settings, time));
  }

  private async fitted(entry: OutboxEntry): Promise<Outgoing> {
    const { outgoing } = this.parts;
    if (entry.markdown.length <= LONGEST_TEXT || entry.file || !this.adapter.takesFiles || !outgoing) return entry;
    const file = await outgoing.keep("message.md", entry.markdown, entry.id);
    const opening = head(entry.markdown.split("```")[0] ?? "", 500);
    const lastLine = entry.footer ? `\n${entry.footer}` : "";
    return { ...entry, file, markdown: `${opening}\n\nThe whole text is in the file.${lastLine}` };
  }

  /** Stores the entry's progress, or removes the entry if `stepsSent` is undefined. Reports one failure at most. */
  private recordProgress({ id, answers }: OutboxEntry, stepsSent: number | undefined, failure?: string): Promise<void> {
    return this.chat.update((edit) => {
      const { record } = edit;
      const entry = record.outbox.find((each) => each.id === id);
      if (!entry) return;
      if (stepsSent === undefined) record.outbox = record.outbox.filter((each) => each !== entry);
      else entry.stepsSent = stepsSent;
      if (!failure || entry.isApology) return;
      // As with an apology, no further failure of this entry is reported.
      entry.isApology = true;
      edit.answers = answers;
      edit.post(literal(failure), { isApology: true });
    });
  }
}

function problemOf(error: unknown): DeliveryProblem {
  return error instanceof DeliveryError ? error.problem : { kind: "rejected" };
}

function describe({ file, markdown }: OutboxEntry, steps: number): string {
  if (file) return `The file ${file.name}`;
  return `${steps > 1 ? "A part of the" : "The"} message "${oneLine(markdown, 100)}"`;
}

/** Also pauses the goal, since nobody would hear of its end or be able to stop it. */
export function markUnreachable(chat: Chat, reason: string): Promise<void> {
  return chat.update((edit) => {
    const { goal } = edit.record;
    edit.record.unreachable = true;
    if (goal && isLive(goal)) {
      edit.apply({ type: "failed", goalId: goal.id, reason: `the bot could not write to this chat (${reason})` });
    }
  });
}
