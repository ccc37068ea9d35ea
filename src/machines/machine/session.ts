import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Parts } from "../../gateway/parts.ts";
import { StoreError } from "../../store/store.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { toGateway, toMachine } from "../calls.ts";
import { Link } from "../link.ts";
import { openQueues } from "../queues.ts";
import { fenceOf, newSession, type Roster, readRoster } from "../roster.ts";
import { version } from "../version.ts";
import { Machine } from "./machine.ts";
import { Uplink } from "./uplink.ts";

const PAUSE_MS = 500;
/** The rest of the lease is the time for the machine's processes to end. */
const USABLE_SHARE_OF_LEASE = 2 / 3;
const STOP_WITHIN_MS = 5000;

export interface Identity {
  name: string;
  /** The same for every run from one data folder. */
  home: string;
}

/** Joins the gateway, and joins again whenever the lease is lost, until `stopping` aborts. Rejects on a refusal. */
export async function runMachine(identity: Identity, parts: Parts, stopping: AbortSignal): Promise<void> {
  parts.log.info({ machine: identity.name, version: version() }, "This machine is looking for the gateway");
  let lastReason = "";
  const onWait = (reason: string): void => {
    if (reason !== lastReason) parts.log.warn(`Waiting for the gateway. ${reason}`);
    lastReason = reason;
  };
  for (let isFirst = true; !stopping.aborted; isFirst = false) {
    try {
      const roster = await readRoster(parts.store);
      if (!roster) onWait("This store has none with GOALPOST_MACHINES=on.");
      else {
        const queues = await openQueues(parts.settings.storeUrl ?? "", parts.log).catch((error) => {
          throw isFirst ? error : new StoreError(messageOf(error));
        });
        const link = new Link(queues, newSession(identity.home), roster.terms.leaseMs, parts.log);
        await new Session(identity.name, parts, roster, link).run(stopping, onWait);
        lastReason = "";
      }
    } catch (error) {
      if (error instanceof Refusal) throw error;
      onWait(messageOf(error));
    }
    await sleep(PAUSE_MS, undefined, { signal: stopping }).catch(() => {});
  }
}

/** One lease, from joining to its end. The next lease reuses no state, so no stale state can carry over. */
class Session {
  private readonly ending = new AbortController();
  private readonly uplink: Uplink;
  private readonly machine: Machine;
  private hasJoined = false;

  constructor(
    private readonly name: string,
    private readonly parts: Parts,
    private readonly roster: Roster,
    private readonly link: Link,
  ) {
    this.uplink = new Uplink(link, roster.gateway);
    const store = parts.store.fenced(fenceOf(name), link.session);
    this.machine = new Machine(name, { ...parts, store }, roster.terms, this.uplink, this.ending.signal);
  }

  async run(stopping: AbortSignal, onWait: (reason: string) => void): Promise<void> {
    const { name, link, uplink, machine, ending } = this;
    const { leaseMs } = this.roster.terms;
    const stop = (): void => ending.abort();
    stopping.addEventListener("abort", stop);
    if (stopping.aborted) stop();
    const expiry = setTimeout(() => this.end("It could not renew its lease"), leaseMs * USABLE_SHARE_OF_LEASE);
    try {
      await link.mailbox.holdLease(() => {
        expiry.refresh();
        void this.checkRoster();
      });
      link.serve(toMachine.ping, async (_, { session }) => {
        if (!uplink.isCurrent(session)) await this.checkRoster();
        return machine.state();
      });
      machine.serve();
      await uplink.insist(toGateway.join, { name, version: version() }, ending.signal, onWait);
      this.hasJoined = true;
      // A /stop that was kept must be in the inbox before any job can start.
      await uplink.insist(toGateway.catchUp, {}, ending.signal);
      await machine.start();
      this.parts.log.info({ machine: name }, "This machine has joined the gateway");
      if (!ending.signal.aborted) await once(ending.signal, "abort");
    } catch (error) {
      if (!ending.signal.aborted) throw error;
    } finally {
      clearTimeout(expiry);
      stopping.removeEventListener("abort", stop);
      ending.abort();
      link.interrupt();
      const hasStopped = await Promise.race([machine.stop().then(() => true), sleep(STOP_WITHIN_MS, false)]);
      // After `leave`, the machine's chats can be moved without waiting for the lease to end.
      if (this.hasJoined && hasStopped) await uplink.ask(toGateway.leave, undefined).catch(() => {});
      await link.close();
    }
  }

  private end(reason: string): void {
    if (!this.ending.signal.aborted) this.parts.log.warn(`This machine ends its jobs, and will join again. ${reason}.`);
    this.ending.abort();
  }

  /** Follows a restart of the gateway, and notices an eviction. While the store is away, the lease decides. */
  private async checkRoster(): Promise<void> {
    const { store } = this.parts;
    const { hasJoined } = this;
    try {
      const [roster, fence] = await Promise.all([readRoster(store), store.read(fenceOf(this.name), z.string())]);
      if (!roster || !isDeepStrictEqual(roster.terms, this.roster.terms))
        this.end("The gateway's settings have changed");
      else if (hasJoined && fence !== this.link.session) this.end("The gateway has ended its lease");
      else this.uplink.follow(roster.gateway);
    } catch (error) {
      if (!(error instanceof StoreError)) this.end("The gateway has another version now");
    }
  }
}
