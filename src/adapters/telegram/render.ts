import type { MessageEntity } from "grammy/types";
import { split } from "../markdown/split.ts";
import { PHONE_COLUMNS, type Span, type Styled, toStyled } from "../markdown/styled.ts";
import { around, MAX_ENTITIES, outermostFirst } from "./entities.ts";

export const MAX_TEXT = 4096;
/** Telegram refuses a message at about 9,500 bytes of entities, URLs included. */
const MAX_ENTITY_BYTES = 8000;

export interface Chunk {
  text: string;
  entities: MessageEntity[];
}

/** Messages with explicit entities, which need no escaping and so cannot fail to parse. */
export function renderTelegram(markdown: string, limit: number = MAX_TEXT): Chunk[] {
  const whole = toStyled(markdown, { canLink: () => true, columns: PHONE_COLUMNS });
  return split(whole, limit, fits).map((piece) => ({ text: piece.text, entities: entitiesOf(piece) }));
}

function fits(piece: Styled): boolean {
  const entities = entitiesOf(piece);
  return entities.length <= MAX_ENTITIES && JSON.stringify(entities).length <= MAX_ENTITY_BYTES;
}

function entitiesOf({ spans }: Styled): MessageEntity[] {
  const entities = spans.map(entityOf);
  const codes = entities.filter(({ type }) => type === "code");
  return entities.flatMap((entity) => around(entity, codes)).sort(outermostFirst);
}

function entityOf({ style, start, end, detail }: Span): MessageEntity {
  const range = { offset: start, length: end - start };
  if (style === "link") return { type: "text_link", ...range, url: detail ?? "" };
  return style === "pre" && detail ? { type: style, ...range, language: detail } : { type: style, ...range };
}
