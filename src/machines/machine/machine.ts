import type { Handled, Incoming } from "../../adapters/adapter.ts";
import type { Fleet } from "../../chat/handle.ts";
import { Gateway } from "../../gateway/gateway.ts";
import { loadOf } from "../../gateway/load.ts";
import type { Parts } from "../../gateway/parts.ts";
import { localStarter } from "../../tasks/checkout.ts";
import { setRecent } from "../../util/recent.ts";
import { forTasks, type Report, toGateway, toMachine } from "../calls.ts";
import { serveInspection } from "../inspection.ts";
import { offerOf } from "../offer.ts";
import { sharedList, type Terms } from "../roster.ts";
import { remoteAdapter } from "./remote-adapter.ts";
import { Reporter } from "./reporter.ts";
import type { Uplink } from "./uplink.ts";

const REMEMBERED_MESSAGES = 1000;

/** A gateway without platform connections. It runs the chats whose records name it, for as long as one lease lasts. */
export class Machine extends Gateway {
  private readonly reporter: Reporter;
  private readonly answerable: Map<string, boolean>;
  private readonly outcomes = new Map<string, Promise<Handled>>();

  constructor(
    name: string,
    parts: Parts,
    terms: Terms,
    private readonly uplink: Uplink,
    ended: AbortSignal,
  ) {
    const fleet: Fleet = {
      name,
      sharedList: (list, buckets) => sharedList(parts.store, name, list, buckets),
      machines: () => uplink.ask(toGateway.machines, undefined),
      announceMove: (chat) => this.reporter.noteMove(chat),
      tasks: () => ({
        checkOut: (order, signal) => uplink.ask(forTasks.checkOut, order, signal),
        discard: (checkout) => uplink.ask(forTasks.discard, checkout),
        begin: (start) => uplink.ask(toGateway.beginTask, start),
      }),
    };
    const answerable = new Map<string, boolean>();
    const adapters = terms.platforms.map((each) => remoteAdapter(each, uplink, (id) => answerable.has(id)));
    // A schedule's hour and the quiet hours must not change when a chat moves.
    const { timeZone, quietHours } = terms;
    super({ ...parts, settings: { ...parts.settings, timeZone, quietHours }, fleet }, adapters);
    this.answerable = answerable;
    this.reporter = new Reporter(uplink, () => this.state(), ended);
    this.shared.events.on("event", (chat, { type }) => this.reporter.noteEvent(chat, type));
  }

  state(): Pick<Report, "load" | "offer"> {
    return { load: loadOf(this), offer: offerOf(this.shared) };
  }

  /** Starts storing the messages that the gateway sends. No job runs before `start`. */
  serve(): void {
    const { link } = this.uplink;
    const tasks = localStarter(this.shared);
    link.serve(toMachine.receive, async ({ chat, messages }) => {
      const live = await this.chats.open(chat);
      const take = async ({ canAnswer, ...incoming }: (typeof messages)[number]): Promise<boolean> => {
        if (canAnswer) setRecent(this.answerable, incoming.id, true, REMEMBERED_MESSAGES);
        const acceptance = await live.receive(incoming);
        if (acceptance.status !== "accepted") return false;
        if (incoming.isTrusted) setRecent(this.outcomes, incoming.id, acceptance.handled, REMEMBERED_MESSAGES);
        return true;
      };
      return Promise.all(messages.map(take));
    });
    link.serve(toMachine.handled, ({ id }) => this.outcomes.get(id) ?? { outcome: "queued" as const, replies: [] });
    link.serve(toMachine.wake, (chats) => {
      for (const chat of chats) void this.recover(chat);
    });
    link.serve(toMachine.chatGone, ({ chat, reason }) => this.chatGone(chat, reason));
    link.serve(forTasks.checkOut, (order, { signal }) => tasks.checkOut(order, signal));
    link.serve(forTasks.discard, (checkout) => tasks.discard(checkout));
    serveInspection(link, this);
  }

  protected override admits(platform: string, sender: Incoming["sender"]): Promise<boolean> {
    return this.uplink.ask(toGateway.admits, { platform, sender });
  }
}
