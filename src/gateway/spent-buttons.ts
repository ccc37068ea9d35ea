import type { Adapter, Outgoing, SendChunk } from "../adapters/adapter.ts";
import { isExtension } from "../chat/buttons.ts";
import type { Chat } from "../chat/chat.ts";
import { whySpent } from "../chat/presses.ts";
import type { Log } from "../util/log.ts";

/**
 * Takes Extend off its message in a chat app once it is spent, wherever it was pressed. It is tried once, since a
 * button that stays does nothing.
 */
export class SpentButtons {
  /** The adapter, noting the id of each message that offers Extend. */
  readonly adapter: Adapter;
  private isBusy = false;

  constructor(
    private readonly chat: Chat,
    adapter: Adapter,
    private readonly log: Log,
  ) {
    const prepare: Adapter["prepare"] = (address, message) => {
      const steps = adapter.prepare(address, message);
      // Only a message of one piece can be edited.
      const isWatched = adapter.cards && steps.length === 1 && message.buttons?.some(isExtension);
      return isWatched ? steps.map((send) => () => this.sendAndNote(send, address, message)) : steps;
    };
    this.adapter = { ...adapter, prepare };
  }

  poke(): void {
    const { record } = this.chat;
    const extension = record.extendable?.buttons.find(isExtension);
    // A command that has yet to run decides which of the other buttons still apply.
    const isSettled = !record.inbox.some(({ isCommand }) => isCommand);
    if (this.isBusy || !extension || !isSettled || !whySpent(record, extension.data)) return;
    this.isBusy = true;
    void this.redraw()
      .catch((err) => this.log.warn({ err, chat: this.chat.id }, "A spent button was not removed"))
      .finally(() => {
        this.isBusy = false;
      });
  }

  private async sendAndNote(send: SendChunk, address: string, { markdown, buttons = [] }: Outgoing): Promise<string> {
    const messageId = await send();
    const noted = this.chat.update(({ record }) => {
      record.extendable = { address, messageId, markdown, buttons };
    });
    // The message is out, so a failing store must not have it sent again.
    await noted.catch(() => {});
    return messageId;
  }

  private async redraw(): Promise<void> {
    const { record } = this.chat;
    if (!record.extendable) return;
    const { address, messageId, markdown, buttons } = record.extendable;
    await this.chat.update((edit) => {
      if (edit.record.extendable?.messageId === messageId) edit.record.extendable = undefined;
    });
    const left = buttons.filter(({ data }) => !whySpent(record, data));
    await this.adapter.cards?.edit(address, messageId, { id: messageId, markdown, loud: false, buttons: left });
  }
}
