import type { Fleet } from "../chat/handle.ts";
import { question } from "../chat/question.ts";
import { type ChatRecord, platformOf } from "../chat/record.ts";
import { hasWork, nextTimerAt } from "../features/records.ts";
import { IdSet, type Ids } from "../store/id-set.ts";
import type { Store } from "../store/store.ts";

/** The stored lists of chats, which spare a start or a search from reading every record. */
export interface Lists {
  busy: Ids;
  withGoals: Ids;
  withTimers: Ids;
  ownThreads: Ids;
  ofUser(user: string): Ids;
}

export function openLists(store: Store, fleet: Fleet | undefined): Lists {
  const open = (name: string, buckets?: number): Ids =>
    fleet?.sharedList(name, buckets) ?? new IdSet(store, name, buckets);
  const users = new Map<string, Ids>();
  return {
    busy: open("busy"),
    withGoals: open("goals"),
    withTimers: open("timers", 4),
    ownThreads: open("tasks", 4),
    ofUser: (user) => {
      // One instance for each allowed user, since writes are serialised per instance.
      const chats = users.get(user) ?? open(`user:${user}`, 16);
      users.set(user, chats);
      return chats;
    },
  };
}

/** Puts one chat on the lists. An extra chat in a list is harmless. A missing chat would never be resumed. */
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
    // A task that could not start leaves a notice in a chat that may never have had a goal.
    const notice = next.notices?.at(-1);
    if (notice && notice.at !== stored.notices?.at(-1)?.at)
      joined.push(lists?.withGoals, lists?.ofUser(`${platformOf(chat)}:${notice.user}`));
    // The dashboard must find an open question after a restart too.
    if (question.slice.of(next).asked && !question.slice.of(stored).asked) joined.push(lists?.withGoals);
    if (!this.isListedBusy && hasWork(next)) joined.push(lists?.busy);
    if (nextTimerAt(next) < Infinity && nextTimerAt(stored) === Infinity) joined.push(lists?.withTimers);
    await Promise.all(joined.map((list) => list?.add(chat)));
    this.isListedBusy ||= hasWork(next);
  }
}
