import pTimeout from "p-timeout";
import type { Shell } from "../process/shell.ts";
import { type Listener, readCounters, readSockets, type Sockets } from "./sockets.ts";
import { findHolders, type Holder, type Work, WorkList } from "./work.ts";

const LOOK_EVERY_MS = 25;
/** The counters miss a listener that takes another's place, so they vouch for an old look only this long. */
const STALE_MS = 500;
/** A pause lasts this many times as long as the look before it, which bounds the cost on a busy host. */
const REST = 3;

/** A service of the host has no holder. */
export interface Server extends Listener {
  holder?: Holder;
}

export interface Look extends Pick<Sockets, "connections"> {
  servers: Server[];
}

/** A running gate. */
export interface Follower {
  /** Whether the gate needs a look at the sockets now. */
  noteWork(works: readonly Work[]): boolean;
  noteLook(look: Look): void;
}

const watchers = new WeakMap<object, Watcher>();

export function watcherOf({ orphans }: Shell): Watcher {
  const watcher = watchers.get(orphans) ?? new Watcher(new WorkList(orphans.folder));
  watchers.set(orphans, watcher);
  return watcher;
}

/** Looks at the host's sockets for all running gates at once, and only while one of them has other work beside it. */
export class Watcher {
  private readonly followers = new Set<Follower>();
  private timer?: NodeJS.Timeout;
  private restsUntil = 0;
  private last?: { look: Look; stamp?: string; at: number };
  private current: Promise<unknown> = Promise.resolve();
  private next?: Promise<Look>;

  constructor(readonly works: WorkList) {}

  /** Gives the function that ends the following. */
  follow(follower: Follower): () => void {
    this.followers.add(follower);
    // Each gate takes a last look of its own, which reports a lasting error.
    this.timer ??= setInterval(() => this.tick().catch(() => {}), LOOK_EVERY_MS).unref();
    return () => {
      this.followers.delete(follower);
      if (this.followers.size > 0) return;
      clearInterval(this.timer);
      this.timer = undefined;
    };
  }

  /** The sockets at some time after this call. Callers that come together share one look. */
  look(signal?: AbortSignal): Promise<Look> {
    this.next ??= this.current.then(() => {
      this.next = undefined;
      const look = this.read();
      this.current = look.catch(() => {});
      return look;
    });
    return pTimeout(this.next, { milliseconds: Infinity, signal });
  }

  /** The last look, unless it is stale. */
  recent(): Look | undefined {
    return this.last && performance.now() - this.last.at < STALE_MS ? this.last.look : undefined;
  }

  /** The list of work is read on every tick, even while a look is slow, since missed work would raise no doubt at all. */
  private async tick(): Promise<void> {
    const works = this.works.read();
    const wanting = [...this.followers].filter((follower) => follower.noteWork(works));
    const began = performance.now();
    if (wanting.length === 0 || began < this.restsUntil) return;
    this.restsUntil = Infinity;
    const look = await this.look().finally(() => {
      this.restsUntil = performance.now() + Math.min(REST * (performance.now() - began), STALE_MS);
    });
    for (const follower of wanting) follower.noteLook(look);
  }

  private async read(): Promise<Look> {
    const [stamp, at] = [readCounters()?.stamp, performance.now()];
    const recent = this.recent();
    if (recent && stamp && this.last?.stamp === stamp) return recent;
    const { listeners, connections } = await readSockets();
    const known = new Map(this.last?.look.servers.map((server) => [server.id, server]));
    const fresh = listeners.filter(({ id }) => !known.has(id));
    const holders = fresh.length > 0 ? await findHolders(fresh, this.works.read()) : new Map<string, Holder>();
    // A command's listener that closed before its holder was found must not pass for a service of the host.
    const lasting = fresh.length > holders.size ? (await readSockets()).listeners : [];
    for (const listener of fresh) {
      const holder = holders.get(listener.id);
      if (holder || lasting.some(({ id }) => id === listener.id)) known.set(listener.id, { ...listener, holder });
    }
    const look = { connections, servers: listeners.flatMap(({ id }) => known.get(id) ?? []) };
    this.last = { look, stamp, at };
    return look;
  }
}
