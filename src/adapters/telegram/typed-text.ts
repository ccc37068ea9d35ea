import type { MessageEntity, UserFromGetMe } from "grammy/types";
import { endOf, outermostFirst } from "./entities.ts";

/** The markers that Telegram's clients strip from typed text. Restoring them repairs `__init__.py` or `a || b || c`. */
export const MARKERS: Partial<Record<string, string>> = {
  bold: "**",
  italic: "__",
  strikethrough: "~~",
  spoiler: "||",
};

/** Matches `/goal@my_bot:500k`. Also matches `/stop.`, since a phone's keyboard may add the full stop. */
const COMMAND = /^(\/\w+)(?:@(\w+))?(:[^\s@]*)?(?:@(\w+))?(?=\s|[.!]*$)/;

export interface TypedText {
  /** Markdown, without the bot's own name. */
  text: string;
  /** `bot` for a command or mention that is meant for this bot. */
  addressee?: "bot" | "another bot";
}

/** Rebuilds what the sender typed from a message's text and entities. */
export function typedText(text: string, entities: readonly MessageEntity[], me: UserFromGetMe): TypedText {
  const isMyName = (name: string): boolean => name.toLowerCase() === me.username.toLowerCase();
  const isMyMention = (entity: MessageEntity): boolean =>
    entity.type === "text_mention"
      ? entity.user.id === me.id
      : entity.type === "mention" && isMyName(text.slice(entity.offset + 1, endOf(entity)));
  // Pasted rich text can put a style around the command itself, and the style's marker would hide the command.
  const hidesCommand = (entity: MessageEntity): boolean =>
    entity.offset === 0 && entity.type in MARKERS && COMMAND.test(text);
  const unread = entities.filter((entity) => !hidesCommand(entity)).sort(outermostFirst);

  const rebuild = (from: number, to: number): string => {
    let result = "";
    let at = from;
    for (let next = unread[0]; next && next.offset < to; next = unread[0]) {
      unread.shift();
      const start = Math.max(at, next.offset);
      const end = Math.max(start, Math.min(to, endOf(next)));
      result += text.slice(at, start);
      const inner = rebuild(start, end);
      if (!isMyMention(next)) result += withMarkers(next, inner, text[start - 1], text[end]);
      at = isMyMention(next) && text[end] === " " ? Math.min(to, end + 1) : end;
    }
    return result + text.slice(at, to);
  };

  const markdown = rebuild(0, text.length).trim();
  const command = COMMAND.exec(markdown);
  if (!command) return { text: markdown, addressee: entities.some(isMyMention) ? "bot" : undefined };
  const [whole, name, botBeforeBudget, budget = "", botAfterBudget] = command;
  if (!isMyName(botBeforeBudget ?? botAfterBudget ?? me.username)) return { text: markdown, addressee: "another bot" };
  return { text: `${name}${budget}${markdown.slice(whole.length)}`, addressee: "bot" };
}

function withMarkers(entity: MessageEntity, inner: string, before = "\n", after = "\n"): string {
  switch (entity.type) {
    case "code":
      return `\`${inner}\``;
    case "pre": {
      const isInline = !entity.language && !inner.includes("\n") && before !== "\n";
      if (isInline) return `\`\`\`${inner}\`\`\``;
      const fence = (inner.match(/`{3,}/g) ?? []).reduce((a, run) => (run.length < a.length ? a : `${run}\``), "```");
      const block = `${fence}${entity.language ?? ""}\n${inner.replace(/\n$/, "")}\n${fence}`;
      return `${before === "\n" ? "" : "\n"}${block}${after === "\n" ? "" : "\n"}`;
    }
    case "text_link":
      return `[${inner}](${entity.url})`;
    case "blockquote":
    case "expandable_blockquote":
      return inner.replace(/^/gm, "> ");
    default: {
      const marker = MARKERS[entity.type] ?? "";
      return `${marker}${inner}${marker}`;
    }
  }
}
