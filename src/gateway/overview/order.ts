import type { Listed } from "../../adapters/web/view.ts";
import { needOf } from "../../chat/needs.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { readRecords } from "../../features/records.ts";
import { isLive } from "../../goal/goal.ts";
import { tasks } from "../../tasks/state.ts";
import type { Shared } from "../parts.ts";

const GROUPS = ["needs", "running", "resting"] as const;

type Place = Listed & { changedAt: number };

/** The order of the list, kept in memory so that a page of it costs one page of reads. */
export class ListOrder {
  private readonly places = new Map<string, Place>();
  /** The chats whose place must be read again. Absent until the list is first asked for. */
  private stale: Set<string> | undefined;
  private sorting: Promise<Listed[]> | undefined;

  constructor(private readonly shared: Pick<Shared, "store" | "lists">) {}

  noteChange(chat: string): void {
    this.stale?.add(chat);
  }

  read(): Promise<Listed[]> {
    this.sorting ??= this.sort().finally(() => {
      this.sorting = undefined;
    });
    return this.sorting;
  }

  private async sort(): Promise<Listed[]> {
    const { stale, places } = this;
    this.stale = new Set();
    try {
      for await (const [id, record] of readRecords(this.shared.store, [...(stale ?? (await this.candidates()))])) {
        const place = placeOf(id, record);
        if (place) places.set(id, place);
        else places.delete(id);
      }
    } catch (error) {
      this.stale = undefined;
      throw error;
    }
    const rankOf = ({ group }: Place): number => GROUPS.indexOf(group);
    return [...places.values()].sort((a, b) => rankOf(a) - rankOf(b) || b.changedAt - a.changedAt);
  }

  /** A chat that never had a goal is busy while it waits for an approval, and has a timer while it has schedules. */
  private async candidates(): Promise<Set<string>> {
    const { withGoals, busy, withTimers } = this.shared.lists ?? {};
    return new Set((await Promise.all([withGoals, busy, withTimers].map((list) => list?.list() ?? []))).flat());
  }
}

function placeOf(id: string, record: ChatRecord): Place | undefined {
  const { goal, pastGoals } = record;
  const need = needOf(record);
  if (!goal && !need && pastGoals.length === 0 && tasks.of(record).schedules.length === 0) return undefined;
  const group = need ? "needs" : isLive(goal) ? "running" : "resting";
  // Running goals are updated all the time, and would keep trading places.
  const changedAt = need?.since ?? (isLive(goal) ? goal?.createdAt : goal?.updatedAt) ?? pastGoals[0]?.endedAt ?? 0;
  return { id, group, hasGoal: goal !== undefined, changedAt };
}
