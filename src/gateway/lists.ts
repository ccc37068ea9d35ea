import { type ChatRecord, hasWork, nextDutyAt, platformOf } from "../chat/record.ts";
import { IdSet, type Ids } from "../store/id-set.ts";
import type { Store } from "../store/store.ts";
import type { Fleet } from "./fleet.ts";

/** The stored lists of chats, which spare a start or a search from reading every record. */
export interface Lists {
  busy: Ids;
  withGoals: Ids;
  withDuties: Ids;
  tasks: Ids;
  ofUser(user: string): Ids;
}

export function openLists(store: Store, fleet: Fleet | undefined): Lists {
  const open = (name: string, buckets?: number): Ids =>
    fleet?.sharedList(name, buckets) ?? new IdSet(store, name, buckets);
  const users = new Map<string, Ids>();
  return {
    busy: open("busy"),
    withGoals: open("goals"),
    withDuties: open("duties", 4),
    tasks: open("tasks", 4),
    ofUser: (user) => {
      // One instance for each allowed user, since an instance is what serialises the writes.
      const chats = users.get(user) ?? open(`user:${user}`, 16);
      users.set(user, chats);
      return chats;
    },
  };
}

/** Puts one chat on the lists. One that names a chat too many is harmless, while one too few would strand it. */
export class Listing {
  private isListedBusy = false;

  constructor(
    private readonly chat: string,
    private readonly lists: Lists | undefined,
  ) {}

  /** Call before `next` replaces `stored`. */
  async cover(stored: ChatRecord, next: ChatRecord): Promise<void> {
    const { chat, lists } = this;
    const { goal } = next;
    const isNew = goal && goal.id !== stored.goal?.id;
    const joined = isNew ? [lists?.withGoals, lists?.ofUser(`${platformOf(chat)}:${goal.startedBy}`)] : [];
    if (!this.isListedBusy && hasWork(next)) joined.push(lists?.busy);
    if (nextDutyAt(next) < Infinity && nextDutyAt(stored) === Infinity) joined.push(lists?.withDuties);
    await Promise.all(joined.map((list) => list?.add(chat)));
    this.isListedBusy ||= hasWork(next);
  }
}
