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
