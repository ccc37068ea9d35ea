import type { Acceptance, Handled, Incoming } from "../../adapters/adapter.ts";
import { machineOf, platformOf, recordKey } from "../../chat/record.ts";
import { recordSchema } from "../../features/records.ts";
import { LivesElsewhere } from "../../gateway/elsewhere.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { toMachine } from "../calls.ts";
import { skipUnanswered } from "../failures.ts";
import type { Members } from "./members.ts";

/** A chat may move while a message is on its way to it. */
const MAX_HOPS = 3;
const QUEUED: Handled = { outcome: "queued", replies: [] };

/** The messages are stored on their chat's machine, or else that machine is away. */
export type Routed = { acceptances: Acceptance[] } | { away: LivesElsewhere };

/** Takes messages to the machine that the chat's record names. */
export class Router {
  constructor(
    private readonly gateway: Gateway,
    private readonly members: Members,
  ) {}

  /** `isHeldUp` says that a chat has earlier messages, which these must not overtake. */
  async route(
    address: string,
    messages: readonly Incoming[],
    isHeldUp?: (chat: string) => Promise<boolean>,
  ): Promise<Routed> {
    for (let hop = 1; ; hop++) {
      try {
        const home = await this.gateway.chats
          .open(address)
          .catch((error) => (error instanceof LivesElsewhere ? error : Promise.reject(error)));
        if (!(home instanceof LivesElsewhere))
          return { acceptances: await Promise.all(messages.map((each) => home.receive(each))) };
        return (await isHeldUp?.(home.chat)) ? { away: home } : await this.forward(home, messages);
      } catch (error) {
        if (!(error instanceof LivesElsewhere) || hop === MAX_HOPS) throw error;
      }
    }
  }

  /** The chat's record has just been given to another machine. */
  async wake(chat: string): Promise<void> {
    await this.wakeOn(machineOf(await this.gateway.shared.store.read(recordKey(chat), recordSchema)), [chat]);
  }

  async wakeOn(machine: string, chats: string[]): Promise<void> {
    if (machine !== this.gateway.shared.machine) return this.members.ask(machine, toMachine.wake, chats);
    for (const chat of chats) await this.gateway.recover(chat);
  }

  private async forward(home: LivesElsewhere, all: readonly Incoming[]): Promise<Routed> {
    const { chat, machine } = home;
    const adapter = this.gateway.chats.adapterOf(platformOf(chat));
    const messages = all.map((incoming) => ({ ...incoming, canAnswer: adapter?.canAnswer?.(incoming.id) }));
    const areNew = await this.members.ask(machine, toMachine.receive, { chat, messages }).catch(skipUnanswered);
    if (!areNew) {
      this.members.markSilent(machine);
      return { away: home };
    }
    const acceptances = all.map(
      (incoming, index): Acceptance =>
        areNew[index] ? { status: "accepted", handled: this.outcomeOf(home, incoming) } : { status: "duplicate" },
    );
    return { acceptances };
  }

  /** Only the HTTP API waits for a command's outcome. */
  private async outcomeOf({ chat, machine }: LivesElsewhere, { id, isTrusted }: Incoming): Promise<Handled> {
    if (!isTrusted) return QUEUED;
    const handled = await this.members.ask(machine, toMachine.handled, { chat, id }).catch(() => QUEUED);
    // Its client may read the list next, before the machine's own report has come.
    this.gateway.shared.events.emit("event", chat, { type: "goal/change" });
    return handled;
  }
}
