import type { ZodType } from "zod";
import { Refusal } from "../util/errors.ts";

/** A read or write failed. A failed write may still have reached a server. The message never holds a password. */
export class StoreError extends Error {
  /** `fix` says what the operator can do about the failure. */
  constructor(
    message: string,
    readonly fix?: string,
  ) {
    super(message);
  }
}

/** Another gateway holds the lock. */
export class StoreInUse extends Refusal {}

/** The store could not be asked for its lock. */
export class StoreUnreachable extends Refusal {}

/** A stored value is not JSON or does not fit its schema. */
export class DamagedRecord extends Error {
  /** `keptAt` is the key that holds a copy of the damaged text. */
  constructor(
    key: string,
    readonly keptAt: string,
  ) {
    super(`The stored record ${key} is damaged. A copy is kept at ${keptAt}.`);
  }
}

/** JSON values by key. Writes and removals land in the order they were issued; there are no transactions. */
export interface Store {
  read<T>(key: string, schema: ZodType<T>): Promise<T | undefined>;
  write(key: string, value: unknown): Promise<void>;
  remove(key: string): Promise<void>;
  /** The keys that start with `prefix`, which must be free of wildcards. Slow, and meant for migrations. */
  keys(prefix: string): Promise<string[]>;
  /** A real write and read, for health checks. */
  check(): Promise<void>;
  /** Refuses while another gateway uses this store. Calls `onLost` if another gateway takes over in an outage. */
  lockGateway(onLost: () => void): Promise<void>;
  unlockGateway(): Promise<void>;
  /**
   * A view of this store whose writes land only while `key` holds `value`. The server checks that in the same step as
   * each write, so no write from the view lands after `key` has changed, however late. SQLite has no fences.
   */
  fenced(key: string, value: string): Store;
  close(): Promise<void>;
}

/** A `catch` handler that treats a damaged record as missing. An outage still throws. */
export function skipDamaged(error: unknown): undefined {
  if (!(error instanceof DamagedRecord)) throw error;
}
