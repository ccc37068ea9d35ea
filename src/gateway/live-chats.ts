import type { Adapter } from "../adapters/adapter.ts";
import { emptyRecord, machineOf, platformOf, recordKey } from "../chat/record.ts";
import { hasWork, recordSchema } from "../features/records.ts";
import { DamagedRecord } from "../store/store.ts";
import { Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { LivesElsewhere, skipElsewhere } from "./elsewhere.ts";
import type { LiveChat } from "./live-chat.ts";
import type { Shared } from "./parts.ts";

const IDLE_MS = 20_000;
const SWEEP_MS = 5000;

/** The chats in memory: read from the store on first use, and dropped again when idle. */
export class LiveChats {
  private readonly loading = new Map<string, Promise<LiveChat>>();
  private readonly loaded = new Map<string, LiveChat>();
  private readonly online = new Set<string>();
  private readonly sweeper = setInterval(() => this.sweep(IDLE_MS), SWEEP_MS).unref();

  constructor(
    private readonly shared: Shared,
    private readonly adapters: readonly Adapter[],
  ) {}

  get all(): LiveChat[] {
    return [...this.loaded.values()];
  }

  /** The chat, if it is in memory. */
  peek(id: string): LiveChat | undefined {
    return this.loaded.get(id);
  }

  adapterOf(platform: string): Adapter | undefined {
    return this.adapters.find((adapter) => adapter.platform === platform);
  }

  isOnline(platform: string): boolean {
    return this.online.has(platform);
  }

  /** Rejects with `LivesElsewhere` for a chat of another machine. */
  async open(id: string): Promise<LiveChat> {
    const live = this.loaded.get(id);
    if (live) {
      live.lastUsed = Date.now();
      return live;
    }
    const loading = this.loading.get(id) ?? this.load(id).finally(() => this.loading.delete(id));
    this.loading.set(id, loading);
    return loading;
  }

  goOnline(platform: string): void {
    this.online.add(platform);
    for (const live of this.all) if (live.adapter.platform === platform) live.goOnline();
  }

  /** The chat keeps its id and its folders. Only its address changes, and the new address becomes an alias. */
  async move(from: string, to: string): Promise<void> {
    const { chat } = await this.open(from);
    if (chat.address === to) return;
    await this.alias(to, chat.id);
    await chat.update(({ record }) => {
      record.address = to;
      // Message ids start again in the new group.
      record.card = undefined;
      for (const entry of record.outbox) entry.answers = undefined;
    });
  }

  /** Makes `address` another name for the chat `id`, unless a goal has been set there meanwhile. */
  async alias(address: string, id: string): Promise<void> {
    const newcomer = await this.open(address).catch(skipElsewhere);
    if (!newcomer || newcomer.chat.id === id || newcomer.chat.record.goal) return;
    await newcomer.settled();
    await this.shared.store.write(recordKey(address), { ...emptyRecord(), aliasOf: id });
    this.loaded.delete(address);
  }

  async close(deadline: Promise<void>): Promise<void> {
    clearInterval(this.sweeper);
    this.online.clear();
    await Promise.all(this.all.map((live) => live.close(deadline)));
    await this.sweep(0);
  }

  private async load(id: string): Promise<LiveChat> {
    const adapter = this.adapterOf(platformOf(id));
    if (!adapter) throw new Refusal(`No adapter is running for the chat ${id}.`);
    const stored = await this.shared.store.read(recordKey(id), recordSchema).catch((error) => {
      if (error instanceof DamagedRecord) return error;
      throw error;
    });
    const record = stored instanceof DamagedRecord ? undefined : stored;
    if (record?.aliasOf) return this.open(record.aliasOf);
    if (machineOf(record) !== this.shared.machine) throw new LivesElsewhere(id, machineOf(record));

    const { LiveChat } = await import("./live-chat.ts");
    const live = new LiveChat(id, record ?? emptyRecord(), adapter, this.shared, {
      onMoved: (to) => this.move(id, to),
      onLeft: () => this.loaded.delete(id),
    });
    if (stored instanceof DamagedRecord) {
      this.shared.log.error({ chat: id, keptAt: stored.keptAt }, "A chat's record is damaged");
      const notice = `This chat's stored state is damaged, so any goal it had has stopped. The record is kept in the \
store as ${code(stored.keptAt)}. Your files are untouched: set the goal again with /goal.`;
      await live.chat.update((edit) => edit.post(notice));
    }
    await live.recovery.begin();
    this.loaded.set(id, live);
    if (this.online.has(adapter.platform)) live.goOnline();
    return live;
  }

  private async sweep(idleMs: number): Promise<void> {
    const isOld = ({ lastUsed }: LiveChat): boolean => Date.now() - lastUsed >= idleMs;
    const unused = this.all.filter((live) => isOld(live) && !hasWork(live.chat.record));
    await Promise.all(
      unused.map(async (live) => {
        if (!(await live.isIdle()) || !isOld(live)) return;
        this.loaded.delete(live.chat.id);
        // A chat that stays listed by mistake is only opened once more at the next start.
        await this.shared.lists?.busy.remove(live.chat.id).catch(() => {});
      }),
    );
  }
}
