import PQueue from "p-queue";
import { z } from "zod";
import type { Load } from "../../gateway/load.ts";
import type { Shared } from "../../gateway/parts.ts";
import { Conflict, Refusal } from "../../util/errors.ts";
import { echo, type Offer, toMachine } from "../calls.ts";
import { skipUnanswered, Unanswered } from "../failures.ts";
import type { Call, Link } from "../link.ts";
import { fenceOf, homeOf, type Roster, writeRoster } from "../roster.ts";

const MAX_NAMES = 200;
const FAREWELL_MS = 500;

/** A machine as the gateway knows it. */
export interface Member {
  readonly name: string;
  /** The one that may write. Absent once it has left or its lease is over. */
  session?: string;
  /** Its last call or answer, on the clock of `performance.now`. */
  heardAt: number;
  /** False after a call that it has not answered, until it is heard again. */
  isAnswering: boolean;
  load?: Load;
  offer?: Offer;
}

/** Who has joined, and whose lease is over. */
export class Members {
  private readonly byName = new Map<string, Member>();
  /** Joins, evictions and what depends on one happen in turn. */
  private readonly changes = new PQueue({ concurrency: 1 });
  /** Since then the gateway has had the queue without a break, so silence is the machine's own. */
  private listeningSince = performance.now();
  private checkedAt = performance.now();

  constructor(
    private readonly link: Link,
    private roster: Roster,
    private readonly parts: Pick<Shared, "store" | "log" | "counters">,
  ) {
    link.serve(echo, () => {});
  }

  get all(): Member[] {
    return [...this.byName.values()];
  }

  get(name: string): Member | undefined {
    return this.byName.get(name);
  }

  /** Takes up the machines of the last run, and then tells them where the gateway is now. */
  async load(): Promise<void> {
    const read = async (name: string): Promise<Member> => {
      const session = await this.parts.store.read(fenceOf(name), z.string());
      return { name, session, heardAt: performance.now(), isAnswering: session !== undefined };
    };
    for (const member of await Promise.all(this.roster.names.map(read))) this.byName.set(member.name, member);
    await writeRoster(this.parts.store, this.roster);
  }

  /** The member that a call has come from. One whose lease is over gets nothing done. */
  calling(session: string): Member {
    const member = this.all.find((each) => each.session === session);
    if (!member) throw new Unanswered("This machine's lease has ended.");
    return Object.assign(member, { heardAt: performance.now(), isAnswering: true });
  }

  /** Fails at once for a machine that is known not to answer, so that nothing waits for it. */
  async ask<Input, Output>(
    name: string,
    call: Call<Input, Output>,
    input: Input,
    signal?: AbortSignal,
  ): Promise<Output> {
    const member = this.get(name);
    if (!member?.session || !member.isAnswering) throw new Unanswered(`The machine ${name} is away.`);
    return this.link.call(member.session, call, input, signal);
  }

  join(name: string, session: string): Promise<void> {
    return this.changes.add(async () => {
      const { store, log } = this.parts;
      const member = this.get(name) ?? { name, heardAt: 0, isAnswering: false };
      if (member.session === session) return;
      if (member.session) await this.checkSuccession(member, member.session, session);
      if (!this.byName.has(name)) {
        if (this.byName.size >= MAX_NAMES)
          throw new Refusal(`This store knows ${MAX_NAMES} machines already. Use the --name of one that is away.`);
        const roster = { ...this.roster, names: [...this.roster.names, name] };
        await writeRoster(store, roster);
        this.roster = roster;
        this.byName.set(name, member);
      }
      await store.write(fenceOf(name), session);
      if (member.session) this.link.forget(member.session);
      Object.assign(member, { session, heardAt: performance.now(), isAnswering: true, load: undefined });
      log.info({ machine: name }, "A machine has joined");
    });
  }

  /** Once this resolves, nothing more from that session reaches the store or a chat. */
  evict(member: Member, session = member.session): Promise<void> {
    return this.changes.add(async () => {
      if (!session || member.session !== session) return;
      await this.parts.store.remove(fenceOf(member.name));
      Object.assign(member, { session: undefined, isAnswering: false, load: undefined });
      // One that leaves is waiting for this answer.
      setTimeout(() => this.link.forget(session), FAREWELL_MS).unref();
    });
  }

  /** Runs `work` while the machine is gone and cannot come back. Otherwise it refuses. */
  whileGone<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    return this.changes.add(() => {
      if (!this.get(name)?.session) return work();
      const seconds = this.roster.terms.leaseMs / 1000;
      throw new Conflict(
        `The machine ${name} may still be at work. Once it has been silent for ${seconds} s, its lease is over and this chat can be moved. Try again then.`,
      );
    });
  }

  /** Whether it has been silent for a whole lease. */
  isOverdue({ heardAt }: Member): boolean {
    return performance.now() - Math.max(heardAt, this.listeningSince) > this.roster.terms.leaseMs;
  }

  /** Asks every machine how it is, and evicts those whose lease is over. */
  async check(): Promise<void> {
    const isListening = this.link.call(this.link.session, echo, undefined).then(() => true, skipUnanswered);
    for (const member of this.all) void this.ping(member);
    const wasFrozen = performance.now() - this.checkedAt > this.roster.terms.leaseMs / 2;
    if (!(await isListening) || wasFrozen) this.listeningSince = performance.now();
    this.checkedAt = performance.now();
    for (const member of this.all) {
      const { name, session } = member;
      if (!session || !this.isOverdue(member)) continue;
      await this.evict(member, session);
      this.parts.log.warn({ machine: name }, "A machine's lease is over");
    }
  }

  /** Brings the loads up to date, without waiting for a machine that is known not to answer. */
  async pingAll(): Promise<void> {
    await Promise.all(this.all.filter(({ isAnswering }) => isAnswering).map((member) => this.ping(member)));
  }

  async ping(member: Member): Promise<void> {
    const { session, heardAt } = member;
    const answer = session && (await this.link.call(session, toMachine.ping, undefined).catch(() => undefined));
    if (member.session !== session) return;
    if (answer) this.note(this.calling(session), answer);
    else if (member.heardAt === heardAt) member.isAnswering = false;
  }

  /** Adds what the machine has counted since its last word to the gateway's counters, which so never fall. */
  note(member: Member, { load, offer }: { load: Load; offer: Offer }): void {
    const counters: Record<string, number> = this.parts.counters;
    for (const [name, value] of Object.entries(load.counters)) {
      const counted = Math.max(value, member.load?.counters[name] ?? 0);
      counters[name] = (counters[name] ?? 0) + counted - (member.load?.counters[name] ?? 0);
      load.counters[name] = counted;
    }
    Object.assign(member, { load, offer });
  }

  /** A data folder has one process of a name at a time, so a newcomer from there shows that the last one has ended. */
  private async checkSuccession(member: Member, last: string, next: string): Promise<void> {
    if (homeOf(last) === homeOf(next)) return;
    await this.ping(member);
    if (member.isAnswering)
      throw new Refusal(`A machine called ${member.name} is running already. Stop it, or pick another --name.`);
    throw new Unanswered(`Another machine was called ${member.name}, and its lease has yet to end.`);
  }
}
