import { literal } from "./markdown.ts";

export type Mask = (text: string) => string;

export const MASKED = "[secret]";
/** Shorter values are placeholders such as `none` or `ollama`, and masking them would garble ordinary text. */
export const SHORTEST_SECRET = 8;
/** A secret is found by this many of its first or last characters, so a cut can leave at most five in sight. */
export const ANCHOR_LENGTH = 6;
/** A hash takes five bits of each character, and so forgets all but the last `ANCHOR_LENGTH` characters. */
const HASH_BITS = 2 ** (5 * ANCHOR_LENGTH) - 1;
/** Matches what follows a text that was cut short, such as `…` or `\n[… 9 bytes left out]`. */
const CUT_AFTER = /^(\s?\[?…|\.{3}| \[line cut)/;
/** Matches what precedes a text whose start was cut off. */
const CUT_BEFORE = /(…|\.{3}|\]\n)$/;

/** Matches the keys whose values a program reads, such as `kind`. A password may be the same word as such a value. */
const TAG = /^(type|kind|status|ending|id|goalId|chat|data)$/;

type Span = [start: number, end: number];

/** The ways in which a secret is written in addresses, JSON and Markdown. */
export function spellingsOf(secret: string): string[] {
  const inAddress = encodeURIComponent(Buffer.from(secret).toString());
  return [...new Set([secret, inAddress, JSON.stringify(secret).slice(1, -1), literal(secret)])];
}

/** Masks these values, and the start or end of a value that was cut in two. Reads a text once, however many values. */
export function createMask(secrets: readonly string[], shortest: number = SHORTEST_SECRET): Mask {
  const anchors = new Map<number, { secret: string; offset: number }[]>();
  for (const secret of new Set(secrets.filter(({ length }) => length >= shortest).flatMap(spellingsOf))) {
    for (const offset of new Set([0, secret.length - ANCHOR_LENGTH])) {
      let hash = 0;
      for (let at = offset; at < offset + ANCHOR_LENGTH; at++) hash = roll(hash, secret.charCodeAt(at));
      if (!anchors.has(hash)) anchors.set(hash, []);
      anchors.get(hash)?.push({ secret, offset });
    }
  }
  if (anchors.size === 0) return String;
  return (text) => {
    const spans: Span[] = [];
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at));
      const candidates = anchors.get(hash);
      if (!candidates) continue;
      for (const { secret, offset } of candidates) {
        const span = spanAround(text, at + 1 - ANCHOR_LENGTH, secret, offset);
        if (span) spans.push(span);
      }
    }
    return spans.length > 0 ? without(text, spans) : text;
  };
}

/** A copy of plain data in which all text is masked, or only the strings under the key `only`. */
export function maskStrings<Value>(value: Value, mask: Mask, only?: string): Value {
  const visit = (each: unknown, key: string): unknown => {
    if (typeof each === "string") return (only ? key === only : !TAG.test(key)) ? mask(each) : each;
    if (Array.isArray(each)) return each.map((item) => visit(item, key));
    if (!isPlainObject(each)) return each;
    return Object.fromEntries(Object.entries(each).map(([name, item]) => [name, visit(item, name)]));
  };
  return visit(value, "") as Value;
}

export function isPlainObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** True for a text such as `k3J9x0Qa`, which has a run of letters and digits that words and numbers do not have. */
export function looksRandom(text: string, shortestRun: number): boolean {
  return text.split(/[^a-z\d]/i).some((run) => run.length >= shortestRun && /\d[a-z]|[a-z]\d+[a-z]/i.test(run));
}

function roll(hash: number, code: number): number {
  return ((hash << 5) | (code & 31)) & HASH_BITS;
}

/** The part of `text` to mask, if `text` at `at` goes on as `secret` does at `offset`. */
function spanAround(text: string, at: number, secret: string, offset: number): Span | undefined {
  let [before, after] = [0, 0];
  while (offset + after < secret.length && text[at + after] === secret[offset + after]) after++;
  if (after < ANCHOR_LENGTH) return undefined;
  while (before < offset && text[at - before - 1] === secret[offset - before - 1]) before++;
  const [start, end] = [at - before, at + after];
  if (end - start === secret.length) return [start, end];
  const isCut =
    offset === 0
      ? CUT_AFTER.test(text.slice(end, end + 10))
      : CUT_BEFORE.test(text.slice(Math.max(0, start - 3), start));
  // `head` and `cut` leave no mark, but a secret may also begin with an ordinary word.
  return isCut || looksRandom(text.slice(start, end), SHORTEST_SECRET) ? [start, end] : undefined;
}

function without(text: string, spans: Span[]): string {
  let [masked, passed] = ["", 0];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= passed) masked += text.slice(passed, start) + MASKED;
    passed = Math.max(passed, end);
  }
  return masked + text.slice(passed);
}
