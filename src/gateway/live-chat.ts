import type { Acceptance, Adapter, Incoming } from "../adapters/adapter.ts";
import { isRequestOpen } from "../chat/approvals.ts";
import { Chat } from "../chat/chat.ts";
import type { Edit } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import { type ChatRecord, machineOf } from "../chat/record.ts";
import { isCommand, isStop } from "../commands/handler.ts";
import { hasWork } from "../features/records.ts";
import { isLive } from "../goal/goal.ts";
import { rightOfWay } from "../util/right-of-way.ts";
import type { Folder } from "../work/folder.ts";
import { Activity } from "./activity.ts";
import { Approver } from "./approver.ts";
import { Card } from "./card.ts";
import { chatPartsOf } from "./chat-parts.ts";
import { CommandRunner } from "./command-runner.ts";
import { controlsOf } from "./controls.ts";
import { LivesElsewhere } from "./elsewhere.ts";
import { GoalFile } from "./goal-file.ts";
import { handleOf } from "./handle.ts";
import { Inbox } from "./inbox.ts";
import { jobsOf } from "./jobs.ts";
import { Listing } from "./lists.ts";
import { maskedJobs } from "./masking.ts";
import { Outbox } from "./outbox.ts";
import type { Shared } from "./parts.ts";
import { Recovery } from "./recovery.ts";
import { Runner } from "./runner.ts";
import { SpentButtons } from "./spent-buttons.ts";
import { Timers } from "./timers.ts";
import { Waker } from "./waker.ts";

interface Listeners {
  /** The platform has given the chat a new address. */
  onMoved(to: string): Promise<void>;
  /** The chat has gone to another machine. */
  onLeft(): void;
}

/** A chat that is in memory. After every edit, each part looks at the record and does whatever work is due. */
export class LiveChat {
  readonly chat: Chat;
  readonly folder: Folder;
  readonly handle: ChatHandle;
  readonly runner: Runner;
  readonly recovery: Recovery;
  readonly activity = new Activity(() => this.poke());
  lastUsed = Date.now();
  private readonly inbox: Inbox;
  private readonly commands: CommandRunner;
  private readonly outbox: Outbox;
  private readonly card: Card;
  private readonly spentButtons: SpentButtons;
  private readonly waker: Waker;
  private readonly timers: Timers;
  private readonly approver: Approver;
  private readonly goalFile: GoalFile;
  private readonly listing: Listing;
  /** No work starts after `closing` aborts, and no message is sent after `closed` aborts. */
  private readonly closing = new AbortController();
  private readonly closed = new AbortController();
  private isOnline = false;
  private watchers: { isMet(): boolean; resolve(): void }[] = [];

  constructor(
    id: string,
    record: ChatRecord,
    readonly adapter: Adapter,
    private readonly shared: Shared,
    private readonly listeners: Listeners,
  ) {
    const { settings, log, secrets, counters } = shared;
    const { activity } = this;
    const { onMoved } = listeners;
    const [onChange, closing, closed] = [() => this.poke(), this.closing.signal, this.closed.signal];
    const warn = (text: string): void => void this.outbox.report(text);
    const chat = new Chat(id, record, shared, {
      beforeSave: (next) => this.beforeSave(next),
      afterUpdate: (stored) => this.afterUpdate(stored),
    });
    const parts = chatPartsOf(chat, adapter, activity, shared);
    const { folder, outgoing } = parts.project;
    this.chat = chat;
    this.folder = folder;
    this.approver = new Approver(parts, shared);
    this.handle = handleOf(parts, (work) => this.timers.exclusively(work), shared);
    const until = this.until.bind(this);
    const run = maskedJobs(jobsOf({ ...parts, until }, this.approver, this.handle.results, shared), folder, secrets);
    const runner = new Runner({ ...parts, log, run, warn, onIdle: onChange });
    this.runner = runner;
    this.timers = new Timers(this.handle, shared, onChange);
    const endEverything = async (id: string): Promise<boolean> => {
      await Promise.all([this.halt(), commands.interrupt(id)]);
      return commands.takeStopped();
    };
    const runningBefore: CommandRunner["runningBefore"] = (id, names) => commands.runningBefore(id, names);
    const delivered = (): Promise<void> => this.until(() => !this.outbox.isBusy);
    const controls = controlsOf(parts, this.handle, { runner, endEverything, runningBefore, delivered }, shared);
    const commands: CommandRunner = new CommandRunner(chat, controls, { log, closing, onChange });
    this.commands = commands;
    const isQueued = (id: string): boolean => runner.isEnabled && runner.isBusy && !runner.isAnswering(id);
    const mask = secrets.maskOwn;
    this.inbox = new Inbox(chat, { mask, counters, commands, isQueued, warn, closing, halt: () => this.halt() });
    this.spentButtons = new SpentButtons(chat, adapter, log);
    const delivery = { settings, mask: shared.mask, log, counters, outgoing, closed, onMoved, onChange };
    this.outbox = new Outbox(chat, this.spentButtons.adapter, delivery);
    this.card = new Card(chat, adapter, { settings, log, activity, folder, closed, onChange });
    this.waker = new Waker(chat, folder, log);
    this.recovery = new Recovery(chat, folder);
    this.goalFile = new GoalFile(chat, folder, log);
    this.listing = new Listing(id, shared.lists);
  }

  receive(incoming: Incoming): Promise<Acceptance> {
    if (incoming.isButton || isCommand(incoming.text)) rightOfWay.claim(this.chat.id);
    this.outbox.endBackoff();
    return this.inbox.receive(incoming);
  }

  /** Work starts only once the platform has caught up, so that a /stop sent in the meantime comes first. */
  goOnline(): void {
    this.isOnline = true;
    this.runner.isEnabled = !this.closing.signal.aborted;
    this.poke();
  }

  /** Resolves when the chat has no work left until a user writes. */
  settled(): Promise<void> {
    return this.until(() => !hasWork(this.chat.record) && !this.runner.isBusy);
  }

  async isIdle(): Promise<boolean> {
    const hasProcesses = (await this.folder.runningProcesses()).length > 0;
    const isAtWork =
      this.runner.isBusy || this.outbox.isBusy || this.card.isBusy || this.card.isDue || this.timers.isBusy;
    return !hasProcesses && !isAtWork && !this.chat.isUpdating && !hasWork(this.chat.record);
  }

  /** Ends the job in flight and the background processes, and resolves when they are gone. */
  async halt(): Promise<void> {
    const killAll = async (): Promise<void> => (await this.folder.ifOpened())?.processes.killAll();
    await Promise.all([this.runner.interrupt(), this.timers.interrupt(), killAll()]);
    // The job may have started another process while it was ending.
    await killAll();
  }

  /** Leaves unfinished work in the record for the next start, and delivers messages until `deadline` resolves. */
  async close(deadline: Promise<void>): Promise<void> {
    this.closing.abort();
    this.runner.isEnabled = false;
    this.waker.cancel();
    await Promise.all([this.halt(), this.commands.interrupt()]);
    await Promise.race([deadline, this.until(() => !this.outbox.isBusy)]);
    this.closed.abort();
    this.shared.locks.release(this.chat.id);
  }

  private async beforeSave(next: ChatRecord): Promise<void> {
    const { id, record } = this.chat;
    if (!this.isHere(record)) throw new LivesElsewhere(id, machineOf(record));
    if (isLive(next.goal) && !isLive(record.goal) && this.isHere(next)) this.folder.lock(this.folder.pathOf(next));
    await this.listing.cover(record, next);
  }

  private afterUpdate(stored: Edit | undefined): void {
    const { id, record } = this.chat;
    // Keep the lock while a queued goal waits for an automatic command, or another chat could take the folder.
    const isNextDue = record.goal?.status === "complete" && record.nextGoals.length > 0;
    if (!isLive(record.goal) && !isNextDue && !this.timers.isExclusive) this.shared.locks.release(id);
    if (!this.closing.signal.aborted) this.shared.alarms.update(id, record);
    for (const { event } of stored?.events ?? []) this.shared.events.emit("event", id, event);
    if (stored && !this.isHere(record)) this.leave();
    else if (stored) this.poke();
  }

  private isHere(record: ChatRecord): boolean {
    return machineOf(record) === this.shared.machine;
  }

  /** Called after the write that handed the chat, with its inbox and outbox, to another machine. */
  private leave(): void {
    this.closed.abort();
    void this.close(Promise.resolve());
    this.listeners.onLeft();
    this.shared.fleet?.announceMove(this.chat.id);
  }

  private until(isMet: () => boolean): Promise<void> {
    return new Promise((resolve) => (isMet() ? resolve() : this.watchers.push({ isMet, resolve })));
  }

  poke(): void {
    const { chat } = this;
    this.lastUsed = Date.now();
    if (!this.closing.signal.aborted) {
      const isCaughtUp = this.isOnline && !chat.record.inbox.some((entry) => entry.isCommand);
      if (isCaughtUp) this.recovery.announce();
      this.inbox.poke();
      if (!this.timers.isExclusive || chat.record.inbox.some(isStop)) this.commands.poke();
      this.approver.poke();
      if (!this.timers.isExclusive) this.runner.poke();
      if (isCaughtUp && !chat.isUnsaved) this.timers.poke();
      // A process that /stop is ending must not wake the goal first.
      if (isCaughtUp) this.waker.poke();
      else this.waker.cancel();
      this.goalFile.poke();
    }
    if (this.isOnline) {
      this.outbox.poke();
      this.card.poke();
      this.spentButtons.poke();
    }
    const isAnswering = chat.isUpdating || this.outbox.isBusy || chat.record.inbox.some((entry) => entry.isCommand);
    if (!isAnswering) rightOfWay.release(chat.id);
    this.adapter.showStatus?.(chat.address, isRequestOpen(chat.record) ? undefined : this.activity.text);
    const met = this.watchers.filter(({ isMet }) => isMet());
    this.watchers = this.watchers.filter((watcher) => !met.includes(watcher));
    for (const { resolve } of met) resolve();
  }
}
