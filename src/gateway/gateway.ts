import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Acceptance, Adapter, Host, Incoming } from "../adapters/adapter.ts";
import type { MachineView } from "../adapters/web/view.ts";
import { stateOf } from "../chat/followed.ts";
import { type ChatRecord, GATEWAY, machineOf, platformOf } from "../chat/record.ts";
import type { Desk } from "../features/feature.ts";
import { commands, features } from "../features/list.ts";
import { readRecord, readRecords } from "../features/records.ts";
import { skipDamaged } from "../store/store.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { withPlainCommand } from "../util/input-method.ts";
import { ProjectDefaults } from "../work/defaults.ts";
import { FolderLocks } from "../workspace/folder-locks.ts";
import { Access } from "./access.ts";
import { Alarms } from "./alarms.ts";
import { deskOf } from "./desk.ts";
import { LivesElsewhere, skipElsewhere } from "./elsewhere.ts";
import { openLists } from "./lists.ts";
import { LiveChats } from "./live-chats.ts";
import { type Load, loadOf } from "./load.ts";
import { maskedAdapter, maskedAgent } from "./masking.ts";
import { markUnreachable } from "./outbox.ts";
import { CATCH_UP_MS, type Parts, type Shared } from "./parts.ts";
import { Slots } from "./slot.ts";
import { withUploads } from "./uploads.ts";

const DELIVERY_ON_STOP_MS = 3000;
const RECOVERY_RETRY_MS = 1000;

/** Connects the adapters to the chats. `Hub` and `Machine`, in `machines/`, extend this class. */
export class Gateway {
  readonly shared: Shared;
  readonly chats: LiveChats;
  private readonly access: Access;
  private readonly desk: Desk;
  private readonly serving = new AbortController();
  private isStopping = false;

  constructor(
    parts: Parts,
    readonly adapters: readonly Adapter[],
  ) {
    const { settings, store, models, installed, judge, fallback, mask, secrets } = parts;
    const masked = (agents: Parts["models"]): Parts["models"] =>
      new Map([...agents].map(([name, agent]) => [name, maskedAgent(agent, secrets)]));
    const machine = parts.fleet?.name ?? GATEWAY;
    // `goalpost run` pushes only with --ship, and then does so itself.
    const shipsOnlyIfAsked = parts.mode === "unattended";
    this.shared = {
      ...parts,
      models: masked(models),
      installed: masked(installed),
      judge: judge && maskedAgent(judge, secrets, "judge"),
      fallback: fallback && {
        name: fallback.name,
        worker: maskedAgent(fallback.worker, secrets),
        judge: maskedAgent(fallback.judge, secrets, "judge"),
      },
      machine,
      slots: new Slots(settings.concurrency),
      locks: new FolderLocks(settings.dataDir),
      lists: parts.mode === "server" ? openLists(store, parts.fleet) : undefined,
      alarms: new Alarms((chat) => void this.recover(chat)),
      features,
      timerQueues: new Map(),
      ownThreads: new Set(),
      read: (chat) => readRecord(store, chat),
      defaultsOf: (folder, on = machine) =>
        new ProjectDefaults(folder, {
          store,
          setup: settings.setup,
          machine: on === GATEWAY ? undefined : on,
          shipsOnlyIfAsked,
        }),
      adoptThread: async (chat, make) => {
        await this.shared.lists?.ownThreads.add(chat);
        this.shared.ownThreads.add(chat);
        await (await this.chats.open(chat)).chat.update(make);
      },
      admits: (platform, sender) => this.admits(platform, sender),
      events: new EventEmitter(),
      counters: { received: 0, delivered: 0, deliveryFailures: 0, turns: 0, modelCalls: 0, tokens: 0 },
    };
    this.chats = new LiveChats(
      this.shared,
      withUploads(adapters).map((adapter) => maskedAdapter(adapter, mask)),
    );
    this.access = new Access(this.shared, adapters);
    this.desk = deskOf(this.shared, this.chats, (incoming) => this.deliver(incoming));
    parts.workspaces.notices.on("notice", (chat, markdown) => void this.tell(chat, markdown));
  }

  /** One platform's failure leaves the others running. Rejects only if every platform fails. */
  async start(): Promise<void> {
    await this.access.load();
    const { lists, store, alarms, ownThreads, machine } = this.shared;
    const [busy = [], threads = [], withTimers = []] = await Promise.all(
      [lists?.busy, lists?.ownThreads, lists?.withTimers].map((list) => list?.list()),
    );
    for (const chat of threads) ownThreads.add(chat);
    const served = withTimers.filter((chat) => this.adapters.some(({ platform }) => platform === platformOf(chat)));
    for await (const [chat, record] of readRecords(store, served))
      if (machineOf(record) === machine) alarms.update(chat, record);
    // One platform may take any time to connect, and must not hold up the work for the others.
    if (lists && machine === GATEWAY)
      for (const feature of features) void feature.serve?.(this.desk, this.serving.signal);
    const results = await Promise.allSettled(this.adapters.map((adapter) => this.startAdapter(adapter, busy)));
    const failures = results.flatMap((result) => (result.status === "rejected" ? [messageOf(result.reason)] : []));
    if (failures.length === results.length) throw new Refusal(failures.join("\n"));
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    this.serving.abort();
    this.shared.alarms.clear();
    await this.chats.close(sleep(DELIVERY_ON_STOP_MS, undefined, { ref: false }));
    await Promise.allSettled(this.adapters.map((adapter) => adapter.stop()));
  }

  async receive(typed: Incoming): Promise<Acceptance> {
    const incoming = { ...typed, text: withPlainCommand(typed.text, commands) };
    const admission = await this.access.check(incoming);
    if (!admission.allowed) return { status: "refused", notice: admission.notice };
    const [intercepted] = features.flatMap((feature) => feature.intercept?.(incoming, this.desk) ?? []);
    if (!intercepted) return this.deliver(incoming);
    const { incoming: passed, notice } = await intercepted;
    if (!passed) return { status: "refused", notice };
    const acceptance = await this.deliver(passed);
    return acceptance.status === "accepted" ? { ...acceptance, notice } : acceptance;
  }

  /** Each machine's load by name. Undefined for a machine that does not answer. */
  loads(): Record<string, Load | undefined> {
    return { [this.shared.machine]: loadOf(this) };
  }

  /** The remote machine that a chat lives on. With machines off, that machine is always reported as away. */
  async describeMachine(_chat: string, { owner }: ChatRecord): Promise<MachineView | undefined> {
    return owner && { name: owner.machine, isAway: true, kept: 0, isStopKept: false };
  }

  /** Opens the chat, which then resumes any work in its record. */
  async recover(chat: string): Promise<void> {
    try {
      if (!this.isStopping) (await this.chats.open(chat).catch(skipElsewhere))?.poke();
    } catch (err) {
      this.shared.log.error({ err, chat }, "A chat could not be opened yet");
      setTimeout(() => this.recover(chat), RECOVERY_RETRY_MS).unref();
    }
  }

  async chatGone(chat: string, reason: string): Promise<void> {
    // Open the busy chats, since only a chat's record has its current address.
    for (const id of await this.busyChats(platformOf(chat))) await this.chats.open(id).catch(skipElsewhere);
    for (const { chat: open } of this.chats.all) {
      // A group's topics are chats of their own, and become unreachable with the group.
      if (`${open.address}:`.startsWith(`${chat}:`)) await markUnreachable(open, reason);
    }
  }

  private async chatMoved(from: string, to: string): Promise<void> {
    const record = await readRecord(this.shared.store, from);
    if (!record) return;
    if (machineOf(record) === this.shared.machine) await this.chats.move(from, to);
    // The chat's own machine learns the new address at its next send.
    else await this.chats.alias(to, from);
  }

  protected async deliver(incoming: Incoming): Promise<Acceptance> {
    try {
      return await (await this.chats.open(incoming.chat)).receive(incoming);
    } catch (error) {
      if (!(error instanceof LivesElsewhere) || this.shared.fleet) throw error;
      const notice = `This chat lives on the machine ${error.machine}, but machines are off. Set GOALPOST_MACHINES=on and restart. Then /machine gateway brings the chat back.`;
      if (incoming.isTrusted) throw new Refusal(notice);
      return { status: "refused", notice };
    }
  }

  protected async admits(platform: string, sender: Incoming["sender"]): Promise<boolean> {
    return this.access.admits(platform, sender);
  }

  private async tell(chat: string, markdown: string): Promise<void> {
    try {
      await (await this.chats.open(chat)).chat.update((edit) => edit.post(markdown));
    } catch (err) {
      this.shared.log.error({ err, chat }, "A notice could not be stored");
    }
  }

  private async busyChats(platform: string): Promise<string[]> {
    return ((await this.shared.lists?.busy.list()) ?? []).filter((id) => platformOf(id) === platform);
  }

  private async startAdapter(adapter: Adapter, allBusy: string[]): Promise<void> {
    const { platform } = adapter;
    const busy = allBusy.filter((chat) => platformOf(chat) === platform);
    const goOnline = (): void => {
      // Stopping an adapter that is still connecting also ends its start.
      if (this.isStopping) return;
      this.chats.goOnline(platform);
      for (const chat of busy) void this.recover(chat);
    };
    const catchUpTimeout = setTimeout(goOnline, CATCH_UP_MS).unref();
    try {
      await adapter.start(this.hostFor(platform));
      goOnline();
    } catch (error) {
      if (this.adapters.length > 1) this.shared.log.error(`${platform} did not start: ${messageOf(error)}`);
      throw error;
    } finally {
      clearTimeout(catchUpTimeout);
    }
  }

  private hostFor(platform: string): Host {
    const { store } = this.shared;
    const { chats } = this;
    return {
      commands,
      receive: (incoming) => this.receive(incoming),
      stateOf: async (chat, id) => stateOf(await readRecord(store, chat), id),
      chatGone: (chat, reason) => this.chatGone(chat, reason),
      chatMoved: (from, to) => this.chatMoved(from, to),
      busyChats: () => this.busyChats(platform),
      listensIn: (chat) => this.shared.ownThreads.has(chat),
      async awaitsAnswer(chat, user) {
        const { goal } = chats.peek(chat)?.chat.record ?? (await readRecord(store, chat)) ?? {};
        return goal?.status === "blocked" && goal.startedBy === user;
      },
      recall: (schema) => store.read(`adapter:${platform}`, schema).catch(skipDamaged),
      remember: (value) => store.write(`adapter:${platform}`, value),
    };
  }
}
