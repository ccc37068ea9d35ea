import type { Adapter, Button, Outgoing, SendChunk } from "../adapters/adapter.ts";
import type { Chat } from "../chat/chat.ts";
import { whySpent, worksOnce } from "../chat/presses.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Log } from "../util/log.ts";

const WATCHED_MESSAGES = 10;

type Sent = NonNullable<ChatRecord["spendable"]>;

/**
 * Takes the buttons that work once off their message in a chat app when they are spent, wherever they were pressed.
 * A button that stays does nothing, so each message is tried once, and only the newest is remembered over a restart.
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
      // Only a message of one piece can be edited.
      const isWatched = adapter.cards && steps.length === 1 && message.buttons?.some(worksOnce);
      return isWatched ? steps.map((send) => () => this.sendAndWatch(send, address, message)) : steps;
    };
    this.adapter = { ...adapter, prepare };
    this.watched = chat.record.spendable ? [chat.record.spendable] : [];
  }

  poke(): void {
    const { record } = this.chat;
    // A command that has yet to run decides which of the other buttons still apply.
    if (record.inbox.some(({ isCommand }) => isCommand)) return;
    const isSpent = ({ data }: Button): boolean => whySpent(record, data) !== undefined;
    const spent = this.watched.filter(({ buttons }) => buttons.filter(worksOnce).some(isSpent));
    if (spent.length === 0) return;
    this.watched = this.watched.filter((sent) => !spent.includes(sent));
    const edits = spent.map(({ address, messageId: id, markdown, buttons }) => {
      const left = buttons.filter((button) => !isSpent(button));
      return this.adapter.cards?.edit(address, id, { id, markdown, loud: false, buttons: left });
    });
    Promise.all([this.storeNewest(), ...edits]).catch((err) =>
      this.log.warn({ err, chat: this.chat.id }, "A spent button was not removed"),
    );
  }

  private async sendAndWatch(send: SendChunk, address: string, { markdown, buttons = [] }: Outgoing): Promise<string> {
    const sent = { address, messageId: await send(), markdown, buttons };
    this.watched = [...this.watched, sent].slice(-WATCHED_MESSAGES);
    // The message is out, so a failing store must not have it sent again.
    await this.storeNewest().catch(() => {});
    return sent.messageId;
  }

  private storeNewest(): Promise<void> {
    return this.chat.update(({ record }) => {
      record.spendable = this.watched.at(-1);
    });
  }
}
