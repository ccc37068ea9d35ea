import type { MessageEntity } from "grammy/types";
import { split } from "../markdown/split.ts";
import { PHONE_COLUMNS, type Span, type Styled, toStyled } from "../markdown/styled.ts";

const MAX_LENGTH = 4096;
/** Telegram silently drops the entities past this. */
const MAX_ENTITIES = 100;
/** Telegram refuses a message at about 9,500 bytes of entities, URLs included. */
const MAX_ENTITY_BYTES = 8000;

/** Messages with explicit entities, which need no escaping and so cannot fail to parse. */
export function renderTelegram(markdown: string): { text: string; entities: MessageEntity[] }[] {
  const whole = toStyled(markdown, { canLink: () => true, columns: PHONE_COLUMNS });
  return split(whole, MAX_LENGTH, fits).map((piece) => ({ text: piece.text, entities: entitiesOf(piece) }));
}

function fits(piece: Styled): boolean {
  const entities = entitiesOf(piece);
  return entities.length <= MAX_ENTITIES && JSON.stringify(entities).length <= MAX_ENTITY_BYTES;
}

function entitiesOf({ spans }: Styled): MessageEntity[] {
  const codes = spans.filter(({ style }) => style === "code");
  return spans
    .flatMap((span) => (span.style === "code" || span.style === "blockquote" ? span : around(span, codes)))
    .sort((a, b) => a.start - b.start || b.end - a.end)
    .map(entityOf);
}

/** Code cannot be bold, italic or struck out, so those styles stop before it and start again after it. */
function around(span: Span, codes: Span[]): Span[] {
  const inside = codes.filter(({ start, end }) => start >= span.start && end <= span.end);
  return [span.start, ...inside.map(({ end }) => end)]
    .map((start, index) => ({ ...span, start, end: inside[index]?.start ?? span.end }))
    .filter(({ start, end }) => start < end);
}

function entityOf({ style, start, end, detail }: Span): MessageEntity {
  const range = { offset: start, length: end - start };
  if (style === "link") return { type: "text_link", ...range, url: detail ?? "" };
  return style === "pre" && detail ? { type: style, ...range, language: detail } : { type: style, ...range };
}
