import { setTimeout as sleep } from "node:timers/promises";
import type { Acceptance, Adapter, Incoming } from "../../adapters/adapter.ts";
import type { MachineView } from "../../adapters/web/view.ts";
import type { Fleet, MachineState } from "../../chat/handle.ts";
import { type ChatRecord, GATEWAY } from "../../chat/record.ts";
import { Gateway } from "../../gateway/gateway.ts";
import { type Load, loadOf } from "../../gateway/load.ts";
import type { Inspector } from "../../gateway/overview/inspector.ts";
import { CATCH_UP_MS, type Parts } from "../../gateway/parts.ts";
import type { TaskStarter } from "../../tasks/starter.ts";
import { maskStrings } from "../../util/secrets.ts";
import { forTasks, type Report, toGateway, toMachine } from "../calls.ts";
import { skipUnanswered, Unanswered } from "../failures.ts";
import { routedInspector } from "../inspection.ts";
import { Link } from "../link.ts";
import { checkIntervalOf } from "../mailbox.ts";
import { checkedName } from "../names.ts";
import { offerOf } from "../offer.ts";
import { openQueues } from "../queues.ts";
import { newSession, type Roster, readFrame, sharedList } from "../roster.ts";
import { checkVersions, version } from "../version.ts";
import { intentOf } from "./intent.ts";
import { Members } from "./members.ts";
import { placedTasks } from "./placement.ts";
import { servePlatforms } from "./platforms.ts";
import { makeRounds } from "./rounds.ts";
import { Router } from "./router.ts";
import { StandIns } from "./stand-ins.ts";

/** Joins and failures trigger a round at once. These regular rounds only look for missed scheduled runs. */
const ROUNDS_EVERY_MS = 5 * 60_000;

export async function openHub(parts: Parts, adapters: readonly Adapter[]): Promise<Hub> {
  const { settings, store, log } = parts;
  const last = await readFrame(store);
  const platforms = adapters.map(({ platform, takesFiles = false, cards }) => ({
    platform,
    takesFiles,
    hasCards: !!cards,
  }));
  const { machineLeaseMs: leaseMs, timeZone, quietHours } = settings;
  const terms = { leaseMs, timeZone, quietHours, platforms };
  const roster = { version: version(), gateway: newSession(GATEWAY), names: last?.names ?? [], terms };
  const link = new Link(await openQueues(settings.storeUrl ?? "", log), roster.gateway, terms.leaseMs, log);
  if (last?.gateway) link.forget(last.gateway);
  const hub = new Hub(parts, adapters, link, roster);
  await hub.load();
  return hub;
}

/** The gateway of several machines. It runs its own chats, and forwards other chats' messages to their machines. */
export class Hub extends Gateway {
  readonly inspector: Inspector;
  private readonly members: Members;
  private readonly router: Router;
  private readonly standIns: StandIns;
  private readonly tasks: TaskStarter;
  private readonly stopping = new AbortController();
  /** Resolves once the platforms have handed over what came while the gateway was down. */
  private caughtUp: Promise<unknown> = Promise.resolve();
  private roundsDueAt = 0;

  constructor(
    parts: Parts,
    adapters: readonly Adapter[],
    private readonly link: Link,
    roster: Roster,
  ) {
    const fleet: Fleet = {
      name: GATEWAY,
      sharedList: (name, buckets) => sharedList(parts.store, GATEWAY, name, buckets),
      machines: () => this.machines(),
      announceMove: (chat) => this.wake(chat),
      tasks: () => this.tasks,
    };
    super({ ...parts, fleet }, adapters);
    this.members = new Members(link, roster, this.shared);
    this.router = new Router(this, this.members);
    this.standIns = new StandIns(this, this.members, this.router);
    this.members.on("change", () => {
      this.roundsDueAt = 0;
      // If this fails, the next check tries again.
      this.standIns.deliverKept().catch(() => {});
    });
    this.tasks = placedTasks(this.members, this.shared, () => ({
      load: loadOf(this),
      offer: offerOf(parts),
    }));
    this.inspector = routedInspector(this, this.members);
  }

  async load(): Promise<void> {
    await this.standIns.load();
    await this.members.load();
  }

  override async start(): Promise<void> {
    const started = super.start();
    this.caughtUp = Promise.race([started.catch(() => {}), sleep(CATCH_UP_MS, undefined, { ref: false })]);
    this.serve();
    void this.keepWatch();
    await started;
  }

  override async stop(): Promise<void> {
    this.stopping.abort();
    this.link.interrupt();
    await super.stop();
    this.standIns.close();
    await this.link.close();
  }

  override loads(): Record<string, Load | undefined> {
    const others = this.members.all.map(({ name, state, load }) => [name, state === "present" ? load : undefined]);
    return { ...super.loads(), ...Object.fromEntries(others) };
  }

  override async describeMachine(chat: string, record: ChatRecord): Promise<MachineView | undefined> {
    const name = record.owner?.machine;
    if (!name) return undefined;
    const { agents, models } = this.members.get(name)?.offer ?? {};
    const kept = (await this.standIns.keptFor(chat)).map((incoming) => intentOf(incoming, record).kind);
    const isAway = this.members.stateOf(name) !== "present";
    return { name, isAway, agents, models, kept: kept.length, isStopKept: kept.includes("stop") };
  }

  override async chatGone(chat: string, reason: string): Promise<void> {
    // A machine that misses this call finds out at its next send to the chat.
    const told = this.members.all.map(({ name }) =>
      this.members.ask(name, toMachine.chatGone, { chat, reason }).catch(skipUnanswered),
    );
    await Promise.all([super.chatGone(chat, reason), ...told]);
  }

  protected override async deliver(typed: Incoming): Promise<Acceptance> {
    const mask = this.shared.secrets.maskOwn;
    // A machine does not know the gateway's secrets.
    const { text, quoted, place } = typed;
    const incoming = { ...typed, ...maskStrings({ text, quoted, place }, mask) };
    const routed = await this.router.route(incoming.chat, [incoming], (chat) => this.standIns.holdUp(chat));
    if ("acceptances" in routed) return routed.acceptances[0] as Acceptance;
    const { chat, machine } = routed.away;
    const handled = await this.standIns.receive(chat, incoming);
    // The machine may have come back while the message was being stored.
    if (this.members.stateOf(machine) === "present") await this.standIns.holdUp(chat);
    return handled ? { status: "accepted", handled: Promise.resolve(handled) } : { status: "duplicate" };
  }

  private async machines(): Promise<MachineState[]> {
    await this.members.pingAll();
    const states = Object.entries(this.loads()).map(([name, load]) => ({
      name,
      load: load && { ...load, goals: (load.goals.active ?? 0) + (load.goals.waiting ?? 0) },
      isGone: name !== GATEWAY && this.members.stateOf(name) === "gone",
    }));
    const rank = ({ name, isGone }: MachineState): number => (name === GATEWAY ? 0 : isGone ? 2 : 1);
    return states.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  }

  private wake(chat: string): void {
    this.router.wake(chat).catch(() => {
      this.roundsDueAt = 0;
    });
  }

  private serve(): void {
    const { link, members, tasks } = this;
    const serve: Link["serve"] = (call, handle) =>
      link.serve(call, (input, caller) => {
        members.heardFrom(caller.session);
        return handle(input, caller);
      });
    link.serve(toGateway.join, async (machine, { session }) => {
      checkVersions({ gateway: version(), machine: machine.version });
      await members.join(checkedName(machine.name), session);
    });
    serve(toGateway.leave, (_, { session }) => members.leave(session));
    serve(toGateway.report, (report, { session }) => this.takeReport(report, session));
    serve(toGateway.catchUp, async ({ platform = "" }, { session, signal }) => {
      await this.caughtUp;
      await this.chats.adapterOf(platform)?.caughtUp?.(signal);
      const { name } = members.heardFrom(session);
      if ((await this.standIns.deliverKept()).includes(name)) throw new Unanswered("Some messages have yet to come.");
    });
    serve(toGateway.machines, () => this.machines());
    serve(toGateway.admits, ({ platform, sender }) => this.admits(platform, sender));
    serve(toGateway.beginTask, (start) => tasks.begin(start));
    serve(forTasks.checkOut, (order, { signal }) => tasks.checkOut(order, signal));
    serve(forTasks.discard, (checkout) => tasks.discard(checkout));
    servePlatforms(serve, this.chats);
  }

  private takeReport(report: Report, session: string): void {
    this.members.note(session, report);
    for (const [chat, types] of report.changed)
      for (const type of types) this.shared.events.emit("event", chat, { type });
    for (const chat of report.moved) this.wake(chat);
  }

  private async keepWatch(): Promise<void> {
    const { members, router, standIns, stopping } = this;
    while (!stopping.signal.aborted) {
      try {
        await members.check();
        await standIns.deliverKept();
        if (performance.now() >= this.roundsDueAt) {
          this.roundsDueAt = performance.now() + ROUNDS_EVERY_MS;
          await makeRounds(this, members, router, standIns);
        }
      } catch (err) {
        this.roundsDueAt = 0;
        this.shared.log.debug({ err }, "The machines will be looked after again shortly");
      }
      await sleep(checkIntervalOf(this.shared.settings.machineLeaseMs), undefined, stopping).catch(() => {});
    }
  }
}
