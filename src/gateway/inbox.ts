import { setTimeout as sleep } from "node:timers/promises";
import type { Acceptance, Handled, Incoming } from "../adapters/adapter.ts";
import type { Chat } from "../chat/chat.ts";
import { keepEnding } from "../chat/followed.ts";
import type { InboxEntry } from "../chat/record.ts";
import { parseCommand } from "../commands/handler.ts";
import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { maskStrings } from "../util/secrets.ts";
import type { CommandRunner } from "./command-runner.ts";
import { LivesElsewhere } from "./elsewhere.ts";
import { admit, cancel, endHold, markReceived } from "./intake.ts";
import type { Shared } from "./parts.ts";

const RETRY_MS = 1000;
/** A platform delivers in order, so a /stop may be stuck behind a message that the store keeps refusing. */
const REFUSALS_BEFORE_HALT = 3;
const ACKNOWLEDGE_AFTER_MS = 1500;

interface InboxParts extends Pick<Shared, "mask" | "counters"> {
  commands: Pick<CommandRunner, "handled" | "interrupt">;
  /** Whether this message has to wait for other work. */
  isQueued(messageId: string): boolean;
  /** Ends the job and the background processes. */
  halt(): Promise<void>;
  warn(text: string): void;
  closing: AbortSignal;
}

/** Stores incoming messages, for the runner and the command runner to pick up. */
export class Inbox {
  private refusals = 0;
  private hasUnstoredStop = false;
  private isReleasing = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly chat: Chat,
    private readonly parts: InboxParts,
  ) {}

  async receive(incoming: Incoming): Promise<Acceptance> {
    const { mask, counters, commands, halt } = this.parts;
    const { text, quoted, place, cancels } = incoming;
    const masked = { ...incoming, ...maskStrings({ text, quoted, place }, mask) };
    const accept = (handled: Handled | Promise<Handled>): Acceptance => ({
      status: "accepted",
      handled: Promise.resolve(handled),
    });
    let entry: InboxEntry | undefined;
    const stored = this.chat.update((edit): Acceptance => {
      edit.afterSave.push(() => {
        this.refusals = 0;
        this.hasUnstoredStop = false;
      });
      if (edit.record.receivedIds.includes(incoming.id)) return { status: "duplicate" };
      counters.received++;
      markReceived(edit.record, incoming.id);
      if (cancels) {
        cancel(edit, cancels);
        return accept({ outcome: "done", replies: [] });
      }
      try {
        entry = admit(edit, masked);
        const { id, isCommand, text } = entry;
        const said = incoming.isButton ? { text, pressed: masked.text } : { text: masked.text };
        if (!incoming.isAutomatic) edit.logMessage({ from: "user", ...said });
        if (isCommand) return accept(commands.handled(id));
        setTimeout(() => this.acknowledge(id), ACKNOWLEDGE_AFTER_MS).unref();
        return accept({ outcome: "queued", replies: [] });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        edit.answers = incoming.id;
        edit.post(literal(error.message));
        const refused: Handled = { outcome: "invalid", replies: edit.posted };
        keepEnding(edit.record, incoming, refused);
        return accept(refused);
      }
    });
    return stored.catch(async (error) => {
      if (error instanceof LivesElsewhere) throw error;
      if (entry && parseCommand(entry.text)?.name === "stop") await this.stopUnstored(entry);
      else if (++this.refusals === REFUSALS_BEFORE_HALT) await halt();
      throw error;
    });
  }

  poke(): void {
    const { inbox } = this.chat.record;
    const holds = inbox.flatMap(({ heldUntil }) => heldUntil ?? []);
    clearTimeout(this.timer);
    if (holds.length > 0 && !this.isReleasing)
      this.timer = setTimeout(() => this.releaseHolds(), Math.min(...holds) - Date.now());
  }

  /** Tools must end even while the store is down. The command itself runs, and answers, once it can be stored. */
  private async stopUnstored(entry: InboxEntry): Promise<void> {
    if (this.hasUnstoredStop) return;
    this.hasUnstoredStop = true;
    this.chat.defer(({ record }) => {
      if (record.receivedIds.includes(entry.id)) return;
      markReceived(record, entry.id);
      record.inbox.push(entry);
    });
    void this.parts.commands.interrupt();
    await this.parts.halt();
    this.parts.warn("Nothing is running now. The stop itself is saved as soon as the store works again.");
  }

  private async releaseHolds(): Promise<void> {
    this.isReleasing = true;
    await this.chat
      .update((edit) => {
        for (const entry of edit.record.inbox) if (entry.heldUntil && entry.heldUntil <= edit.now) endHold(edit, entry);
      })
      .catch(() => sleep(RETRY_MS));
    this.isReleasing = false;
    if (!this.parts.closing.aborted) this.poke();
  }

  private acknowledge(id: string): void {
    const entry = this.chat.record.inbox.find((waiting) => waiting.id === id);
    if (!entry || entry.heldUntil || !this.parts.isQueued(id)) return;
    this.chat.tell("Got it. Your message is queued until the step in progress ends.").catch(() => {});
  }
}
