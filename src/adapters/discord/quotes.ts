import type { APIEmbed, APIMessage } from "discord.js";
import { setRecent } from "../../util/recent.ts";
import { tail } from "../../util/text.ts";

const MAX_KEPT = 500;
const MAX_FORWARDS_LENGTH = 8000;
const FORWARD_LIFE_MS = 60_000;

type Quotable = Pick<APIMessage, "content" | "embeds" | "components" | "message_snapshots">;

/** All the text that a person can read in a message. Alerts from other bots often have an empty `content`. */
export function readableText({
  content,
  embeds = [],
  components = [],
  message_snapshots: forwarded = [],
}: Quotable): string {
  const parts = [
    content,
    ...embeds.flatMap(linesOf),
    ...components.flatMap(textsIn),
    ...forwarded.map(({ message }) => readableText(message)),
  ];
  return parts.filter(Boolean).join("\n");
}

function linesOf({ author, title, url, description, fields = [], footer }: APIEmbed): (string | undefined)[] {
  return [author?.name, title, url, description, ...fields.map(({ name, value }) => `${name}: ${value}`), footer?.text];
}

function textsIn(component: object): (string | undefined)[] {
  const { content, url, components = [] } = component as { content?: string; url?: string; components?: object[] };
  return [content, url, ...components.flatMap(textsIn)];
}

/** Keeps forwards and forum posts that did not address the bot, in case a later mention refers to them. */
export class Unaddressed {
  private readonly posts = new Map<string, string>();
  private readonly forwards = new Map<string, { text: string; at: number }>();

  note(message: APIMessage): void {
    if (message.id === message.channel_id) setRecent(this.posts, message.id, readableText(message), MAX_KEPT);
    if (!message.message_snapshots?.length) return;
    const text = tail(`${this.takeForwards(message) ?? ""}\n${readableText(message)}`.trim(), MAX_FORWARDS_LENGTH);
    setRecent(this.forwards, keyOf(message), { text, at: Date.parse(message.timestamp) }, MAX_KEPT);
  }

  /** Returns and forgets the first message of the forum post that `message` is in. */
  takePost({ channel_id: post }: APIMessage): string | undefined {
    const text = this.posts.get(post);
    this.posts.delete(post);
    return text;
  }

  takeForwards(message: APIMessage): string | undefined {
    const { text, at = 0 } = this.forwards.get(keyOf(message)) ?? {};
    this.forwards.delete(keyOf(message));
    return Date.parse(message.timestamp) - at <= FORWARD_LIFE_MS ? text : undefined;
  }
}

function keyOf({ channel_id, author }: APIMessage): string {
  return `${channel_id} ${author.id}`;
}
