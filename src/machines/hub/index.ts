import { setTimeout as sleep } from "node:timers/promises";
import type { Acceptance, Adapter, Incoming } from "../../adapters/adapter.ts";
import { GATEWAY } from "../../chat/record.ts";
import type { MachineState } from "../../commands/controls.ts";
import { localTasks } from "../../gateway/desk.ts";
import type { Fleet } from "../../gateway/fleet.ts";
import { Gateway } from "../../gateway/gateway.ts";
import type { Inspector } from "../../gateway/inspector.ts";
import { type Load, loadOf } from "../../gateway/load.ts";
import type { Parts } from "../../gateway/parts.ts";
import { CATCH_UP_MS } from "../../gateway/runner.ts";
import type { Tasks } from "../../schedules/desk.ts";
import { forTasks, type Report, toGateway, toMachine } from "../calls.ts";
import { skipUnanswered } from "../failures.ts";
import { routedInspector } from "../inspection.ts";
import { Link } from "../link.ts";
import { checkedName } from "../names.ts";
import { offerOf } from "../offer.ts";
import { openQueues } from "../queues.ts";
import { checkVersions, newSession, type Roster, readFrame, sharedList, VERSION } from "../roster.ts";
import { Members } from "./members.ts";
import { placedTasks } from "./placement.ts";
import { servePlatforms } from "./platforms.ts";
import { Router } from "./router.ts";

const CHECKS_PER_LEASE = 6;

export async function openHub(parts: Parts, adapters: readonly Adapter[]): Promise<Hub> {
  const { settings, store, log } = parts;
  const last = await readFrame(store);
  const platforms = adapters.map(({ platform, takesFiles = false, cards }) => ({
    platform,
    takesFiles,
    hasCards: !!cards,
  }));
  const terms = { leaseMs: settings.machineLeaseMs, timeZone: settings.timeZone, platforms };
  const roster = { version: VERSION, gateway: newSession(GATEWAY), names: last?.names ?? [], terms };
  const link = new Link(await openQueues(settings.storeUrl ?? "", log), roster.gateway, terms.leaseMs, log);
  if (last) link.forget(last.gateway);
  const hub = new Hub(parts, adapters, link, roster);
  await hub.load();
  return hub;
}

/** The gateway of several machines. It runs chats of its own like any other, and passes the rest on. */
export class Hub extends Gateway {
  readonly inspector: Inspector;
  private readonly members: Members;
  private readonly router: Router;
  private readonly tasks: Tasks;
  private readonly stopping = new AbortController();
  /** Resolves once the platforms have handed over what came while the gateway was down. */
  private caughtUp: Promise<unknown> = Promise.resolve();
  /** A chat may have work that its machine does not know of, or may have to be told that it is away. */
  private areRoundsDue = true;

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
      handOver: (chat) => this.wake(chat),
      tasks: () => this.tasks,
    };
    super({ ...parts, fleet }, adapters);
    this.members = new Members(link, roster, this.shared);
    this.router = new Router(this, this.members);
    this.tasks = placedTasks(this.members, localTasks(this.shared), () => ({
      load: loadOf(this),
      offer: offerOf(parts),
    }));
    this.inspector = routedInspector(this, (machine, call, input) => this.members.ask(machine, call, input));
  }

  async load(): Promise<void> {
    await this.router.load();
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
    this.router.close();
    await this.link.close();
  }

  override loads(): Record<string, Load | undefined> {
    const others = this.members.all.map(({ name, isAnswering, load }) => [name, isAnswering ? load : undefined]);
    return { ...super.loads(), ...Object.fromEntries(others) };
  }

  override async chatGone(chat: string, reason: string): Promise<void> {
    // A machine that misses this finds out when it next sends there.
    const told = this.members.all.map(({ name }) =>
      this.members.ask(name, toMachine.chatGone, { chat, reason }).catch(skipUnanswered),
    );
    await Promise.all([super.chatGone(chat, reason), ...told]);
  }

  protected override deliver(incoming: Incoming): Promise<Acceptance> {
    return this.router.receive(incoming);
  }

  private async machines(): Promise<MachineState[]> {
    await this.members.pingAll();
    const states = Object.entries(this.loads()).map(([name, load]) => ({
      name,
      load: load && { ...load, goals: (load.goals.active ?? 0) + (load.goals.waiting ?? 0) },
      isGone: name !== GATEWAY && !this.members.get(name)?.session,
    }));
    const rank = ({ name, isGone }: MachineState): number => (name === GATEWAY ? 0 : isGone ? 2 : 1);
    return states.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  }

  private wake(chat: string): void {
    this.router.wake(chat).catch(() => {
      this.areRoundsDue = true;
    });
  }

  private serve(): void {
    const { link, members, tasks } = this;
    const serve: Link["serve"] = (call, handle) =>
      link.serve(call, (input, caller) => {
        members.calling(caller.session);
        return handle(input, caller);
      });
    link.serve(toGateway.join, async ({ name, version }, { session }) => {
      checkVersions({ gateway: VERSION, machine: version });
      await members.join(checkedName(name), session);
      this.areRoundsDue = true;
    });
    serve(toGateway.leave, (_, { session }) => members.evict(members.calling(session)));
    serve(toGateway.report, (report, { session }) => this.takeReport(report, session));
    serve(toGateway.catchUp, async ({ platform = "" }, { session, signal }) => {
      await this.caughtUp;
      await this.chats.adapterOf(platform)?.caughtUp?.(signal);
      await this.router.handOver(members.calling(session).name);
    });
    serve(toGateway.machines, () => this.machines());
    serve(toGateway.admits, ({ platform, sender }) => this.admits(platform, sender));
    serve(toGateway.beginTask, (start) => tasks.begin(start));
    serve(forTasks.checkOut, (order, { signal }) => tasks.checkOut(order, signal));
    serve(forTasks.discard, (checkout) => tasks.discard(checkout));
    servePlatforms(serve, this.chats);
  }

  private takeReport(report: Report, session: string): void {
    this.members.note(this.members.calling(session), report);
    for (const [chat, types] of report.changed)
      for (const type of types) this.shared.events.emit("event", chat, { type });
    for (const chat of report.handedOver) this.wake(chat);
  }

  private async keepWatch(): Promise<void> {
    const { members, router, stopping } = this;
    let overdue = "";
    while (!stopping.signal.aborted) {
      try {
        await members.check();
        const names = members.all
          .flatMap((member) => (!member.session && members.isOverdue(member) ? member.name : []))
          .join();
        if (names !== overdue) this.areRoundsDue = true;
        overdue = names;
        await router.handOver();
        if (this.areRoundsDue) {
          this.areRoundsDue = false;
          await router.makeRounds();
        }
      } catch (err) {
        this.areRoundsDue = true;
        this.shared.log.debug({ err }, "The machines will be looked after again shortly");
      }
      await sleep(this.shared.settings.machineLeaseMs / CHECKS_PER_LEASE, undefined, stopping).catch(() => {});
    }
  }
}
