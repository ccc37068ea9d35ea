import { readFile, stat } from "node:fs/promises";
import {
  type APIInteractionResponseCallbackData,
  type APIMessage,
  DiscordAPIError,
  escapeMarkdown,
  MessageFlags,
  type RawFile,
  type REST,
  RESTJSONErrorCodes,
  type RouteLike,
  Routes,
} from "discord.js";
import { messageOf } from "../../util/errors.ts";
import { setRecent } from "../../util/recent.ts";
import { head } from "../../util/text.ts";
import { type Button, DeliveryError, type Outgoing, type SendChunk } from "../adapter.ts";
import { MEGABYTE } from "../http.ts";
import { Pacer } from "../pacer.ts";
import { channelOf, delivering, problemOf } from "./api.ts";
import { buttonRows } from "./commands.ts";
import { MAX_CONTENT, renderDiscord } from "./render.ts";

/** Discord's cap on a request. A server's own limit may be lower. */
const MAX_UPLOAD_BYTES = 25 * MEGABYTE;
const MAX_DEFERRED_REPLIES = 500;
/** Five in five seconds per channel, with a margin for uneven latency. */
const PACE = { calls: 5, perMs: 5500 };
const NO_PINGS = { allowed_mentions: { parse: [] } };
const CANNOT_WRITE =
  "I cannot write in this channel, so a goal here pauses. Give me View Channel and Send Messages, or use another one.";

interface DeferredReply {
  route: RouteLike;
  followUp: RouteLike;
  acknowledged: Promise<void>;
  /** The id of the `Outgoing` that fills in this reply, so that a retry of that message fills it in again. */
  claimedBy?: string;
}

export function plainMessage(text: string, flags = 0): APIInteractionResponseCallbackData {
  return { ...NO_PINGS, content: head(escapeMarkdown(text), MAX_CONTENT), flags: flags | MessageFlags.SuppressEmbeds };
}

export class Sender {
  private readonly pacer?: Pacer;
  /** Keyed by interaction id, oldest first. */
  private readonly deferredReplies = new Map<string, DeferredReply>();
  /** For each chat, a way to write that needs no permission: the follow-up to its last slash command. */
  private readonly followUps = new Map<string, RouteLike>();

  constructor(
    private readonly rest: REST,
    /** Has a longer timeout. A file that timed out on every try would hold up its whole chat. */
    private readonly uploads: REST,
    pacing: boolean,
  ) {
    this.pacer = pacing ? new Pacer(PACE.calls, PACE.perMs) : undefined;
  }

  /** The first message that answers `interactionId` fills in `reply`. */
  deferred(interactionId: string, reply: DeferredReply): void {
    setRecent(this.deferredReplies, interactionId, reply, MAX_DEFERRED_REPLIES);
  }

  isDeferred(interactionId: string): boolean {
    return this.deferredReplies.has(interactionId);
  }

  forgetDeferred(interactionId: string): void {
    this.deferredReplies.delete(interactionId);
  }

  prepare(chat: string, message: Outgoing): SendChunk[] {
    // A goal that was set over HTTP has an owner whom Discord does not know.
    const user = /^\d{15,20}$/.exec(message.mention ?? "")?.[0];
    // The mention comes last, since a notification shows only the start of a message.
    const mention = user ? `\n<@${user}>` : "";
    const chunks = renderDiscord(message.markdown, MAX_CONTENT - mention.length);
    if (chunks.length === 0 && (message.file || message.buttons?.length)) chunks.push("");
    return chunks.map((content, index) => {
      const words =
        user && index === 0
          ? { content: content + mention, allowed_mentions: { parse: [], users: [user] } }
          : { content };
      return () => delivering(() => this.send(chat, message, words, index, index === chunks.length - 1));
    });
  }

  edit(chat: string, messageId: string, { markdown, buttons }: Outgoing): Promise<void> {
    const content = renderDiscord(markdown)[0] ?? "";
    return this.patch(channelOf(chat), messageId, { content, components: buttonRows(buttons) });
  }

  setButtons(chat: string, messageId: string, buttons: Button[]): Promise<void> {
    return this.patch(channelOf(chat), messageId, { components: buttonRows(buttons) });
  }

  pin(chat: string, messageId: string, pinned: boolean): Promise<void> {
    const route = Routes.channelMessagesPin(channelOf(chat), messageId);
    // No right to pin, too many pins and a deleted card are all fine.
    return delivering(() => (pinned ? this.rest.put(route) : this.rest.delete(route)).then(() => {}, throwIfTemporary));
  }

  async typing(chat: string): Promise<void> {
    await delivering(() => this.rest.post(Routes.channelTyping(channelOf(chat))));
  }

  /** Replies in plain text to a message that was not accepted. */
  async notify(channel: string, messageId: string, notice: string): Promise<void> {
    const message_reference = { message_id: messageId, fail_if_not_exists: false };
    await this.post(channel, messageId, { ...plainMessage(notice), message_reference });
  }

  private async send(
    chat: string,
    message: Outgoing,
    words: { content: string },
    index: number,
    isLast: boolean,
  ): Promise<string> {
    const files = isLast && message.file ? [await readUpload(message.file)] : undefined;
    const components = buttonRows(isLast ? message.buttons : []);
    const body = { ...NO_PINGS, ...words, components, flags: MessageFlags.SuppressEmbeds };
    const filled = index === 0 && (await this.fillDeferred(chat, message, body, files));
    if (filled) return filled;
    const flags = body.flags | (message.loud && index === 0 ? 0 : MessageFlags.SuppressNotifications);
    try {
      return await this.post(channelOf(chat), `${message.id}-${index}`, { ...body, flags }, files);
    } catch (error) {
      // The missing permission may be Attach Files alone, and then the chat is still there.
      if (files && error instanceof DiscordAPIError && error.code === RESTJSONErrorCodes.MissingPermissions) {
        throw new DeliveryError("the bot may not attach files here", { kind: "rejected" });
      }
      if (problemOf(error).kind === "gone") await this.explainSilence(chat);
      throw error;
    }
  }

  /** Explains through a slash command's follow-up, which works even in a channel that the bot cannot see. */
  private async explainSilence(chat: string): Promise<void> {
    const route = this.followUps.get(chat);
    this.followUps.delete(chat);
    if (route) await this.rest.post(route, { body: plainMessage(CANNOT_WRITE), auth: false }).catch(() => {});
  }

  /** Returns undefined when the message has no deferred reply to fill in, or the reply's token has expired. */
  private async fillDeferred(
    chat: string,
    { id, answers = "" }: Outgoing,
    body: object,
    files?: RawFile[],
  ): Promise<string | undefined> {
    const reply = this.deferredReplies.get(answers);
    if (!reply) return undefined;
    reply.claimedBy ??= id;
    if (reply.claimedBy !== id) return undefined;
    await reply.acknowledged;
    const rest = files ? this.uploads : this.rest;
    const filled = await rest.patch(reply.route, { body, files, auth: false }).catch(throwIfTemporary);
    this.deferredReplies.delete(answers);
    setRecent(this.followUps, chat, reply.followUp, MAX_DEFERRED_REPLIES);
    return (filled as APIMessage | undefined)?.id;
  }

  private async patch(channel: string, messageId: string, fields: object): Promise<void> {
    await this.pacer?.wait(channel);
    const body = { ...NO_PINGS, ...fields };
    await delivering(() => this.rest.patch(Routes.channelMessage(channel, messageId), { body }));
  }

  private async post(channel: string, nonce: string, fields: object, files?: RawFile[]): Promise<string> {
    await this.pacer?.wait(channel);
    const body = { ...fields, nonce, enforce_nonce: true };
    const rest = files ? this.uploads : this.rest;
    return ((await rest.post(Routes.channelMessages(channel), { body, files })) as APIMessage).id;
  }
}

/** Ignores a permanent error, and rethrows an error that is worth a retry. */
function throwIfTemporary(error: unknown): void {
  if (problemOf(error).kind === "retry") throw error;
}

async function readUpload({ path, name }: NonNullable<Outgoing["file"]>): Promise<RawFile> {
  try {
    if ((await stat(path)).size > MAX_UPLOAD_BYTES) throw new Error("it is over 25 MiB");
    return { name, data: await readFile(path) };
  } catch (error) {
    throw new DeliveryError(`cannot send ${name}: ${messageOf(error)}`, { kind: "rejected" });
  }
}
