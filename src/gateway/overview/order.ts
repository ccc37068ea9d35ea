import type { Listed, ListedEntry } from "../../adapters/web/view.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { byUrgency, type Entry, sectionOf } from "../../digest/entries.ts";
import { HEADINGS } from "../../digest/wording.ts";
import { readRecords } from "../../features/records.ts";
import { isLive } from "../../goal/goal.ts";
import { tasks } from "../../tasks/state.ts";
import type { Shared } from "../parts.ts";
import { entriesIn, keyOf, OWN } from "./entries.ts";

const GROUPS = ["needs", "running", "resting"] as const;
/** A digest tells of a notice or an earlier goal's end once. The list has no "once", so it shows them for this long. */
const NEWS_MS = 86_400_000;
const WITHOUT_ENTRY = "Other chats";

interface Line extends Pick<Entry, "kind" | "at">, Omit<ListedEntry, "heading"> {
  isNews: boolean;
}

interface Place extends Listed {
  changedAt: number;
  lines: Line[];
  /** It has tasks or schedules, and so is listed even with nothing else to show. */
  isHub: boolean;
  /** A look at a pull request, or time alone, can change its place without any event. */
  isRestless: boolean;
}

/** The order of the dashboard's list, kept in memory so that showing a page reads only that page's records. */
export class ListOrder {
  private readonly places = new Map<string, Place>();
  /** The chats whose place must be read again. Absent until the list is first asked for. */
  private stale: Set<string> | undefined;
  private reading: Promise<Place[]> | undefined;

  constructor(private readonly shared: Pick<Shared, "store" | "lists">) {}

  noteChange(chat: string): void {
    this.stale?.add(chat);
  }

  async chats(): Promise<Listed[]> {
    const rankOf = ({ group }: Place): number => GROUPS.indexOf(group);
    const places = (await this.read()).filter(({ lines, isHub }) => isHub || lines.some(({ isNews }) => !isNews));
    return places.sort((a, b) => rankOf(a) - rankOf(b) || b.changedAt - a.changedAt);
  }

  async entries(): Promise<ListedEntry[]> {
    const places = await this.read();
    const lines = places.flatMap(({ lines }) => lines.filter(({ isNews, at }) => !isNews || at > Date.now() - NEWS_MS));
    const others = places.filter(({ isHub, lines }) => isHub && lines.every(({ isNews }) => isNews));
    return [
      ...lines.sort(byUrgency).map((line) => ({ ...line, heading: HEADINGS[sectionOf(line)] })),
      ...others.map(({ id, group }) => ({ id, group, key: OWN, heading: WITHOUT_ENTRY })),
    ];
  }

  private read(): Promise<Place[]> {
    this.reading ??= this.update().finally(() => {
      this.reading = undefined;
    });
    return this.reading;
  }

  private async update(): Promise<Place[]> {
    const { stale } = this;
    this.stale = new Set();
    try {
      const parents = await this.place(stale ?? (await this.candidates()));
      // A chat that has only started tasks is on no stored list, but its tasks name it.
      await this.place(parents.filter((id) => !this.places.has(id)));
    } catch (error) {
      this.stale = undefined;
      throw error;
    }
    return [...this.places.values()];
  }

  /** Resolves to the chats that have started any of these as a task. */
  private async place(chats: Iterable<string>): Promise<string[]> {
    const parents = new Set<string>();
    for await (const [id, record] of readRecords(this.shared.store, [...chats])) {
      const place = placeOf(id, record);
      if (place.isHub || place.lines.length > 0) this.places.set(id, place);
      else this.places.delete(id);
      if (place.isRestless) this.noteChange(id);
      const { own } = tasks.of(record);
      if (own && !own.isTopic) parents.add(own.parent);
    }
    return [...parents];
  }

  /** A chat without a goal can be listed too: as busy while it waits for approval, or for a schedule's timer. */
  private async candidates(): Promise<Set<string>> {
    const { withGoals, busy, withTimers } = this.shared.lists ?? {};
    return new Set((await Promise.all([withGoals, busy, withTimers].map((list) => list?.list() ?? []))).flat());
  }
}

function placeOf(id: string, record: ChatRecord): Place {
  const { goal, pastGoals } = record;
  const entries = entriesIn(id, record);
  const lastGoalId = (goal ?? pastGoals[0])?.id;
  const lines = entries.map((entry): Line => {
    const { kind, at } = entry;
    const group = kind === "need" ? "needs" : isLive(entry.goal?.whole) ? "running" : "resting";
    const isNews = kind === "notice" || (kind === "ended" && entry.goal?.id !== lastGoalId);
    return { id, key: keyOf(entry), kind, at, group, isNews };
  });
  const need = lines.find(({ group }) => group === "needs");
  const { schedules, threads } = tasks.of(record);
  return {
    ...{ id, lines, hasGoal: goal !== undefined, isHub: schedules.length + threads.length > 0 },
    group: need ? "needs" : isLive(goal) ? "running" : "resting",
    // Running goals are updated all the time, and would keep trading places.
    changedAt: need?.at ?? (isLive(goal) ? goal?.createdAt : goal?.updatedAt) ?? pastGoals[0]?.endedAt ?? 0,
    isRestless: entries.some(({ kind, goal, request, failure }) =>
      goal ? kind !== "ended" && (request ?? failure) : kind === "need",
    ),
  };
}
