import PQueue from "p-queue";
import type { Handled, Incoming } from "../../adapters/adapter.ts";
import { Chat } from "../../chat/chat.ts";
import { machineOf, platformOf, recordKey } from "../../chat/record.ts";
import type { Lookup, Outcome } from "../../commands/command.ts";
import { commands } from "../../features/list.ts";
import { recordSchema } from "../../features/records.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { chatsOf } from "../../gateway/handle.ts";
import { markReceived } from "../../gateway/intake.ts";
import { IdSet } from "../../store/id-set.ts";
import { StoreError } from "../../store/store.ts";
import { Conflict, Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { checkTarget, describeMachines, move } from "../move.ts";
import { intentOf } from "./intent.ts";
import type { Members } from "./members.ts";
import type { Router } from "./router.ts";
import { type Absence, StandIn } from "./stand-in.ts";

/** The chats whose machine is away: what is said to them, kept for them, and done for them meanwhile. */
export class StandIns {
  private readonly byChat = new Map<string, Promise<StandIn>>();
  private readonly listed: IdSet;
  private readonly closing = new AbortController();
  private readonly deliveries = new PQueue({ concurrency: 1 });

  constructor(
    private readonly gateway: Gateway,
    private readonly members: Members,
    private readonly router: Router,
  ) {
    this.listed = new IdSet(gateway.shared.store, "away", 4);
  }

  async load(): Promise<void> {
    const served = (await this.listed.list()).filter((chat) => this.gateway.chats.adapterOf(platformOf(chat)));
    await Promise.all(served.map((chat) => this.open(chat)));
  }

  close(): void {
    this.closing.abort();
  }

  async keptFor(chat: string): Promise<readonly Incoming[]> {
    return (await this.byChat.get(chat))?.kept ?? [];
  }

  /** Whether messages are kept for the chat, even after one more try at delivering them. */
  async holdUp(chat: string): Promise<boolean> {
    const standIn = await this.byChat.get(chat);
    if (standIn?.kept.length) await this.deliveries.add(() => this.deliver(standIn));
    return Boolean(standIn?.kept.length);
  }

  /** Resolves to undefined for a duplicate message. */
  async receive(chat: string, incoming: Incoming): Promise<Handled | undefined> {
    const absence = await this.absenceOf(chat);
    const intent = intentOf(incoming, absence.record);
    // Fence the machine out, so that the stop comes before any new tool call even if the machine wakes a moment later.
    if (intent.kind === "stop") await this.members.fenceOut(absence.machine);
    const answer = (reply: Outcome, outcome: Handled["outcome"]): Promise<Handled | undefined> =>
      this.use(chat, (standIn) => standIn.take(incoming, absence, { reply, outcome }));
    try {
      // The next piece of a split paste may begin with a slash.
      if (intent.kind === "mistake" && !(await this.keptFor(chat)).at(-1)?.mayContinue) throw intent.refusal;
      if (intent.kind === "lookup")
        return await answer(await this.lookUp(intent.command, chat, absence, incoming), "done");
      if (intent.kind !== "machine") return await this.use(chat, (standIn) => standIn.take(incoming, absence));
      const machines = (await this.gateway.shared.fleet?.machines()) ?? [];
      if (!intent.name) return await answer(describeMachines(machines, absence.record), "done");
      checkTarget(machines, intent.name);
      return await this.moveAway(chat, absence.machine, intent.name, incoming);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return answer(literal(error.message), error instanceof Conflict ? "conflict" : "invalid");
    }
  }

  tell(chat: string, absence: Absence): Promise<void> {
    return this.use(chat, (standIn) => standIn.tell(absence));
  }

  /** Delivers kept messages to the machines that are back. Resolves to the machines that are still away. */
  deliverKept(): Promise<string[]> {
    return this.deliveries.add(async () =>
      (await Promise.all([...this.byChat.values()].map(async (each) => (await this.deliver(await each)) ?? []))).flat(),
    );
  }

  /** Resolves to the chat's machine, if the machine is still away. */
  private async deliver(standIn: StandIn): Promise<string | undefined> {
    const { id, kept } = standIn;
    standIn.poke();
    // With no kept message, this call only finds out whether the machine is back.
    const routed = await this.router.route(id, kept).catch((err) => {
      if (err instanceof StoreError) throw err;
      // One chat's trouble must not keep a machine from joining.
      this.gateway.shared.log.error({ err, chat: id }, "Kept messages were not delivered");
    });
    if (!routed) return undefined;
    if ("away" in routed) {
      if (kept.length > 0 && !standIn.hasTold) await standIn.tell(await this.absenceOf(id));
      return routed.away.machine;
    }
    if (kept.length > 0 || standIn.hasTold) await standIn.release(kept);
    if (standIn.kept.length > 0) return this.deliver(standIn);
    if (standIn.isDone && this.byChat.delete(id)) await this.listed.remove(id);
  }

  private async lookUp(command: Lookup, id: string, { record }: Absence, entry: Incoming): Promise<Outcome> {
    const { shared } = this.gateway;
    const { read, store, settings } = shared;
    const chat = { id, record, read, store, settings, chatsOf: (sender: string) => chatsOf(sender, id, shared) };
    return command.run({ chat, entry, commands, runsLong() {} });
  }

  /** The one case in which the gateway writes another machine's record. That machine is fenced out by then. */
  private async moveAway(id: string, from: string, to: string, incoming: Incoming): Promise<Handled> {
    const { shared } = this.gateway;
    const replies = await this.members.whileGone(from, async () => {
      const { record, machine } = await this.absenceOf(id);
      if (machine !== from) throw new Conflict("This chat has just moved. Send /machine to see where.");
      const chat = new Chat(id, record, shared, {
        beforeSave: async () => shared.lists?.busy.add(id),
        afterUpdate(stored) {
          for (const { event } of stored?.events ?? []) shared.events.emit("event", id, event);
        },
      });
      const stops = (await this.keptFor(id)).filter((kept) => intentOf(kept, record).kind === "stop");
      return chat.update((edit) => {
        // The move does all that a kept /stop asked for. On the new machine, the /stop would only cancel the checkout.
        for (const each of [...stops, incoming]) markReceived(edit.record, each.id);
        if (stops.length > 0) edit.record.inbox = [];
        edit.logMessage({ from: "user", text: incoming.text });
        edit.answers = incoming.id;
        move(edit, to);
        if (stops.length > 0) edit.announce({ type: "stopped", goesOn: [] });
        return edit.posted;
      });
    });
    shared.fleet?.announceMove(id);
    await this.holdUp(id);
    return { outcome: "done", replies };
  }

  private async absenceOf(chat: string): Promise<Absence> {
    const record = await this.gateway.shared.store.read(recordKey(chat), recordSchema);
    if (!record) throw new Error(`The record of ${chat} is gone.`);
    const machine = machineOf(record);
    return { machine, record, isGone: this.members.stateOf(machine) === "gone" };
  }

  /** A stand-in that is done may be dropped at any await, so `work` begins in the same step as the check. */
  private async use<Result>(chat: string, work: (standIn: StandIn) => Promise<Result>): Promise<Result> {
    const opening = this.open(chat);
    const standIn = await opening;
    return this.byChat.get(chat) === opening ? work(standIn) : this.use(chat, work);
  }

  private open(chat: string): Promise<StandIn> {
    const standIn =
      this.byChat.get(chat) ??
      this.listed
        .add(chat)
        .then(() => StandIn.open(chat, this.gateway, this.closing.signal))
        .catch((error) => {
          this.byChat.delete(chat);
          throw error;
        });
    this.byChat.set(chat, standIn);
    return standIn;
  }
}
