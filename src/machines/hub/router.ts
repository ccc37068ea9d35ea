import PQueue from "p-queue";
import type { Acceptance, Handled, Incoming } from "../../adapters/adapter.ts";
import { Chat } from "../../chat/chat.ts";
import { hasWork, machineOf, platformOf, readRecords, recordKey, recordSchema } from "../../chat/record.ts";
import { LivesElsewhere } from "../../gateway/fleet.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { markSeen } from "../../gateway/intake.ts";
import { IdSet } from "../../store/id-set.ts";
import { StoreError } from "../../store/store.ts";
import { Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { toMachine } from "../calls.ts";
import { Unanswered } from "../failures.ts";
import { checkTarget, describeMachines, move } from "../move.ts";
import { ANY, plainName } from "../names.ts";
import type { Members } from "./members.ts";
import { type Absence, StandIn, wishOf } from "./stand-in.ts";

/** A chat may move while a message is on its way to it. */
const MAX_HOPS = 3;
const QUEUED: Handled = { outcome: "queued", replies: [] };

class MachineAway extends LivesElsewhere {}

/** Takes each message to the machine that the chat's record names, or to a stand-in while that one is away. */
export class Router {
  private readonly standIns = new Map<string, Promise<StandIn>>();
  private readonly listed: IdSet;
  private readonly closing = new AbortController();
  private readonly handOvers = new PQueue({ concurrency: 1 });

  constructor(
    private readonly gateway: Gateway,
    private readonly members: Members,
  ) {
    this.listed = new IdSet(gateway.shared.store, "away", 4);
  }

  async load(): Promise<void> {
    const served = (await this.listed.list()).filter((chat) => this.gateway.chats.adapterOf(platformOf(chat)));
    await Promise.all(served.map((chat) => this.standInFor(chat)));
  }

  close(): void {
    this.closing.abort();
  }

  async receive(typed: Incoming): Promise<Acceptance> {
    const { mask } = this.gateway.shared;
    // A machine does not know the gateway's secrets.
    const incoming = { ...typed, text: mask(typed.text), quoted: typed.quoted && mask(typed.quoted) };
    try {
      const [acceptance] = await this.route(incoming.chat, [incoming], false);
      return acceptance as Acceptance;
    } catch (error) {
      if (!(error instanceof MachineAway)) throw error;
      const handled = await this.standIn(error.chat, incoming);
      return handled ? { status: "accepted", handled: Promise.resolve(handled) } : { status: "duplicate" };
    }
  }

  /** Gives the machines that are back what was kept for them, and tells the other chats. Rejects if `wanted` missed any. */
  handOver(wanted?: string): Promise<void> {
    return this.handOvers.add(async () => {
      const missed = await Promise.all([...this.standIns.values()].map(async (each) => this.handOverOne(await each)));
      if (wanted && missed.includes(wanted)) throw new Unanswered("Some messages have yet to be handed over.");
    });
  }

  /** Makes sure that every chat with work is open on its machine, or has been told that it is away. */
  async makeRounds(): Promise<void> {
    const { store, lists } = this.gateway.shared;
    const { chats } = this.gateway;
    const busy = (await lists?.busy.list())?.filter((id) => chats.adapterOf(platformOf(id)) && !chats.peek(id));
    const waking = new Map<string, string[]>();
    for await (const [id, record] of readRecords(store, busy ?? [])) {
      const machine = machineOf(record);
      const member = this.members.get(machine);
      if (!hasWork(record)) {
        if (member) await lists?.busy.remove(id);
      } else if (member && !member.session) {
        if (this.members.isOverdue(member))
          await this.withStandIn(id, (standIn) => standIn.tell({ machine, record, isGone: true }));
      } else waking.set(machine, [...(waking.get(machine) ?? []), id]);
    }
    await Promise.all([...waking].map(([machine, ids]) => this.wakeOn(machine, ids)));
  }

  /** The chat's record has just been given to another machine. */
  async wake(id: string): Promise<void> {
    await this.wakeOn(machineOf(await this.gateway.shared.store.read(recordKey(id), recordSchema)), [id]);
  }

  private async wakeOn(machine: string, ids: string[]): Promise<void> {
    if (machine !== this.gateway.shared.machine) return this.members.ask(machine, toMachine.wake, ids);
    for (const id of ids) await this.gateway.recover(id);
  }

  private async route(address: string, messages: readonly Incoming[], wereKept: boolean): Promise<Acceptance[]> {
    for (let hop = 1; ; hop++) {
      try {
        return await this.gateway.chats.open(address).then(
          (live) => Promise.all(messages.map((incoming) => live.receive(incoming))),
          (error) =>
            error instanceof LivesElsewhere ? this.forward(error, messages, wereKept) : Promise.reject(error),
        );
      } catch (error) {
        if (!(error instanceof LivesElsewhere) || error instanceof MachineAway || hop === MAX_HOPS) throw error;
      }
    }
  }

  private async forward(
    { chat, machine }: LivesElsewhere,
    all: readonly Incoming[],
    wereKept: boolean,
  ): Promise<Acceptance[]> {
    // Nothing may overtake what was kept.
    if (!wereKept && (await this.standIns.get(chat))?.kept.length) {
      if (this.members.get(machine)?.isAnswering) await this.handOver();
      if ((await this.standIns.get(chat))?.kept.length) throw new MachineAway(chat, machine);
    }
    const adapter = this.gateway.chats.adapterOf(platformOf(chat));
    const messages = all.map((incoming) => ({ ...incoming, canAnswer: adapter?.canAnswer?.(incoming.id) }));
    const areNew = await this.members.ask(machine, toMachine.receive, { chat, messages }).catch((error) => {
      if (!(error instanceof Unanswered)) throw error;
      Object.assign(this.members.get(machine) ?? {}, { isAnswering: false });
      throw new MachineAway(chat, machine);
    });
    return all.map(({ id, isTrusted }, index) => {
      if (!areNew[index]) return { status: "duplicate" };
      // Only the HTTP API waits for a command's outcome.
      const handled =
        isTrusted && !wereKept
          ? this.members.ask(machine, toMachine.handled, { chat, id }).catch(() => QUEUED)
          : QUEUED;
      return { status: "accepted", handled: Promise.resolve(handled) };
    });
  }

  private async standIn(chat: string, incoming: Incoming): Promise<Handled | undefined> {
    const absence = await this.absenceOf(chat);
    const wish = wishOf(incoming, absence.record);
    if (wish.kind !== "machine") return this.withStandIn(chat, (standIn) => standIn.take(incoming, absence));
    const machines = (await this.gateway.shared.fleet?.machines()) ?? [];
    const name = plainName(wish.name);
    let reply = describeMachines(machines, absence.record);
    try {
      if (name && name !== ANY) {
        checkTarget(machines, name);
        return await this.moveFrom(absence.machine, chat, name, incoming);
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      reply = literal(error.message);
    }
    return this.withStandIn(chat, (standIn) =>
      standIn.take(incoming, absence, { reply, outcome: name ? "conflict" : "done" }),
    );
  }

  /** The one case in which the gateway writes another machine's record. That machine is fenced out by then. */
  private async moveFrom(machine: string, id: string, to: string, { id: messageId, text }: Incoming): Promise<Handled> {
    const { shared } = this.gateway;
    const replies = await this.members.whileGone(machine, async () => {
      const { record } = await this.absenceOf(id);
      if (machineOf(record) !== machine) throw new Refusal("This chat has just moved. Send /machine to see where.");
      const chat = new Chat(id, record, shared, {
        beforeSave: async () => shared.lists?.busy.add(id),
        afterUpdate(stored) {
          for (const { event } of stored?.events ?? []) shared.events.emit("event", id, event);
        },
      });
      return chat.update((edit) => {
        markSeen(edit.record, messageId);
        edit.logMessage({ from: "user", text });
        edit.answers = messageId;
        move(edit, to);
        return edit.posted;
      });
    });
    shared.fleet?.handOver(id);
    await this.handOver();
    return { outcome: "done", replies };
  }

  /** Resolves to the machine that did not take them, if any. */
  private async handOverOne(standIn: StandIn): Promise<string | undefined> {
    const { id, kept } = standIn;
    standIn.poke();
    try {
      // With nothing kept, this only finds out whether the machine is back.
      await this.route(id, kept, true);
    } catch (error) {
      if (error instanceof StoreError) throw error;
      // One chat's trouble must not keep a machine from joining.
      if (!(error instanceof MachineAway))
        return void this.gateway.shared.log.error({ err: error, chat: id }, "Kept messages were not handed over");
      if (kept.length > 0 && !standIn.hasTold) await standIn.tell(await this.absenceOf(id));
      return error.machine;
    }
    if (kept.length > 0 || standIn.hasTold) await standIn.forget(kept);
    if (standIn.kept.length > 0) return this.handOverOne(standIn);
    if (standIn.isDone && this.standIns.delete(id)) await this.listed.remove(id);
  }

  private async absenceOf(chat: string): Promise<Absence> {
    const record = await this.gateway.shared.store.read(recordKey(chat), recordSchema);
    if (!record) throw new Error(`The record of ${chat} is gone.`);
    const machine = machineOf(record);
    return { machine, record, isGone: !this.members.get(machine)?.session };
  }

  /** A stand-in that is done may be dropped at any await, so `use` begins in the same step as the check. */
  private async withStandIn<Result>(chat: string, use: (standIn: StandIn) => Promise<Result>): Promise<Result> {
    const opening = this.standInFor(chat);
    const standIn = await opening;
    return this.standIns.get(chat) === opening ? use(standIn) : this.withStandIn(chat, use);
  }

  private standInFor(chat: string): Promise<StandIn> {
    const { chats, shared } = this.gateway;
    const open = async (): Promise<StandIn> => {
      const adapter = chats.adapterOf(platformOf(chat));
      if (!adapter) throw new Refusal(`No adapter is running for the chat ${chat}.`);
      await this.listed.add(chat);
      return StandIn.open(chat, adapter, shared, {
        closed: this.closing.signal,
        isOnline: () => chats.isOnline(adapter.platform),
      });
    };
    const standIn =
      this.standIns.get(chat) ??
      open().catch((error) => {
        this.standIns.delete(chat);
        throw error;
      });
    this.standIns.set(chat, standIn);
    return standIn;
  }
}
