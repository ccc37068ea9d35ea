import type { MessageEntity } from "grammy/types";

/** Telegram silently drops the entities past this limit. */
export const MAX_ENTITIES = 100;

export function endOf(entity: MessageEntity): number {
  return entity.offset + entity.length;
}

export function outermostFirst(a: MessageEntity, b: MessageEntity): number {
  return a.offset - b.offset || b.length - a.length;
}

/** Splits `entity` around each of `codes`, because code cannot be bold, italic or struck out. */
export function around(entity: MessageEntity, codes: MessageEntity[]): MessageEntity[] {
  if (entity.type === "code" || entity.type === "blockquote") return [entity];
  const inside = codes.filter((code) => code.offset < endOf(entity) && endOf(code) > entity.offset);
  return [entity.offset, ...inside.map(endOf)]
    .map((offset, index) => ({ ...entity, offset, length: (inside[index]?.offset ?? endOf(entity)) - offset }))
    .filter(({ length }) => length > 0);
}
