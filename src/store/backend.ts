import type { KeyvStoreAdapter } from "keyv";

/** How long to wait for a connection, a query or a database that another process is writing. */
export const PATIENCE_MS = 5_000;

/** Setting a key to this value, which is not JSON, removes the key. Keyv's `delete` would overtake an earlier `set`. */
export const REMOVED = "";

/** What differs between SQLite, PostgreSQL and Redis. */
export interface Backend {
  adapter: KeyvStoreAdapter;
  keys(prefix: string): Promise<string[]>;
  /** Takes the gateway's lock, or resolves to undefined while another gateway holds the lock. */
  lock(): Promise<Lock | undefined>;
  /** Returns a `set` that fails with `FENCED_OUT` unless the store holds `fence`. */
  fencedBy?(fence: Change): Setter;
}

export const FENCED_OUT = "this machine's lease has ended";

export type Setter = (key: string, value: string) => Promise<unknown>;

/** Tied to an open file or connection, so that the lock is released however the process ends. */
export interface Lock {
  /** Rejects when the connection, and with it the lock, is gone. */
  confirm(): Promise<unknown>;
  release(): Promise<void>;
}

export type Change = [key: string, value: string];
