import type { CallbackQuery, Message, User, UserFromGetMe } from "grammy/types";
import { withPlainCommand } from "../../util/input-method.ts";
import { setRecent } from "../../util/recent.ts";
import { type Attachment, type Host, type Incoming, incomingSchema } from "../adapter.ts";
import { asQuoted } from "../quoted.ts";
import { chatIdOf, taskIdOf } from "./api.ts";
import { authorOf, contentOf, readableText, repliedText } from "./quotes.ts";
import { richText } from "./rich-message.ts";
import { readButton, readSignature } from "./shared-chat.ts";
import { type TypedText, typedText } from "./typed-text.ts";

/** Clients cut a long paste anywhere past half of the 4,096 limit. */
const SHORTEST_SPLIT_PIECE = 2000;
const CONTINUATION_SECONDS = 3;
const MAX_OPEN_SERIES = 1000;

/** An `animation` also carries a `document`, so this list is checked first. */
const UNSUPPORTED = ["animation", "video", "video_note", "sticker", "story", "game", "paid_media"];

/** A split paste or an album, where only the first message addresses the bot or replies to a task. */
interface Series {
  first: number;
  /** Set once the final piece of a paste has come. */
  last?: number;
  date: number;
  album?: string;
  /** The chat that its first message is for. */
  chat: string;
}

/** Turns Telegram's messages into the gateway's. The same message always gives the same result. */
export class Translator {
  private readonly series = new Map<string, Series>();
  /** When each sender last addressed the bot in each group. */
  private readonly comments = new Map<string, number>();

  constructor(
    private readonly me: UserFromGetMe,
    private readonly host: Pick<Host, "listensIn" | "commands">,
    private readonly forwardWaitMs?: number,
  ) {}

  /** Whether the message was sent to the bot in the name of a group or channel, which hides the real sender. */
  isAnonymousCall(message: Message): boolean {
    if (!message.sender_chat || message.is_automatic_forward || message.forward_origin) return false;
    const { addressee } = this.wordsOf(message);
    return addressee
      ? addressee === "bot"
      : message.reply_to_message?.from?.id === this.me.id && !message.reply_to_message.forum_topic_created;
  }

  /** Returns undefined for a message that is not from a person to this bot. Throws for a malformed message. */
  message(message: Message): Incoming | undefined {
    // With `sender_chat`, `from` is a placeholder that all anonymous admins share.
    if (!message.from || message.from.is_bot || message.sender_chat) return undefined;
    const raw = message.text ?? message.caption ?? "";
    const attachment = attachmentOf(message);
    const content = contentOf(message);
    if (!raw && !attachment && !message.rich_message && !content) return undefined;

    const { text, addressee } = this.wordsOf(message);
    // In a forum, a message that is not a reply is delivered as a reply to the start of its topic.
    const replied = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
    const isPrivate = message.chat.type === "private";
    const isAddressed = addressee ? addressee === "bot" : replied?.from?.id === this.me.id;
    // Someone else's words must not run as this user's command.
    const origin = message.forward_origin;
    const isForwarded = origin !== undefined && !(origin.type === "user" && origin.sender_user.id === message.from.id);
    const mayContinue = (raw.length >= SHORTEST_SPLIT_PIECE && !isForwarded) || message.media_group_id !== undefined;
    const quote = repliedText(message, replied, this.me);
    const signed =
      isPrivate && replied?.from?.id === this.me.id ? this.taskOf(message, replied.text ?? replied.caption) : undefined;
    // A command has no other way to reach a task, so its reply does not refer to that message.
    const context = signed ? !text.startsWith("/") && readSignature(quote).rest : quote;
    const isForBot =
      isPrivate ||
      this.followsComment(message, isAddressed) ||
      this.chatOfSeries(message, isAddressed ? chatOf(message) : undefined, mayContinue) !== undefined;
    if (!isForBot && (addressee || !this.host.listensIn(chatOf(message)))) return undefined;

    const isTheirs = isForwarded && attachment && attachment.kind !== "unsupported";
    const quoted = isForwarded ? [readableText(message, this.me)] : [context, content];
    const attachments = [isTheirs ? asQuoted(attachment) : attachment, this.fileOf(message, replied)].filter(
      (file) => file !== undefined,
    );
    return incomingSchema.parse({
      // Numbering starts again under a new bot token and in a supergroup, so the date is part of the id.
      id: `${message.message_id}-${message.date}`,
      chat: (isPrivate && this.chatOfSeries(message, signed, mayContinue)) || chatOf(message),
      parent: isPrivate && message.is_topic_message ? chatIdOf(message.chat.id) : undefined,
      sender: senderOf(message.from),
      text: isForwarded ? "" : text,
      isPrivate,
      isOverheard: !isForBot || undefined,
      mayContinue: mayContinue || undefined,
      forwardedFrom: origin && authorOf(origin),
      forwardsWithinMs: this.forwardWaitMs || undefined,
      attachments: attachments.length > 0 ? attachments : undefined,
      quoted: quoted.filter(Boolean).join("\n") || undefined,
    });
  }

  button({ id, from, message, data }: CallbackQuery): Incoming | undefined {
    if (!message || !data || from.is_bot) return undefined;
    const { task, rest } = readButton(data);
    const chat = task && message.chat.type === "private" ? taskIdOf(message.chat.id, task) : chatOf(message);
    return incomingSchema.parse({
      id: `button-${id}`,
      chat,
      sender: senderOf(from),
      text: rest,
      isPrivate: message.chat.type === "private",
      isButton: true,
    });
  }

  private wordsOf({ rich_message: rich, text, caption, entities, caption_entities }: Message): TypedText {
    if (rich) return richText(rich, this.me);
    const typed = typedText(text ?? caption ?? "", entities ?? caption_entities ?? [], this.me);
    const plain = withPlainCommand(typed.text, this.host.commands);
    return plain === typed.text ? typed : typedText(plain, [], this.me);
  }

  /** Whether this forward follows a comment to the bot. In a group, a forward cannot address the bot by itself. */
  private followsComment(message: Message, isAddressed: boolean): boolean {
    const key = `${chatOf(message)} ${message.from?.id}`;
    const follows =
      Boolean(message.forward_origin) && message.date - (this.comments.get(key) ?? -Infinity) <= CONTINUATION_SECONDS;
    if (isAddressed || follows) setRecent(this.comments, key, message.date, MAX_OPEN_SERIES);
    return follows;
  }

  /** The file that a reply refers to. The agent has the bot's own files already. */
  private fileOf({ external_reply: external, message_id: id }: Message, replied?: Message): Attachment | undefined {
    const source = external ? { message_id: id, ...external } : replied?.from?.id === this.me.id ? undefined : replied;
    const file = source && attachmentOf(source);
    return file && file.kind !== "unsupported" ? asQuoted(file) : undefined;
  }

  /** The task that has signed the bot's message `text`. Only a task that exists counts, since an agent can write a tag. */
  private taskOf(message: Message, text = ""): string | undefined {
    const { task } = readSignature(text);
    const chat = task && taskIdOf(message.chat.id, task);
    return chat && this.host.listensIn(chat) ? chat : undefined;
  }

  /** The chat that the message has `addressed`, or else that of the series which it continues. */
  private chatOfSeries(message: Message, addressed: string | undefined, mayContinue: boolean): string | undefined {
    const { message_id: id, date, media_group_id: album } = message;
    const key = `${chatOf(message)} ${message.from?.id}`;
    const series = this.series.get(key);
    const follows =
      series !== undefined &&
      id >= series.first &&
      id <= (series.last ?? id) &&
      album === series.album &&
      (album !== undefined || date - series.date <= CONTINUATION_SECONDS);
    if (follows) Object.assign(series, { date, last: mayContinue ? series.last : id });
    else if (addressed && mayContinue)
      setRecent(this.series, key, { first: id, date, album, chat: addressed }, MAX_OPEN_SERIES);
    return addressed ?? (follows ? series.chat : undefined);
  }
}

/** The Telegram message id in an `Incoming.id`. Undefined for a button press or a message posted over HTTP. */
export function messageIdOf(incomingId: string): number | undefined {
  return Number.parseInt(incomingId, 10) || undefined;
}

export function chatOf(message: Pick<Message, "chat" | "is_topic_message" | "message_thread_id">): string {
  return chatIdOf(message.chat.id, message.is_topic_message ? message.message_thread_id : undefined);
}

function senderOf(user: User): Incoming["sender"] {
  return { id: String(user.id), name: [user.first_name, user.last_name].filter(Boolean).join(" ") };
}

function attachmentOf(
  message: Pick<Message, "message_id" | "photo" | "document" | "voice" | "audio">,
): Attachment | undefined {
  const unsupported = UNSUPPORTED.find((kind) => kind in message);
  if (unsupported) return { kind: "unsupported", name: unsupported.replace("_", " "), reference: "" };
  const { photo, document, voice, audio } = message;
  const file = photo?.at(-1) ?? document ?? voice ?? audio;
  if (!file) return undefined;
  const stored = { size: file.file_size, reference: file.file_id };
  if (photo) return { kind: "photo", name: `photo-${message.message_id}.jpg`, ...stored };
  if (document) return { kind: "document", name: document.file_name ?? `file-${message.message_id}`, ...stored };
  // Transcription services go by the extension, and know Telegram's `.oga` only as `.ogg`.
  const name = audio?.file_name?.replace(/\.(oga|opus)$/i, ".ogg") ?? `voice-${message.message_id}.ogg`;
  return { kind: "voice", name, ...stored };
}
