import { EventEmitter } from "node:events";
import PQueue from "p-queue";
import { z } from "zod";
import type { Load } from "../../gateway/load.ts";
import type { Shared } from "../../gateway/parts.ts";
import { Conflict, Refusal } from "../../util/errors.ts";
import { echo, type Offer, toMachine } from "../calls.ts";
import { skipUnanswered, Unanswered } from "../failures.ts";
import type { Call, Link } from "../link.ts";
import { fenceOf, homeOf, newSession, type Roster, writeRoster } from "../roster.ts";

const MAX_NAMES = 200;
/** One that leaves is still waiting for the answer to that. */
const FAREWELL_MS = 500;

/** A machine as the gateway knows it. */
export interface Member {
  readonly name: string;
  /** `silent` has missed a call and may still be at work. `gone` has left, or its lease is over. */
  state: "present" | "silent" | "gone";
  /** What its fence holds, unless it is gone. */
  session?: string;
  /** Its last call or answer, on the clock of `performance.now`. */
  heardAt: number;
  /** It has been silent for a whole lease, which is more than a restart. */
  isOverdue: boolean;
  load?: Load;
  offer?: Offer;
}

/** Who has joined, and whose lease is over. It emits `change` when a machine comes, comes back or becomes overdue. */
export class Members extends EventEmitter<{ change: [] }> {
  private readonly byName = new Map<string, Member>();
  /** Changes of a fence, and what depends on one, happen in turn. */
  private readonly changes = new PQueue({ concurrency: 1 });
  /** Since then the gateway has had the queue without a break, so silence is the machine's own. */
  private listeningSince = performance.now();
  private checkedAt = performance.now();

  constructor(
    private readonly link: Link,
    private roster: Roster,
    private readonly parts: Pick<Shared, "store" | "log" | "counters">,
  ) {
    super();
    link.serve(echo, () => {});
  }

  get all(): readonly Readonly<Member>[] {
    return [...this.byName.values()];
  }

  get(name: string): Readonly<Member> | undefined {
    return this.byName.get(name);
  }

  stateOf(name: string): Member["state"] {
    return this.get(name)?.state ?? "gone";
  }

  /** Takes up the machines of the last run, and then tells them where the gateway is now. */
  async load(): Promise<void> {
    const read = async (name: string): Promise<Member> => {
      const session = await this.parts.store.read(fenceOf(name), z.string());
      return { name, state: session ? "present" : "gone", session, heardAt: performance.now(), isOverdue: false };
    };
    for (const member of await Promise.all(this.roster.names.map(read))) this.byName.set(member.name, member);
    await writeRoster(this.parts.store, this.roster);
  }

  /** Notes a sign of life. It refuses a session that is fenced out, so that nothing is done for it. */
  heardFrom(session: string): Member {
    const member = [...this.byName.values()].find((each) => each.session === session);
    if (!member) throw new Unanswered("This machine's lease has ended.");
    const wasPresent = member.state === "present";
    member.state = "present";
    member.heardAt = performance.now();
    member.isOverdue = false;
    if (!wasPresent) this.emit("change");
    return member;
  }

  markSilent(name: string): void {
    const member = this.byName.get(name);
    if (member?.state === "present") member.state = "silent";
  }

  /** Fails at once for a machine that is known not to answer, so that nothing waits for it. */
  async ask<Input, Output>(
    name: string,
    call: Call<Input, Output>,
    input: Input,
    signal?: AbortSignal,
  ): Promise<Output> {
    const { session, state } = this.get(name) ?? {};
    if (!session || state !== "present") throw new Unanswered(`The machine ${name} is away.`);
    return this.link.call(session, call, input, signal);
  }

  join(name: string, session: string): Promise<void> {
    return this.changes.add(async () => {
      const member = this.byName.get(name) ?? (await this.enrol(name));
      if (member.session === session) return;
      if (member.session && homeOf(member.session) !== homeOf(session)) await this.refuseNamesake(member);
      await this.setFence(member, session);
      this.heardFrom(session);
      this.parts.log.info({ machine: name }, "A machine has joined");
    });
  }

  leave(session: string): Promise<void> {
    return this.changes.add(() => this.setFence(this.heardFrom(session), undefined));
  }

  /**
   * Keeps a silent machine from storing, and so from starting, anything until it has joined again. What it runs may
   * go on until its lease is over, so it does not count as gone.
   */
  fenceOut(name: string): Promise<void> {
    return this.changes.add(async () => {
      const member = this.byName.get(name);
      if (member?.session && member.state === "silent") await this.setFence(member, newSession(homeOf(member.session)));
    });
  }

  /** Runs `work` while the machine is gone and cannot come back. Otherwise it refuses. */
  whileGone<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    return this.changes.add(() => {
      if (this.stateOf(name) === "gone") return work();
      const seconds = this.roster.terms.leaseMs / 1000;
      throw new Conflict(
        `The machine ${name} may still be at work. Once it has been silent for ${seconds} s, its lease is over and this chat can be moved. Try again then.`,
      );
    });
  }

  /** Asks every machine how it is, and evicts those whose lease is over. */
  async check(): Promise<void> {
    const { link, parts } = this;
    const { leaseMs } = this.roster.terms;
    const isListening = link.call(link.session, echo, undefined).then(() => true, skipUnanswered);
    for (const member of this.byName.values()) void this.ping(member);
    const wasFrozen = performance.now() - this.checkedAt > leaseMs / 2;
    if (!(await isListening) || wasFrozen) this.listeningSince = performance.now();
    this.checkedAt = performance.now();
    await this.changes.add(async () => {
      for (const member of this.byName.values()) {
        if (member.isOverdue || performance.now() - Math.max(member.heardAt, this.listeningSince) <= leaseMs) continue;
        if (member.session) {
          await this.setFence(member, undefined);
          parts.log.warn({ machine: member.name }, "A machine's lease is over");
        }
        member.isOverdue = true;
        this.emit("change");
      }
    });
  }

  /** Brings the loads up to date, without waiting for a machine that is known not to answer. */
  async pingAll(): Promise<void> {
    const present = [...this.byName.values()].filter(({ state }) => state === "present");
    await Promise.all(present.map((member) => this.ping(member)));
  }

  /** Adds what the machine has counted since its last word to the gateway's counters, which so never fall. */
  note(session: string, { load, offer }: { load: Load; offer: Offer }): void {
    const member = this.heardFrom(session);
    const counters: Record<string, number> = this.parts.counters;
    for (const [name, value] of Object.entries(load.counters)) {
      // A report may be older than the answer to a ping that overtook it.
      const known = member.load?.counters[name] ?? 0;
      counters[name] = (counters[name] ?? 0) + Math.max(0, value - known);
      load.counters[name] = Math.max(value, known);
    }
    member.load = load;
    member.offer = offer;
  }

  private async ping(member: Member): Promise<void> {
    const { session, heardAt } = member;
    const answer = session && (await this.link.call(session, toMachine.ping, undefined).catch(() => undefined));
    if (member.session !== session) return;
    if (answer) this.note(session, answer);
    else if (member.heardAt === heardAt) this.markSilent(member.name);
  }

  /** Once this resolves, nothing more from the machine's last session reaches the store or a chat. */
  private async setFence(member: Member, session: string | undefined): Promise<void> {
    const { store } = this.parts;
    await (session ? store.write(fenceOf(member.name), session) : store.remove(fenceOf(member.name)));
    const last = member.session;
    if (last) setTimeout(() => this.link.forget(last), FAREWELL_MS).unref();
    member.session = session;
    member.state = session ? "silent" : "gone";
    member.load = undefined;
  }

  private async enrol(name: string): Promise<Member> {
    if (this.byName.size >= MAX_NAMES)
      throw new Refusal(`This store knows ${MAX_NAMES} machines already. Use the --name of one that is away.`);
    const roster = { ...this.roster, names: [...this.roster.names, name] };
    await writeRoster(this.parts.store, roster);
    this.roster = roster;
    const member: Member = { name, state: "gone", heardAt: performance.now(), isOverdue: false };
    this.byName.set(name, member);
    return member;
  }

  /** A newcomer from the same data folder shows that the last one has ended. One from elsewhere shows nothing. */
  private async refuseNamesake(member: Member): Promise<never> {
    await this.ping(member);
    if (member.state === "present")
      throw new Refusal(`A machine called ${member.name} is running already. Stop it, or pick another --name.`);
    throw new Unanswered(`Another machine was called ${member.name}, and its lease has yet to end.`);
  }
}
