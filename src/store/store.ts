import type { ZodType } from "zod";
import { Refusal } from "../util/errors.ts";

/** A read or write failed. A failed write may still have reached a server. The message never holds a password. */
export class StoreError extends Error {
  /** What whoever runs Goalpost can do about it. */
  readonly fix?: string;

  constructor(message: string, fix?: string) {
    super(message);
    this.fix = fix;
  }
}

/** Another gateway holds the lock. */
export class StoreInUse extends Refusal {}

/** The store could not be asked for its lock. */
export class StoreUnreachable extends Refusal {}

/** A stored value is not JSON or does not fit its schema. */
export class DamagedRecord extends Error {
  /** The key under which its text is kept. */
  readonly keptAt: string;

  constructor(key: string, keptAt: string) {
    super(`The stored record ${key} is damaged. A copy is kept at ${keptAt}.`);
    this.keptAt = keptAt;
  }
}

/** JSON values by key. Writes and removals land in the order they were issued; there are no transactions. */
export interface Store {
  read<T>(key: string, schema: ZodType<T>): Promise<T | undefined>;
  write(key: string, value: unknown): Promise<void>;
  remove(key: string): Promise<void>;
  /** The keys that start with `prefix`, which must be free of wildcards. It is slow, and meant for migrations. */
  keys(prefix: string): Promise<string[]>;
  /** A real write and read, for health checks. */
  check(): Promise<void>;
  /** Refuses while another gateway uses this store. `onLost` is called if one takes over during an outage. */
  lockGateway(onLost: () => void): Promise<void>;
  unlockGateway(): Promise<void>;
  /**
   * A view of this store whose writes land only while `key` holds `value`. The server checks that in the same step as
   * each write, so whoever changes `key` knows that nothing more comes from the view, however late. SQLite has none.
   */
  fenced(key: string, value: string): Store;
  close(): Promise<void>;
}

/** For records that can be done without. An outage still throws. */
export function skipDamaged(error: unknown): undefined {
  if (!(error instanceof DamagedRecord)) throw error;
}
