import { setMaxListeners } from "node:events";
import {
  type APIMessage,
  RESTJSONErrorCodes as Code,
  DiscordAPIError,
  MessageType,
  type REST,
  Routes,
} from "discord.js";
import pTimeout from "p-timeout";
import { setRecent } from "../../util/recent.ts";
import { abortsAfter } from "../../util/time-limit.ts";
import type { Incoming } from "../adapter.ts";
import { type Get, mayRead } from "./access.ts";
import { channelOf, problemOf, retrying } from "./api.ts";
import { type Quote, quoteFrom } from "./quotes.ts";
import { type Channel, FORUMS } from "./threads.ts";

/** Matches `https://discord.com/channels/1/2/3`, which names a server, a channel and a message. */
const MESSAGE_LINK = /https:\/\/(?:(?:ptb|canary|www)\.)?discord(?:app)?\.com\/channels\/(?:\d+|@me)\/(\d+)\/(\d+)/g;
const MAX_LINKS = 3;
const MAX_FILES = 10;
const MAX_REMEMBERED = 1000;
const ATTEMPTS = 2;
/** The channel's next message waits meanwhile, and may be a /stop. */
const LOOK_UP_MS = 3000;
const NOT_READABLE = "it is deleted, or the user or the bot may not read it";

/** Fetches what a message points at and does not carry: the start of its thread, and the messages that it links to. */
export class PointedAt {
  /** The threads whose start each user has been given. */
  private readonly started = new Map<string, true>();

  constructor(
    private readonly rest: REST,
    private readonly isSelf: (id: string) => boolean,
  ) {}

  /**
   * The title of a thread that a person has opened, and the message that it began with. A conversation needs them only
   * once. With `again` they are for a goal, which must stand by itself.
   */
  async threadStart({ id, chat, sender }: Incoming, again: boolean): Promise<{ title?: string; opening?: Quote }> {
    const key = `${chat} ${sender.id}`;
    if (!again && this.started.has(key)) return {};
    const get = this.getter();
    let title: string | undefined;
    try {
      const thread = await get<Channel>(Routes.channel(channelOf(chat)));
      const isOwn = this.isSelf(thread.owner_id ?? "");
      title = isOwn ? undefined : thread.name;
      const first = isOwn || id === thread.id ? undefined : await firstMessageOf(get, thread);
      setRecent(this.started, key, true, MAX_REMEMBERED);
      return { title, opening: first && readable(first) };
    } catch (error) {
      return { title, opening: { text: `[The start of this thread was not read: ${reasonOf(error)}.]` } };
    }
  }

  async linkedFrom({ text, chat, sender, isPrivate }: Incoming): Promise<Quote[]> {
    const links = [...new Map([...text.matchAll(MESSAGE_LINK)].map((link) => [link[2], link])).values()];
    if (links.length === 0) return [];
    const get = this.getter();
    const read = async ([link, channel = "", id = ""]: RegExpMatchArray): Promise<Quote> => {
      const unread = (reason: string): Quote => ({ text: `[${link} was not read: ${reason}.]` });
      try {
        const isOwnChat = isPrivate && channel === channelOf(chat);
        if (!isOwnChat && !(await mayRead(get, sender.id, await get(Routes.channel(channel)))))
          return unread(NOT_READABLE);
        const quote = readable(await get(Routes.channelMessage(channel, id)));
        return { ...quote, text: `[${link}]\n${quote.text}` };
      } catch (error) {
        return unread(reasonOf(error));
      }
    };
    const quotes = await Promise.all(links.slice(0, MAX_LINKS).map(read));
    return links.length > MAX_LINKS ? [...quotes, { text: `[Only the first ${MAX_LINKS} links were read.]` }] : quotes;
  }

  /** Its requests share one time limit. */
  private getter(): Get {
    const signal = abortsAfter(LOOK_UP_MS);
    // discord.js leaves a listener behind for each request.
    setMaxListeners(0, signal);
    return (route) =>
      pTimeout(
        retrying(() => this.rest.get(route, { signal }), signal, ATTEMPTS),
        { milliseconds: Infinity, signal },
      );
  }
}

/** Adds the quotes' text, and as many of their files as one message may carry. */
export function withQuotes(incoming: Incoming, quotes: readonly (Quote | false | undefined)[]): Incoming {
  const present = quotes.filter((quote) => !!quote);
  const own = incoming.attachments ?? [];
  const files = [...new Map(present.flatMap(({ files = [] }) => files).map((file) => [file.reference, file])).values()];
  const room = Math.max(0, MAX_FILES - own.length);
  const attachments = [...own, ...files.slice(0, room)];
  const texts = new Set(present.map(({ text }) => text));
  if (files.length > room) texts.add(`[${files.length - room} more files were left out: the limit is ${MAX_FILES}.]`);
  return {
    ...incoming,
    quoted: [...texts].filter(Boolean).join("\n") || undefined,
    attachments: attachments.length > 0 ? attachments : undefined,
  };
}

/** A thread has the id of its first message, which is in the thread for a forum post, and else in the parent channel. */
async function firstMessageOf(get: Get, { id, parent_id: parent = id }: Channel): Promise<APIMessage | undefined> {
  const { type } = await get<Channel>(Routes.channel(parent));
  return get<APIMessage>(Routes.channelMessage(FORUMS.includes(type) ? id : parent, id))
    .catch((error) =>
      error instanceof DiscordAPIError && error.code === Code.UnknownMessage ? undefined : Promise.reject(error),
    )
    .then((message) => (message?.type === MessageType.ThreadCreated ? undefined : message));
}

function readable(message: APIMessage): Quote {
  const quote = quoteFrom(message);
  if (quote.text || quote.files?.length) return quote;
  return { text: "[The message came empty. The bot needs the Message Content Intent to read it.]" };
}

function reasonOf(error: unknown): string {
  return problemOf(error).kind === "retry" ? "Discord did not answer in time" : NOT_READABLE;
}
