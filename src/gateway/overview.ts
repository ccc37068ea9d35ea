import type { ChatView, GoalView, Metric, Overview } from "../adapters/web/view.ts";
import { controlsFor } from "../chat/buttons.ts";
import { KEPT_EVENTS, KEPT_TURNS, logsOf } from "../chat/logs.ts";
import { type ChatRecord, readRecords, recordKey, recordSchema } from "../chat/record.ts";
import { elapsedMs, type Goal, isLive, tokenBudget, turnLimit } from "../goal/goal.ts";
import { UNLIMITED } from "../goal/terms.ts";
import { skipDamaged } from "../store/store.ts";
import { Refusal } from "../util/errors.ts";
import type { Gateway } from "./gateway.ts";
import { type Inspector, LocalInspector } from "./inspector.ts";
import { metricsOf } from "./metrics.ts";

/** Anyone may ask for the health, so the store is checked this often at most. */
const STORE_CHECK_MS = 2000;

/** The gateway as the HTTP server sees it. */
export class GatewayOverview implements Overview {
  private readonly watchers = new Set<(chat: string) => void>();
  /** What the list is sorted by, so that a page of it costs one page of reads. */
  private readonly order = new Map<string, { rank: number; updatedAt: number }>();
  /** The chats whose place in `order` must be read again. Absent until the list is first asked for. */
  private stale: Set<string> | undefined;
  private sorting: Promise<string[]> | undefined;
  private storeCheck: Promise<boolean> | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly inspector: Inspector = new LocalInspector(gateway),
  ) {
    gateway.shared.events.on("event", (chat, { type }) => {
      if (type !== "message") this.stale?.add(chat);
      for (const watcher of this.watchers) watcher(chat);
    });
  }

  chatsWithGoals(): Promise<string[]> {
    this.sorting ??= this.sort().finally(() => {
      this.sorting = undefined;
    });
    return this.sorting;
  }

  async chat(id: string): Promise<ChatView | undefined> {
    const { store } = this.gateway.shared;
    const record = await store.read(recordKey(id), recordSchema).catch(skipDamaged);
    if (!record) return undefined;
    if (record.aliasOf) return this.chat(record.aliasOf);
    const { events, traces } = logsOf(store, id);
    const { inspector } = this;
    const live = await inspector.activity(id).catch(() => undefined);
    const needsApproval = live?.needsApproval === true;
    const activity = needsApproval ? "waiting for your approval" : live?.text;
    return {
      id,
      goal: record.goal && viewOf(record, record.goal, activity, needsApproval),
      running: async () => {
        const calls = record.turn && (await inspector.calls(id).catch(() => null));
        return record.turn && calls ? { kind: record.turn.kind, calls } : undefined;
      },
      events: { count: record.eventCount, kept: KEPT_EVENTS, range: (from, to) => events.range(from, to) },
      turns: { count: record.traceCount, kept: KEPT_TURNS, range: (from, to) => traces.range(from, to) },
      diff: async (sequence) => {
        const { before, after } = (await traces.range(sequence, sequence + 1))[0]?.value ?? {};
        if (!before || !after) throw new Refusal("There is no checkpoint of that turn.");
        return inspector.diff(id, { before, after });
      },
    };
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

  private async sort(): Promise<string[]> {
    const { store, lists } = this.gateway.shared;
    const { stale, order } = this;
    this.stale = new Set();
    try {
      const ids = stale ? [...stale] : ((await lists?.withGoals.list()) ?? []);
      for await (const [id, { goal }] of readRecords(store, ids)) {
        if (goal) order.set(id, { rank: rankOf(goal), updatedAt: goal.updatedAt });
        else order.delete(id);
      }
    } catch (error) {
      this.stale = undefined;
      throw error;
    }
    const rows = [...order].map(async ([id, { rank, updatedAt }]) => {
      const live = rank === 1 ? await this.inspector.activity(id).catch(() => undefined) : undefined;
      return { id, updatedAt, rank: live?.needsApproval ? 0 : rank };
    });
    return (await Promise.all(rows)).sort((a, b) => a.rank - b.rank || b.updatedAt - a.updatedAt).map(({ id }) => id);
  }
}

function rankOf(goal: Goal): number {
  return goal.status === "blocked" ? 0 : isLive(goal) ? 1 : 2;
}

function viewOf(record: ChatRecord, goal: Goal, activity: string | undefined, needsApproval: boolean): GoalView {
  const { id, revision, status, reason, contract, subgoals, spent, createdAt, updatedAt, verdict, changes } = goal;
  return {
    objective: contract.objective,
    status,
    budget: tokenBudget(goal) ?? UNLIMITED,
    used: spent.tokens,
    rounds: spent.turns,
    turn: goal.turns,
    turnLimit: turnLimit(goal),
    timeMs: elapsedMs(goal, Date.now()),
    estimated: spent.estimated,
    cost: spent.cost,
    gates: goal.gateResults,
    controls: controlsFor(goal, record),
    needsApproval,
    atStart: goal.atStart,
    proof: goal.proof,
    ...{ id, revision, reason, activity, contract, subgoals, verdict, changes, createdAt, updatedAt },
  };
}
