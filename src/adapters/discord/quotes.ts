import { type APIEmbed, type APIMessage, type APIPoll, SnowflakeUtil } from "discord.js";
import { setRecent } from "../../util/recent.ts";
import type { Attachment, Incoming } from "../adapter.ts";
import { asQuoted, quoteOf } from "../quoted.ts";
import { channelOf } from "./api.ts";
import { toAttachment } from "./attachments.ts";

const MAX_KEPT = 500;
const MAX_FORWARDS = 10;
const FORWARD_LIFE_MS = 60_000;

type Quotable = Partial<
  Pick<APIMessage, "content" | "embeds" | "components" | "poll" | "sticker_items" | "attachments" | "message_snapshots">
>;

/** Something that a user points at. */
export interface Quote {
  text: string;
  files?: Attachment[];
}

export function quoteFrom(message: Quotable): Quote {
  return { text: quoteOf(textsOf(message)), files: filesOf(message) };
}

/** All the text that a person can read in a message. Alerts from other bots often have an empty `content`. */
function textsOf(message: Quotable): (string | undefined)[] {
  const { content, embeds = [], components = [], poll, sticker_items = [], message_snapshots = [] } = message;
  return [
    content,
    ...embeds.flatMap(linesOf),
    ...components.flatMap(textsIn),
    poll && describePoll(poll),
    ...sticker_items.map(({ name }) => `[sticker: ${name}]`),
    ...message_snapshots.flatMap(({ message: forwarded }) => textsOf(forwarded)),
  ];
}

function filesOf({ attachments = [], message_snapshots = [] }: Quotable): Attachment[] {
  const forwarded = message_snapshots.flatMap(({ message }) => filesOf(message));
  return [...attachments.map(toAttachment).map(asQuoted), ...forwarded];
}

function linesOf({ author, title, url, description, fields = [], image, footer }: APIEmbed): (string | undefined)[] {
  const named = fields.map(({ name, value }) => `${name}: ${value}`);
  return [author?.name, author?.url, title, url, description, ...named, image?.url, footer?.text];
}

function textsIn(component: object): (string | undefined)[] {
  const { content, label, url, accessory, components = [] } = component as Component;
  const link = url && label ? `[${label}](${url})` : url;
  return [content, link, ...[...components, ...(accessory ? [accessory] : [])].flatMap(textsIn)];
}

interface Component {
  content?: string;
  label?: string;
  url?: string;
  accessory?: object;
  components?: object[];
}

function describePoll({ question, answers, results }: APIPoll): string {
  const options = answers.map(({ answer_id, poll_media: { text } }) => {
    const votes = results?.answer_counts.find(({ id }) => id === answer_id)?.count ?? 0;
    return `- ${text}${results ? ` (votes: ${votes})` : ""}`;
  });
  return [`Poll: ${question.text}`, ...options].join("\n");
}

/** Keeps forwards and forum posts that did not address the bot, in case a later mention refers to them. */
export class Unaddressed {
  private readonly posts = new Map<string, true>();
  private readonly forwards = new Map<string, { quotes: Quote[]; at: number }>();

  note(message: APIMessage): void {
    if (message.id === message.channel_id) setRecent(this.posts, message.id, true, MAX_KEPT);
    if (!message.message_snapshots?.length) return;
    const key = `${message.channel_id} ${message.author.id}`;
    const quotes = [...this.take(key, message.id), quoteFrom(message)].slice(-MAX_FORWARDS);
    setRecent(this.forwards, key, { quotes, at: SnowflakeUtil.timestampFrom(message.id) }, MAX_KEPT);
  }

  /** Whether `message` is the first for the bot in a forum post that was seen to open. True only once. */
  takePost({ id, channel_id: post }: APIMessage): boolean {
    // A forum post's first message has the id of the post.
    return this.posts.delete(post) || id === post;
  }

  takeForwards({ id, chat, sender }: Incoming): Quote[] {
    return this.take(`${channelOf(chat)} ${sender.id}`, id);
  }

  /** Returns and forgets the forwards that came shortly before the message with this id. */
  private take(key: string, id: string): Quote[] {
    const { quotes = [], at = 0 } = this.forwards.get(key) ?? {};
    this.forwards.delete(key);
    return SnowflakeUtil.timestampFrom(id) - at <= FORWARD_LIFE_MS ? quotes : [];
  }
}
