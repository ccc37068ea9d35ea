import type { Styled } from "./styled.ts";

const BREAKS = ["\n\n", "\n", " "];

/** Cuts `whole` into pieces that pass `fits` and are at most `maxLength` long. Drops only the white space at a cut. */
export function split(whole: Styled, maxLength: number, fits: (piece: Styled) => boolean): Styled[] {
  const { text } = whole;
  const last = text.trimEnd().length;
  const pieces: Styled[] = [];
  for (let start = nextStart(whole, 0); start < last; ) {
    const window = slice(whole, start, Math.min(last, start + maxLength));
    const pieceOf = (length: number): Styled => slice(window, 0, window.text.slice(0, length).trimEnd().length);
    let length = longest(window.text.length, (candidate) => fits(pieceOf(candidate)));
    if (start + length < last) length = breakBefore(text.slice(start, start + length + 2), length);
    // A shorter piece can need more markup than a longer one, as when the cut ends a URL early.
    while (length > 2 && !fits(pieceOf(length))) length = breakBefore(window.text, length - 1);
    const piece = pieceOf(length);
    if (piece.text !== "") pieces.push(piece);
    start = nextStart(whole, start + length);
  }
  return pieces;
}

function slice({ text, spans }: Styled, start: number, end: number): Styled {
  return {
    text: text.slice(start, end),
    spans: spans
      .filter((span) => Math.max(span.start, start) < Math.min(span.end, end))
      .map((span) => ({ ...span, start: Math.max(span.start, start) - start, end: Math.min(span.end, end) - start })),
  };
}

/** Skips white space, which platforms trim from a message, but keeps the indent of a line of code. */
function nextStart({ text, spans }: Styled, from: number): number {
  const rest = text.slice(from);
  const blank = rest.slice(0, rest.length - rest.trimStart().length);
  const first = from + blank.length;
  const isCode = spans.some(({ style, start, end }) => style === "pre" && start <= first && first < end);
  return isCode && first < text.length ? from + blank.lastIndexOf("\n") + 1 : first;
}

function longest(most: number, fits: (length: number) => boolean): number {
  if (fits(most)) return most;
  let [low, high] = [1, most];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (fits(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** The best place to cut at or before `limit`. A break in the first half would make too many short messages. */
function breakBefore(text: string, limit: number): number {
  const natural = BREAKS.map((mark) => text.lastIndexOf(mark, limit)).find((index) => index > limit / 2);
  if (natural !== undefined) return natural;
  const graphemeStart = new Intl.Segmenter().segment(text).containing(limit)?.index;
  // One grapheme can be longer than a message. Then only surrogate pairs stay whole.
  return graphemeStart || (limit > 1 && /[\udc00-\udfff]/.test(text.charAt(limit)) ? limit - 1 : limit);
}
