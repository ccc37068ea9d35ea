import type { Update } from "grammy/types";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { setRecent } from "../../util/recent.ts";
import type { Host, Incoming } from "../adapter.ts";
import { chatIdOf } from "./api.ts";
import type { Sender } from "./sender.ts";
import { chatOf, type Translator } from "./translator.ts";

const NOT_STORED = "Your message could not be stored yet. It will be tried again, so there is no need to resend it.";
const ANONYMOUS =
  "I did not act on that: it was sent in the name of a group or channel, so I cannot tell who sent it. Turn off Remain Anonymous in your admin rights, or send as yourself.";
const MAX_WARNED_UPDATES = 1000;
const MAX_TOLD_GROUPS = 1000;

/** Hands updates to the gateway, whether they came by polling or by webhook. */
export class Receiver {
  private readonly warned = new Set<number>();
  private readonly toldAnonymous = new Map<string, true>();

  constructor(
    private readonly host: Host,
    private readonly translator: Translator,
    private readonly sender: Sender,
    private readonly log: Log,
  ) {}

  /** Rejects only if the update could not be stored, and so must be delivered again. */
  async receive(update: Update): Promise<void> {
    let store: (() => Promise<void>) | undefined;
    try {
      store = this.read(update);
    } catch (error) {
      this.log.warn({ update: update.update_id, error: messageOf(error) }, "Skipped a malformed Telegram update");
    }
    await store?.();
  }

  private read(update: Update): (() => Promise<void>) | undefined {
    const { message, callback_query: query, my_chat_member: membership } = update;
    if (membership && ["kicked", "left"].includes(membership.new_chat_member.status)) {
      const chat = chatIdOf(membership.chat.id);
      const reason = membership.chat.type === "private" ? "the bot was blocked" : "the bot was removed from the group";
      return () => this.host.chatGone(chat, reason);
    }
    if (message?.migrate_to_chat_id) {
      const [from, to] = [chatIdOf(message.chat.id), chatIdOf(message.migrate_to_chat_id)];
      return () => this.host.chatMoved(from, to);
    }
    if (message && this.translator.isAnonymousCall(message) && !this.toldAnonymous.has(chatIdOf(message.chat.id))) {
      setRecent(this.toldAnonymous, chatIdOf(message.chat.id), true, MAX_TOLD_GROUPS);
      this.sender.notify(chatOf(message), ANONYMOUS);
    }
    const incoming = query ? this.translator.button(query) : message && this.translator.message(message);
    if (!incoming && query) this.sender.answerButton(query.id);
    return incoming && (() => this.store(incoming, update));
  }

  private async store(incoming: Incoming, { update_id: id, callback_query: query }: Update): Promise<void> {
    const tell = (notice?: string): void => {
      if (query) this.sender.answerButton(query.id, notice);
      else if (notice) this.sender.notify(incoming.chat, notice);
    };
    this.sender.expectAnswer(incoming.chat);
    try {
      const acceptance = await this.host.receive(incoming);
      this.warned.delete(id);
      if (query && acceptance.status === "accepted") this.sender.answerButton(query.id, acceptance.notice, false);
      else tell(acceptance.status === "duplicate" ? undefined : acceptance.notice);
    } catch (error) {
      if (!this.warned.has(id) && this.warned.size < MAX_WARNED_UPDATES) {
        this.warned.add(id);
        tell(NOT_STORED);
      }
      throw error;
    }
  }
}
