import { type APIMessage, type APIUser, type ChannelType, MessageType } from "discord.js";
import { decodeText } from "../../util/decode.ts";
import { withPlainCommand } from "../../util/input-method.ts";
import type { Attachment, Host, Incoming } from "../adapter.ts";
import { CHAT_PREFIX } from "./api.ts";
import { download, toAttachment } from "./attachments.ts";
import { readableText, type Unaddressed } from "./quotes.ts";
import { THREADS } from "./threads.ts";

/** The name of the file that the Discord client makes from a paste that is too long for a message. */
const PASTE_NAME = "message.txt";
/** A larger paste, or one that cannot be fetched in time, stays an attachment. */
const MAX_PASTE_BYTES = 64 * 1024;
const PASTE_TIMEOUT_MS = 5000;
/** Matches `/goal Fix the build` and a bare `/task`. A single word, as in `/goal status`, is taken for a verb. */
const SETS_GOAL = /^\/(goal|task)\b(?! +[a-z]+$)/i;
/** Matches `/goal` or `/goal:500k` alone on its line. */
const WITHOUT_OBJECTIVE = /^\/(goal|task)(:\S*)? *(?=\n|$)/i;

type PlacedMessage = APIMessage & { guild_id?: string; channel_type?: ChannelType; member?: { roles: string[] } };

export interface Bot extends Pick<Host, "commands" | "listensIn" | "awaitsAnswer"> {
  isSelf(id: string): boolean;
  unaddressed: Unaddressed;
  nameOf(channel: string): Promise<string | undefined>;
}

/** False for a message from a bot, a webhook or the system. */
export function isFromPerson({ author, webhook_id, type }: APIMessage): boolean {
  return !author.bot && !author.system && !webhook_id && (type === MessageType.Default || type === MessageType.Reply);
}

export function toSender(user: APIUser, roles: string[] | undefined): Incoming["sender"] {
  return { id: user.id, name: user.global_name ?? user.username, roles };
}

/** Returns undefined for a message in a server that is not meant for the bot. */
export async function toIncoming(message: PlacedMessage, bot: Bot): Promise<Incoming | undefined> {
  const incoming = await read(message, bot);
  if (!incoming) bot.unaddressed.note(message);
  return incoming;
}

async function read(message: PlacedMessage, bot: Bot): Promise<Incoming | undefined> {
  const typed = message.content.replace(/<@[!&]?(\d+)> ?/g, (mention, id) => (bot.isSelf(id) ? "" : mention));
  const repliedTo = message.referenced_message;
  const isPrivate = !message.guild_id;
  const isAddressed = isPrivate || typed !== message.content || (!!repliedTo && bot.isSelf(repliedTo.author.id));
  // A message that starts by naming someone else is for them.
  const isOverheard = !isAddressed && !typed.startsWith("<@") && (await isListenedTo(message, bot));
  // With no text of its own, the message may still be a pasted command.
  if (!isAddressed && !isOverheard && typed && !isCommand(typed, bot)) return undefined;

  const forwarded = message.message_snapshots?.[0]?.message;
  const files = [...message.attachments, ...(forwarded?.attachments ?? [])].map(toAttachment);
  const paste = files.find(({ name }) => name === PASTE_NAME);
  const pasted = paste && (await readPaste(paste));
  const text = withPlainCommand([typed.trim(), pasted?.trim()].filter(Boolean).join("\n"), bot.commands);
  // Without the Message Content intent, an overheard message arrives empty.
  if (!isAddressed && !isCommand(text, bot) && !(isOverheard && (text || files.length > 0))) return undefined;

  const attachments = [...files.filter((file) => !pasted || file !== paste), ...otherAttachments(message, bot)];
  return {
    id: message.id,
    chat: CHAT_PREFIX + message.channel_id,
    sender: toSender(message.author, message.member?.roles),
    ...(await withContext(text, message, bot)),
    isPrivate,
    forwardedFrom: forwarded && "someone",
    isOverheard: (isOverheard && !isCommand(text, bot)) || undefined,
    attachments: attachments.length > 0 ? attachments : undefined,
  };
}

/** The message's stickers, and the files of the message that it replies to. */
function otherAttachments({ referenced_message: repliedTo, sticker_items = [] }: APIMessage, bot: Bot): Attachment[] {
  // The agent has the bot's own files already.
  const quoted = repliedTo && !bot.isSelf(repliedTo.author.id) ? repliedTo.attachments.map(toAttachment) : [];
  return [
    ...quoted.filter(({ kind }) => kind !== "voice").map((file) => ({ ...file, isQuoted: true })),
    ...sticker_items.map(({ id }): Attachment => ({ kind: "unsupported", name: "sticker", reference: id })),
  ];
}

/** Adds the message's context: its forum post, the author's recent forwards, and the replied-to or forwarded text. */
async function withContext(text: string, message: APIMessage, bot: Bot): Promise<Pick<Incoming, "text" | "quoted">> {
  // The post and the forwards are handed over once, so a command such as `/goal status` must not use them up.
  const isForAgent = !isCommand(text, bot) || SETS_GOAL.test(text);
  const opening = isForAgent ? bot.unaddressed.takePost(message) : undefined;
  // A forum post's first message has the id of the post, whose title often is the task.
  const isPost = message.id === message.channel_id || opening !== undefined;
  const title = isPost ? await bot.nameOf(message.channel_id) : undefined;
  const bareCommand = title && WITHOUT_OBJECTIVE.exec(text)?.[0];
  const source = message.referenced_message ?? message.message_snapshots?.[0]?.message;
  const quotes = [
    !bareCommand && title,
    opening,
    isForAgent && bot.unaddressed.takeForwards(message),
    source && readableText(source),
  ];
  return {
    text: bareCommand ? `${bareCommand} objective: ${title}${text.slice(bareCommand.length)}` : text,
    quoted: quotes.filter(Boolean).join("\n") || undefined,
  };
}

/** In a channel, the owner's next message may be for anyone. In a thread, that message answers the bot's question. */
async function isListenedTo({ channel_id, channel_type, author }: PlacedMessage, bot: Bot): Promise<boolean> {
  const chat = CHAT_PREFIX + channel_id;
  return bot.listensIn(chat) || (THREADS.some((type) => type === channel_type) && bot.awaitsAnswer(chat, author.id));
}

/** Only the bot's own commands count: a path such as `/etc/hosts` is not addressed to the bot. */
function isCommand(text: string, { commands }: Bot): boolean {
  const word = /^\/([\w-]+)(?=[\s:]|[.!]*$)/.exec(withPlainCommand(text, commands))?.[1]?.toLowerCase();
  return commands.some(({ name }) => name === word);
}

function readPaste(paste: Attachment): Promise<string | undefined> {
  return download(paste, MAX_PASTE_BYTES, AbortSignal.timeout(PASTE_TIMEOUT_MS)).then(decodeText, () => undefined);
}
