import type { ExternalReplyInfo, Message, MessageOrigin, TextQuote, UserFromGetMe } from "grammy/types";
import { quoteOf } from "../quoted.ts";
import { endOf } from "./entities.ts";
import { richText } from "./rich-message.ts";
import { typedText } from "./typed-text.ts";

/** What a bot cannot read. `live_photo` is left out, since its still comes as `photo`. */
const UNREADABLE = [
  "animation",
  "video",
  "video_note",
  "sticker",
  "story",
  "game",
  "paid_media",
  "giveaway",
  "invoice",
];

type Content = Pick<ExternalReplyInfo, "poll" | "checklist" | "venue" | "location" | "contact" | "dice">;

/** All that a person can read in a message, with the address of each link. */
export function readableText(message: Message, me: UserFromGetMe): string {
  const { rich_message: rich, text, caption, entities, caption_entities, reply_markup } = message;
  const words = (rich ? richText(rich, me) : typedText(text ?? caption ?? "", entities ?? caption_entities ?? [], me))
    .text;
  const preview = message.link_preview_options?.url;
  const buttons = reply_markup?.inline_keyboard.flat() ?? [];
  return quoteOf([
    contentOf(message),
    preview && !words.includes(preview) && preview,
    ...buttons.map((button) => "url" in button && `[${button.text}](${button.url})`),
    words,
  ]);
}

/** What `message` replies to: the part that the sender has selected, or else all of it. */
export function repliedText(message: Message, replied: Message | undefined, me: UserFromGetMe): string {
  const { quote, external_reply: external, reply_to_story: story } = message;
  if (external) {
    const text = quote?.text ?? contentOf(external) ?? "[Telegram shows bots none of its text.]";
    const heading = `[From ${authorOf(external.origin)}, in another chat]`;
    return quoteOf([heading, unreadableIn(external), text, external.link_preview_options?.url]);
  }
  if (!replied) return quoteOf([quote?.text, story && "[A story, which bots cannot read]"]);
  if (quote) return quoteOf([quote.text, ...linksIn(quote, replied)]);
  const item =
    replied.checklist?.tasks.find(({ id }) => id === message.reply_to_checklist_task_id) ??
    replied.poll?.options.find(({ persistent_id: id }) => id !== undefined && id === message.reply_to_poll_option_id);
  return quoteOf([unreadableIn(replied), item && `[The reply is to: ${item.text}]`, readableText(replied, me)]);
}

/** A poll, a checklist, a place, a contact or a throw of dice, in words. */
export function contentOf({ poll, checklist, venue, location, contact, dice }: Content): string | undefined {
  if (poll) {
    const options = poll.options.map(({ text, voter_count: votes }) => `- ${text} (votes: ${votes})`);
    return quoteOf([`Poll: ${poll.question}`, poll.description, ...options]);
  }
  if (checklist) {
    const tasks = checklist.tasks.map(({ text, completion_date: done }) => `- [${done ? "x" : " "}] ${text}`);
    return quoteOf([`Checklist: ${checklist.title}`, ...tasks]);
  }
  const place = venue?.location ?? location;
  if (place)
    return `Location: ${venue ? `${venue.title}, ${venue.address}, ` : ""}latitude ${place.latitude}, longitude ${place.longitude}`;
  if (contact)
    return `Contact: ${[contact.first_name, contact.last_name, contact.phone_number].filter(Boolean).join(" ")}`;
  return dice && `Dice: ${dice.emoji} ${dice.value}`;
}

export function authorOf(origin: MessageOrigin): string {
  if (origin.type === "hidden_user") return origin.sender_user_name;
  if (origin.type !== "user") return (origin.type === "chat" ? origin.sender_chat : origin.chat).title ?? "someone";
  return [origin.sender_user.first_name, origin.sender_user.last_name].filter(Boolean).join(" ") || "someone";
}

/** Telegram strips the links from a selected part, so they are taken from the message itself. */
function linksIn({ text, position }: TextQuote, { entities, caption_entities }: Message): string[] {
  return (entities ?? caption_entities ?? []).flatMap((entity) =>
    entity.type === "text_link" && entity.offset < position + text.length && endOf(entity) > position ? entity.url : [],
  );
}

function unreadableIn(message: object): string | undefined {
  const kind = UNREADABLE.find((each) => each in message);
  return kind && `[${kind.replace("_", " ")} left out]`;
}
