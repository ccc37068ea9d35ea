import type { MessageEntity } from "grammy/types";
import { around, endOf, MAX_ENTITIES, outermostFirst } from "./entities.ts";

const URL_OR_MENTION = /https?:\/\/\S+|(?<![\p{L}\p{N}_])(@\w{3,})/gu;

/** Returns entities with which `text` notifies nobody. Telegram detects any `@name` outside code and links. */
export function withoutPings(text: string, entities: readonly MessageEntity[]): MessageEntity[] {
  return withCodeAt(URL_OR_MENTION, text, entities);
}

/** Returns entities that show as code each match of `pattern` that has its first group. */
export function withCodeAt(pattern: RegExp, text: string, entities: readonly MessageEntity[]): MessageEntity[] {
  const kept = entities.filter((entity) => !(entity.type === "text_link" && /^tg:/i.test(entity.url)));
  const shields = kept.filter(({ type }) => type === "code" || type === "pre" || type === "text_link");
  const names = [...text.matchAll(pattern)]
    .filter((match) => match[1] && !shields.some((shield) => covers(shield, match.index)))
    .map((match): MessageEntity => {
      const ends = shields.map(({ offset }) => offset).filter((offset) => offset > match.index);
      const end = Math.min(match.index + match[0].length, ...ends);
      return { type: "code", offset: match.index, length: end - match.index };
    });
  const styled = [...kept.flatMap((entity) => around(entity, names)), ...names];
  // Telegram drops entities beyond its limit, and a name that lost its entity would notify. So drop styles first.
  const all = styled.length <= MAX_ENTITIES ? styled : [...shields, ...names];
  if (all.length > MAX_ENTITIES) return [{ type: "pre", offset: 0, length: text.length }];
  return all.sort(outermostFirst);
}

function covers(entity: MessageEntity, position: number): boolean {
  return entity.offset <= position && position < endOf(entity);
}
