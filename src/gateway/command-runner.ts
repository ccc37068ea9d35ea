import { setTimeout as sleep } from "node:timers/promises";
import type { Handled } from "../adapters/adapter.ts";
import type { Chat } from "../chat/chat.ts";
import { isCancelled, keepEnding } from "../chat/followed.ts";
import type { ChatRecord, InboxEntry } from "../chat/record.ts";
import { Stopped } from "../chat/stopped.ts";
import type { Invocation, Outcome } from "../commands/command.ts";
import type { Controls } from "../commands/controls.ts";
import { applyOutcome, isStop, parseCommand, requireNamedGoal, runCommand } from "../commands/handler.ts";
import { commands } from "../features/list.ts";
import { StoreError } from "../store/store.ts";
import { Conflict, messageOf, Refusal } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { literal } from "../util/markdown.ts";

/** How long a slow command, such as a draft, may hold up later commands. */
const HEAD_START_MS = 250;
const RETRY_MS = 1000;

/** Runs the commands in a chat's inbox, in order and without a slot. */
export class CommandRunner {
  private readonly running = new Map<string, { name?: string; controller: AbortController; ended: Promise<void> }>();
  private readonly listeners = new Map<string, (handled: Handled) => void>();
  /** The command that later commands wait for. */
  private leading: string | undefined;
  private hasStopped = false;

  constructor(
    private readonly chat: Chat,
    private readonly controls: Controls,
    private readonly parts: { log: Log; closing: AbortSignal; onChange(): void },
  ) {}

  poke(): void {
    const waiting = this.chat.record.inbox.filter(
      ({ id, isCommand, heldUntil }) => isCommand && !heldUntil && !this.running.has(id),
    );
    // A cancelled command has nothing to wait for.
    for (const entry of waiting) if (entry.isCancelled) this.start(entry);
    const next = waiting.find((entry) => !entry.isCancelled);
    if (next && !this.leading) {
      this.leading = next.id;
      this.start(next);
    }
    const { inbox } = this.chat.record;
    for (const { id } of inbox.filter((entry) => entry.isCancelled))
      this.running.get(id)?.controller.abort(new Stopped());
    // This also cancels a command that has only just been started, as after a restart.
    const leader = this.running.get(this.leading ?? "");
    const isHeldUp =
      commands.some(({ name, holdsUpOthers }) => holdsUpOthers && name === leader?.name) ||
      inbox.some(({ id, place }) => place && id === this.leading);
    if (!isHeldUp || !waiting.some(isStop)) return;
    leader?.controller.abort(new Stopped());
    this.hasStopped = true;
  }

  /** Whether /stop has cancelled a command since the last call. */
  takeStopped(): boolean {
    const { hasStopped } = this;
    this.hasStopped = false;
    return hasStopped;
  }

  handled(id: string): Promise<Handled> {
    return new Promise((resolve) => this.listeners.set(id, resolve));
  }

  runningBefore(id: string, names: readonly string[]): Promise<void>[] {
    const earlier = [...this.running.values()].slice(0, [...this.running.keys()].indexOf(id));
    return earlier.filter(({ name = "" }) => names.includes(name)).map(({ ended }) => ended);
  }

  /** Aborts the slow commands that are still at work, and waits for them. */
  async interrupt(except?: string): Promise<void> {
    const others = [...this.running].filter(([id]) => id !== except).map(([, command]) => command);
    for (const { controller } of others) controller.abort(this.parts.closing.aborted ? undefined : new Stopped());
    await Promise.all(others.map(({ ended }) => ended));
  }

  private start(entry: InboxEntry): void {
    const controller = new AbortController();
    // The command is registered before it starts, since it may call `runningBefore` straight away.
    const ended = Promise.resolve().then(() => this.run(entry, controller.signal));
    this.running.set(entry.id, { name: parseCommand(entry.text)?.name, controller, ended });
  }

  private async run(entry: InboxEntry, signal: AbortSignal): Promise<void> {
    const { log, closing, onChange } = this.parts;
    const letOthersPass = (): void => {
      if (this.leading === entry.id) this.leading = undefined;
      onChange();
    };
    const runsLong = (): void => void setTimeout(letOthersPass, HEAD_START_MS).unref();
    // Retries keep the same signal, so that a /stop between two tries still cancels the command.
    do {
      try {
        const handled = await this.handle({ chat: this.controls, entry, signal, runsLong });
        this.listeners.get(entry.id)?.(handled);
        this.listeners.delete(entry.id);
        break;
      } catch (err) {
        if (closing.aborted) break;
        log.error({ err, chat: this.chat.id }, "A command will be run again");
        await (signal.aborted ? sleep(RETRY_MS) : this.chat.untilWritable(signal));
      }
    } while (!closing.aborted);
    this.running.delete(entry.id);
    letOthersPass();
  }

  /** Rejects only when the command must stay in the inbox to be run again. */
  private async handle(invocation: Invocation): Promise<Handled> {
    const { entry } = invocation;
    try {
      requireWanted(this.chat.record, entry);
      return await this.commit(invocation, await runCommand(invocation, commands), "done");
    } catch (err) {
      if (err instanceof StoreError || this.parts.closing.aborted) throw err;
      const name = parseCommand(entry.text)?.name;
      if (isCancelled(this.chat.record, entry)) return this.commit(invocation, `/${name} was cancelled.`, "conflict");
      if (invocation.signal.aborted) {
        this.hasStopped = true;
        return this.commit(invocation, `/${name} was cancelled by /stop.`, "conflict");
      }
      if (!(err instanceof Refusal)) this.parts.log.error({ err, chat: this.chat.id }, "A command failed");
      const reason = err instanceof Refusal ? err.message : `That command failed: ${messageOf(err)}`;
      const handled = await this.commit(invocation, literal(reason), err instanceof Conflict ? "conflict" : "invalid");
      return err instanceof Refusal ? { ...handled, refusal: this.controls.mask(err.withoutChatFix) } : handled;
    }
  }

  /** Only the write is tried again while the store is down, since running the command again could repeat its cost. */
  private async commit({ entry, signal }: Invocation, result: Outcome, outcome: Handled["outcome"]): Promise<Handled> {
    for (;;) {
      try {
        return await this.chat.update((edit) => {
          if (outcome === "done") requireWanted(edit.record, entry);
          const ending = isCancelled(edit.record, entry) ? "cancelled" : outcome;
          applyOutcome(edit, entry.id, result);
          keepEnding(edit.record, entry, { outcome: ending, replies: edit.posted });
          return { outcome, replies: edit.posted };
        });
      } catch (err) {
        if (!(err instanceof StoreError)) throw err;
        this.parts.log.error({ err, chat: this.chat.id }, "A command's result was not stored");
        await this.chat.untilWritable(signal);
        if (signal.aborted) throw err;
      }
    }
  }
}

/** Checked before a command runs, and again in the write of its outcome, since a slow command can be overtaken. */
function requireWanted(record: ChatRecord, entry: InboxEntry): void {
  if (isCancelled(record, entry)) throw new Stopped();
  requireNamedGoal(record, entry);
}
