import { createHash } from "node:crypto";
import { Keyv } from "keyv";
import type { ZodType } from "zod";
import { Refusal } from "../util/errors.ts";
import { fingerprint, head } from "../util/text.ts";
import { type Backend, REMOVED, type Setter } from "./backend.ts";
import { withDeadline } from "./deadline.ts";
import { holdLock } from "./gateway-lock.ts";
import { DamagedRecord, type Store, StoreError, StoreUnreachable } from "./store.ts";

/** With a hash after it, this fits PostgreSQL's column of 255. */
const LONGEST_PLAIN_KEY = 180;

export class KeyvStore implements Store {
  private readonly backend: Backend;
  private readonly explain: (error: unknown) => string;
  private readonly advise: (error: unknown) => string;
  private readonly keyv: Keyv<string>;
  private readonly inFlight = new Set<Promise<unknown>>();
  private readonly set: Setter = (key, text) => this.keyv.set(key, text);
  private releaseLock?: () => Promise<void>;
  private closing?: Promise<void>;

  /** `explain` words a driver's error without any password, and `advise` gives its fix. */
  constructor(backend: Backend, explain: (error: unknown) => string, advise: (error: unknown) => string) {
    this.backend = backend;
    this.explain = explain;
    this.advise = advise;
    this.keyv = new Keyv<string>({
      store: backend.adapter,
      namespace: "goalpost",
      useKeyPrefix: false,
      throwOnErrors: true,
      // Keyv passes text through: its own format rewrites some strings, and hides the text of a damaged value.
      serialize: ({ value }) => String(value),
      deserialize: <Value>(text: string) => ({ value: text as Value }),
    });
  }

  async read<T>(key: string, schema: ZodType<T>): Promise<T | undefined> {
    const text = await this.readText(key);
    if (text === undefined) return undefined;
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      const keptAt = `damaged:${key}:${fingerprint(text)}`;
      if ((await this.readText(keptAt)) === undefined) await this.write(keptAt, text);
      throw new DamagedRecord(key, keptAt);
    }
  }

  async write(key: string, value: unknown, set: Setter = this.set): Promise<void> {
    await this.attempt("write to", () => {
      const text = JSON.stringify(value);
      if (text === undefined) throw new Error(`the value for ${key} is not JSON`);
      return set(storedKey(key), text);
    });
  }

  async remove(key: string, set: Setter = this.set): Promise<void> {
    await this.attempt("write to", () => set(storedKey(key), REMOVED));
  }

  keys(prefix: string): Promise<string[]> {
    // Listing a large store may take longer than the deadline of one read.
    return this.backend.keys(prefix).catch((error) => {
      throw new StoreError(`Could not list the store's keys: ${this.explain(error)}`, this.advise(error));
    });
  }

  fenced(fence: string, token: string): Store {
    const set = this.backend.fencedBy?.([storedKey(fence), JSON.stringify(token)]);
    if (!set) throw new Refusal("Only PostgreSQL and Redis can be shared between machines. Set GOALPOST_STORE_URL.");
    return {
      write: (key, value) => this.write(key, value, set),
      remove: (key) => this.remove(key, set),
      read: this.read.bind(this),
      keys: this.keys.bind(this),
      unlockGateway: this.unlockGateway.bind(this),
      check: this.check.bind(this),
      lockGateway: this.lockGateway.bind(this),
      fenced: this.fenced.bind(this),
      close: this.close.bind(this),
    };
  }

  async check(): Promise<void> {
    // Other checks write this key too, so any value will do. It changes because SQLite skips an identical write.
    await this.write("health", Date.now());
    if ((await this.readText("health")) === undefined) throw new StoreError("The store lost a value just written.");
  }

  async lockGateway(onLost: () => void): Promise<void> {
    this.releaseLock = await holdLock(this.backend, onLost).catch((error) => {
      if (error instanceof Refusal) throw error;
      throw new StoreUnreachable(`Cannot lock the store (${this.explain(error)}). ${this.advise(error)}`);
    });
  }

  async unlockGateway(): Promise<void> {
    await this.releaseLock?.();
  }

  close(): Promise<void> {
    this.closing ??= Promise.allSettled(this.inFlight)
      .then(() => withDeadline(Promise.all([this.keyv.disconnect(), this.releaseLock?.()])))
      // Every acknowledged write is already durable, so failing to hang up loses nothing.
      .catch(() => {})
      .then(() => {});
    return this.closing;
  }

  private readText(key: string): Promise<string | undefined> {
    return this.attempt("read from", () => this.keyv.get(storedKey(key)));
  }

  private async attempt<T>(verb: string, start: () => Promise<T>): Promise<T> {
    let work: Promise<T> | undefined;
    try {
      if (this.closing) throw new Error("it is closed");
      work = withDeadline(start());
      this.inFlight.add(work);
      return await work;
    } catch (error) {
      throw new StoreError(`Could not ${verb} the store: ${this.explain(error)}`, this.advise(error));
    } finally {
      if (work) this.inFlight.delete(work);
    }
  }
}

/** Escapes what a database would refuse or alter (NUL, lone surrogates), and shortens a long key. */
function storedKey(key: string): string {
  const escaped = JSON.stringify(key).slice(1, -1);
  if (escaped.length <= LONGEST_PLAIN_KEY) return escaped;
  return head(escaped, LONGEST_PLAIN_KEY) + createHash("sha256").update(escaped).digest("hex");
}
