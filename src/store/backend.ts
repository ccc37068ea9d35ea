import type { KeyvStoreAdapter } from "keyv";

/** How long to wait for a connection, a query or a database that another process is writing. */
export const PATIENCE_MS = 5_000;

/** Setting a key to this, which no JSON is, removes it. Keyv's own `delete` would overtake an earlier `set`. */
export const REMOVED = "";

/** What differs between SQLite, PostgreSQL and Redis. */
export interface Backend {
  adapter: KeyvStoreAdapter;
  keys(prefix: string): Promise<string[]>;
  /** Takes the gateway's lock, or gives nothing while another holds it. */
  lock(): Promise<Lock | undefined>;
  /** Gives a `set` that fails with `FENCED_OUT` unless the store holds `fence`. */
  fencedBy?(fence: Change): Setter;
}

export const FENCED_OUT = "this machine's lease has ended";

export type Setter = (key: string, value: string) => Promise<unknown>;

/** Tied to an open file or connection, so that it ends with the process however that dies. */
export interface Lock {
  /** Rejects when the connection, and with it the lock, is gone. */
  confirm(): Promise<unknown>;
  release(): Promise<void>;
}

export type Change = [key: string, value: string];
