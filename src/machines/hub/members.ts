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
/** The delay before a session's queue is removed, since a leaving machine still waits for its answer. */
const FAREWELL_MS = 500;

/** A machine as the gateway knows it. */
export interface Member {
  readonly name: string;
  /** A `silent` machine has missed a call and may still be at work. A `gone` machine has left or lost its lease. */
  state: "present" | "silent" | "gone";
  /** The session in the machine's fence. Absent while the machine is gone. */
  session?: string;
  /** The time of the machine's last call or answer, by `performance.now`. */
  heardAt: number;
  /** The machine has been silent for a whole lease, which is longer than a restart takes. */
  isOverdue: boolean;
  load?: Load;
  offer?: Offer;
}

/** The machines and their leases. Emits `change` when a machine joins, comes back or becomes overdue. */
export class Members extends EventEmitter<{ change: [] }> {
  private readonly byName = new Map<string, Member>();
  /** Serialises the changes of fences, and the work that depends on a fence. */
  private readonly changes = new PQueue({ concurrency: 1 });
  /** The gateway has reached the queue without a break since this time, so any silence is the machine's. */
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

  /** Loads the machines of the gateway's last run, and then publishes the new session in the roster. */
  async load(): Promise<void> {
    const read = async (name: string): Promise<Member> => {
      const session = await this.parts.store.read(fenceOf(name), z.string());
      return { name, state: session ? "present" : "gone", session, heardAt: performance.now(), isOverdue: false };
    };
    for (const member of await Promise.all(this.roster.names.map(read))) this.byName.set(member.name, member);
    await writeRoster(this.parts.store, this.roster);
  }

  /** Notes a sign of life. Throws for a session that is fenced out, so that its calls are not served. */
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

  /** Fails at once for a machine that is known not to answer, so that no caller waits in vain. */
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
   * Keeps a silent machine from writing, and so from starting work, until it has joined again. Its running jobs may
   * go on until its lease is over, so the machine does not count as gone.
   */
  fenceOut(name: string): Promise<void> {
    return this.changes.add(async () => {
      const member = this.byName.get(name);
      if (member?.session && member.state === "silent") await this.setFence(member, newSession(homeOf(member.session)));
    });
  }

  /** Runs `work` while the machine is gone and cannot come back. Refuses if the machine is not gone. */
  whileGone<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    return this.changes.add(() => {
      if (this.stateOf(name) === "gone") return work();
      const seconds = this.roster.terms.leaseMs / 1000;
      throw new Conflict(
        `The machine ${name} may still be at work. Once it has been silent for ${seconds} s, its lease is over and this chat can be moved. Try again then.`,
      );
    });
  }

  /** Asks every machine how it is, and evicts the machines whose lease is over. */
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

  /** Adds the machine's counts since its last report to the gateway's counters, which therefore never decrease. */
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

  /** Once this resolves, no write or send from the machine's last session reaches the store or a chat. */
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

  /** For a newcomer from another data folder, which is no proof that the earlier machine of that name has ended. */
  private async refuseNamesake(member: Member): Promise<never> {
    await this.ping(member);
    if (member.state === "present")
      throw new Refusal(`A machine called ${member.name} is running already. Stop it, or pick another --name.`);
    throw new Unanswered(`Another machine was called ${member.name}, and its lease has yet to end.`);
  }
}
