import type { Adapter, Button, Outgoing, SendChunk } from "../adapters/adapter.ts";
import type { Chat } from "../chat/chat.ts";
import { whySpent, worksOnce } from "../chat/presses.ts";
import type { ChatRecord } from "../chat/record.ts";
import { features } from "../features/list.ts";
import type { Log } from "../util/log.ts";

const WATCHED_MESSAGES = 10;

type Sent = NonNullable<ChatRecord["spendable"]>[number];

/**
 * Takes the buttons that work once off their message in a chat app when they are spent, wherever they were pressed.
 * A button that stays does nothing, so each message is tried once.
 */
export class SpentButtons {
  /** The adapter, noting the id of each message that has such a button. */
  readonly adapter: Adapter;
  /** Oldest first. */
  private watched: Sent[];

  constructor(
    private readonly chat: Chat,
    adapter: Adapter,
    private readonly log: Log,
  ) {
    const prepare: Adapter["prepare"] = (address, message) => {
      const steps = adapter.prepare(address, message);
      if (!adapter.cards || !message.buttons?.some(worksOnce)) return steps;
      return steps.map((send) => (send === steps.at(-1) ? () => this.sendAndWatch(send, address, message) : send));
    };
    this.adapter = { ...adapter, prepare };
    this.watched = chat.record.spendable ?? [];
  }

  poke(): void {
    const { record } = this.chat;
    // A command that has yet to run decides which of the other buttons still apply.
    if (record.inbox.some(({ isCommand }) => isCommand)) return;
    const isSpent = ({ data }: Button): boolean => whySpent({ record, features }, data) !== undefined;
    const spent = this.watched.filter(({ buttons }) => buttons.filter(worksOnce).some(isSpent));
    if (spent.length === 0) return;
    this.watched = this.watched.filter((sent) => !spent.includes(sent));
    const edits = spent.map(({ address, messageId, buttons }) => {
      const left = buttons.filter((button) => !isSpent(button));
      return this.adapter.cards?.setButtons(address, messageId, left);
    });
    Promise.all([this.store(), ...edits]).catch((err) =>
      this.log.warn({ err, chat: this.chat.id }, "A spent button was not removed"),
    );
  }

  private async sendAndWatch(send: SendChunk, address: string, { buttons = [] }: Outgoing): Promise<string> {
    const sent = { address, messageId: await send(), buttons };
    this.watched = [...this.watched, sent].slice(-WATCHED_MESSAGES);
    // The message is out, so a failing store must not have it sent again.
    await this.store().catch(() => {});
    return sent.messageId;
  }

  private store(): Promise<void> {
    return this.chat.update(({ record }) => {
      record.spendable = this.watched.length > 0 ? this.watched : undefined;
    });
  }
}
