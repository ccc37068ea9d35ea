import type { ChatView, Listed, ListedEntry, Metric, Overview } from "../../adapters/web/view.ts";
import { readRecord } from "../../features/records.ts";
import type { Gateway } from "../gateway.ts";
import { maskedView } from "../masking.ts";
import { chatViewOf } from "./chat.ts";
import { type Inspector, LocalInspector } from "./inspector.ts";
import { metricsOf } from "./metrics.ts";
import { ListOrder } from "./order.ts";

/** The health route needs no login, so the store is checked at most this often. */
const STORE_CHECK_MS = 2000;

/** The gateway as the HTTP server sees it. */
export class GatewayOverview implements Overview {
  private readonly watchers = new Set<(chat: string) => void>();
  private readonly order: ListOrder;
  private storeCheck: Promise<boolean> | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly inspector: Inspector = new LocalInspector(gateway),
  ) {
    this.order = new ListOrder(gateway.shared);
    gateway.shared.events.on("event", (chat) => {
      this.order.noteChange(chat);
      for (const watcher of this.watchers) watcher(chat);
    });
  }

  get dataDir(): string {
    return this.gateway.shared.settings.dataDir;
  }

  list(): Promise<Listed[]> {
    return this.order.chats();
  }

  digest(): Promise<ListedEntry[]> {
    return this.order.entries();
  }

  async chat(id: string): Promise<ChatView | undefined> {
    const { shared } = this.gateway;
    const record = await readRecord(shared.store, id);
    if (record?.aliasOf) return this.chat(record.aliasOf);
    if (!record) return undefined;
    const machine = await this.gateway.describeMachine(id, record);
    return maskedView(chatViewOf(id, record, shared, this.inspector, machine), shared.mask);
  }

  folders(chat: string): Promise<string[]> {
    return this.inspector.folders(chat);
  }

  watch(listener: (chat: string) => void, signal: AbortSignal): void {
    this.watchers.add(listener);
    signal.addEventListener("abort", () => this.watchers.delete(listener));
  }

  async health(): Promise<Record<string, boolean>> {
    const { shared, adapters } = this.gateway;
    const expire = (): void => {
      this.storeCheck = undefined;
    };
    this.storeCheck ??= shared.store
      .check()
      .then(() => true)
      .catch(() => false)
      .finally(() => setTimeout(expire, STORE_CHECK_MS).unref());
    const store = await this.storeCheck;
    return { store, ...Object.fromEntries(adapters.map((adapter) => [adapter.platform, adapter.health().ok])) };
  }

  metrics(): Metric[] {
    return metricsOf(this.gateway, this.watchers.size);
  }
}
