import type { MachineState } from "../commands/controls.ts";
import type { Tasks } from "../schedules/desk.ts";
import type { Ids } from "../store/id-set.ts";

/** The other machines, as the gateway or a machine sees them. `machines/` has both sides. */
export interface Fleet {
  /** This one's own. */
  readonly name: string;
  /** A list that all of them add to. */
  sharedList(name: string, buckets?: number): Ids;
  /** Asks each for its load. The gateway comes first. */
  machines(): Promise<MachineState[]>;
  /** The chat's record now names another machine, which has yet to hear of it. */
  announceMove(chat: string): void;
  tasks(): Tasks;
}

/** The chat's record names another machine, so this one may neither open nor write it. */
export class LivesElsewhere extends Error {
  constructor(
    readonly chat: string,
    readonly machine: string,
  ) {
    super(`The chat ${chat} lives on the machine ${machine}.`);
  }
}

export function skipElsewhere(error: unknown): undefined {
  if (!(error instanceof LivesElsewhere)) throw error;
}
