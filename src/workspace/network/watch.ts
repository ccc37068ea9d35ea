import type { Shell } from "../process/shell.ts";
import { readCounters } from "./sockets.ts";
import { type Follower, type Look, type Server, watcherOf } from "./watcher.ts";
import type { Work } from "./work.ts";

/** The kernel dates a closed connection only roughly. */
const SLACK_MS = 50;

/** Whether the servers of `work` serve other files than those that a gate in `shell` checks. */
export function isOther(shell: Shell, work: Work): boolean {
  return !isOwnChat(shell, work) || (shell.isCopy === true && work.kind !== "gate");
}

export function isOwnChat(shell: Shell, work: Work): boolean {
  return work.chat === shell.chat && work.owner === process.pid;
}

/** What happened on the host's network during one run of a gate. */
export class Watch implements Follower {
  readonly others: Set<Work> = new Set();
  readonly servers: Set<Server> = new Set();
  /** The connections made during the run, by anyone. */
  readonly connections: Set<string> = new Set();
  /** A connection that ends in a reset leaves no trace in the tables. Undefined where resets are not counted. */
  hadReset?: boolean;
  private earlier?: Look["connections"];
  private works?: readonly Work[];
  private first?: Look;
  private last?: Look;
  private aloneUntil = performance.now();

  constructor(private readonly shell: Shell) {}

  async during<Result>(signal: AbortSignal, run: () => Promise<Result>): Promise<Result> {
    const watcher = watcherOf(this.shell);
    const before = readCounters();
    if (this.noteWork(watcher.works.read()))
      this.earlier = (watcher.recent() ?? (await watcher.look(signal))).connections;
    const result = await run().finally(watcher.follow(this));
    if (this.noteWork(watcher.works.read())) {
      this.noteLook(await watcher.look(signal));
      const after = readCounters();
      this.hadReset = before && after && after.accepted > before.accepted && after.resets > before.resets;
    }
    return result;
  }

  wasThereThroughout(server: Server): boolean {
    return [this.first, this.last].every((look) => look?.servers.includes(server));
  }

  noteWork(works: readonly Work[]): boolean {
    if (works !== this.works) for (const work of works) if (isOther(this.shell, work)) this.others.add(work);
    this.works = works;
    if (this.others.size === 0) this.aloneUntil = performance.now();
    return this.others.size > 0;
  }

  noteLook(look: Look): void {
    if (look === this.last) return;
    this.first ??= look;
    this.last = look;
    const { servers, connections } = look;
    this.earlier ??= new Map(
      [...connections].filter(([, { closedAt = Infinity }]) => closedAt < this.aloneUntil - SLACK_MS),
    );
    for (const server of servers) this.servers.add(server);
    for (const [key, { closedAt = 0 }] of connections) {
      const old = this.earlier.get(key);
      // A new connection may use the same two ports as a closed one.
      if (!old || closedAt > Math.max(old.closedAt ?? Infinity, this.aloneUntil) + SLACK_MS) this.connections.add(key);
    }
  }
}
