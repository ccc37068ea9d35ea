import { type APIMessage, type APIUser, type ChannelType, MessageType } from "discord.js";
import { decodeText } from "../../util/decode.ts";
import { withPlainCommand } from "../../util/input-method.ts";
import { abortsAfter } from "../../util/time-limit.ts";
import type { Attachment, Host, Incoming } from "../adapter.ts";
import { CHAT_PREFIX } from "./api.ts";
import { download, toAttachment } from "./attachments.ts";
import { type PointedAt, withQuotes } from "./pointed-at.ts";
import { type Quote, quoteFrom, type Unaddressed } from "./quotes.ts";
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
  pointedAt: PointedAt;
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

  const isForward = !!message.message_snapshots?.length;
  const files = message.attachments.map(toAttachment);
  const paste = files.find(({ name }) => name === PASTE_NAME);
  const pasted = paste && (await readPaste(paste));
  const text = withPlainCommand([typed.trim(), pasted?.trim()].filter(Boolean).join("\n"), bot.commands);
  // Without the Message Content intent, an overheard message arrives empty.
  const hasContent = text || files.length > 0 || isForward;
  if (!isAddressed && !isCommand(text, bot) && !(isOverheard && hasContent)) return undefined;

  const stickers = (message.sticker_items ?? []).map(
    ({ id }): Attachment => ({ kind: "unsupported", name: "sticker", reference: id }),
  );
  const incoming = {
    id: message.id,
    chat: CHAT_PREFIX + message.channel_id,
    sender: toSender(message.author, message.member?.roles),
    text,
    isPrivate,
    forwardedFrom: isForward ? "someone" : undefined,
    isOverheard: (isOverheard && !isCommand(text, bot)) || undefined,
    attachments: [...files.filter((file) => !pasted || file !== paste), ...stickers],
  };
  return withContext(incoming, message.channel_type, bot, message);
}

/** Adds all that a message, or without `message` a slash command, points at. */
export async function withContext(
  incoming: Incoming,
  channelType: ChannelType | undefined,
  bot: Bot,
  message?: APIMessage,
): Promise<Incoming> {
  const { text } = incoming;
  const setsGoal = SETS_GOAL.test(text);
  const carried = message ? carriedBy(message, bot) : [];
  // A command such as `/goal status` must neither wait for look-ups nor use up what is handed over once.
  if (isCommand(text, bot) && !setsGoal) return withQuotes(incoming, carried);
  const isInThread = THREADS.some((type) => type === channelType);
  const [start, linked] = await Promise.all([
    isInThread ? bot.pointedAt.threadStart(incoming, setsGoal) : undefined,
    bot.pointedAt.linkedFrom(incoming),
  ]);
  const { title = "", opening } = start ?? {};
  // A new forum post's title often is the task.
  const bareCommand = message && bot.unaddressed.takePost(message) && title && WITHOUT_OBJECTIVE.exec(text)?.[0];
  return withQuotes(
    bareCommand
      ? { ...incoming, text: `${bareCommand} objective: ${title}${text.slice(bareCommand.length)}` }
      : incoming,
    [!bareCommand && { text: title }, opening, ...bot.unaddressed.takeForwards(incoming), ...carried, ...linked],
  );
}

/** What the message forwards or replies to, and its poll. */
function carriedBy({ referenced_message: repliedTo, message_snapshots, poll, type }: APIMessage, bot: Bot): Quote[] {
  const own = quoteFrom({ message_snapshots, poll });
  if (!repliedTo) return type === MessageType.Reply ? [{ text: "[The message replied to is gone.]" }, own] : [own];
  const quote = quoteFrom(repliedTo);
  // The agent has the bot's own files already.
  return [bot.isSelf(repliedTo.author.id) ? { text: quote.text } : quote, own];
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
  return download(paste, MAX_PASTE_BYTES, abortsAfter(PASTE_TIMEOUT_MS)).then(decodeText, () => undefined);
}
