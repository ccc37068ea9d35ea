import type { Goal } from "../../goal/goal.ts";
import { PROSE_FIELDS } from "../../goal/terms.ts";
import type { Mask } from "../../util/secrets.ts";

export const WITHHELD = "[withheld]";
/** So many of the user's words in a row are a quotation. Fewer can be chance, as in the title "Fix the total". */
const QUOTED_WORDS = 8;
const COMPARED_DIGITS = 7;

/** Matches `maria@shop.io`, and neither `react@18.2.0` nor `logo@2x.png`. */
const EMAIL = /(?<![\p{L}\p{N}._%+-])[\p{L}\p{N}._%+-]{1,64}@(?!\dx\.)(?:[\p{L}\p{N}-]{1,63}\.){1,8}\p{L}{2,24}/gu;
/** Matches addresses that are no person's, such as `git@github.com` and `ada@example.com`. */
const NOBODYS = /^(git|no-?reply)@|[@.](example(\.\w+)?|test|invalid|noreply\.github\.com)$/i;
/** Matches `+49 30 901820`, `(555) 010-4477` and `555.010.4477`. */
const PHONE = /(?<![\w.+-])(?:\d{3}\.\d{3}\.\d{4}|\+?\(?\d(?:[ ()/-]{0,2}\d){6,14})(?!\w|\.\d)/g;
/** Matches the start of `2026-12-31 15` or `31/12/2026`, and an amount such as `1000000`. */
const NO_PHONE = /^(\d{1,9}$|\d{4}[/-]\d\d?[/-]\d\d?|\d\d?[/-]\d\d?[/-]\d{4})\b/;
/** A word ends at a space, so a path or an option is one. In a script without spaces, each character is half a word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const WORD = new RegExp(`${UNSPACED.source}|(?:(?!${UNSPACED.source})\\S)+`, "gu");
/** Matches `Maria` and `Maria Gonzalez`, and neither `GitHub` nor `API`. */
const CAPITALISED = /(?<![\p{L}\p{N}_./@-])\p{Lu}\p{Ll}+(?:[ -]\p{Lu}\p{Ll}+){0,3}(?![\p{L}\p{N}_@])/gu;
/** Matches the end of a text that announces a person, such as `our customer ` or `Mrs. `. */
const BEFORE_NAME = /\b([Cc]ustomer|[Pp]atient|[Cc]olleague|(Mrs?|Ms|Dr)\.?) $/;
const BEFORE_FULL_NAME = /\b(customer|client|patient|colleague|user|named|called|reported by)[,:]? \(?$/i;
/** Matches what follows the name in `Maria (maria@shop.io)` or `Maria, +49 30 901820`. */
const BEFORE_CONTACT = new RegExp(`^,? ?[(<]?(${EMAIL.source}|\\+\\d)`, "u");
const SENTENCE_START = /(^|[.!?:\n])[\s"'(*-]*$/;

type Span = [start: number, end: number];

/** What a user has written for a goal. Its commands and its quotes from the host are meant to be seen there. */
export interface UsersWords {
  said: string[];
  open: string[];
}

export function usersWordsOf({ contract, subgoals, steering = [], quotes = [] }: Goal): UsersWords {
  const commands = [contract.setup ?? [], contract.gates].flat().map(({ command }) => command);
  return {
    said: [contract.objective, ...PROSE_FIELDS.flatMap(([field]) => contract[field] ?? []), ...subgoals, ...steering],
    open: [...commands, ...quotes.map(({ text }) => text)],
  };
}

/**
 * Withholds e-mail addresses, phone numbers, quotations of the user, and the names that the user has given as a person's.
 * With `known`, it withholds every capitalised word of the user's that `known` lacks. That is too much for a reader, but
 * right for what a writer is given: who has not seen a name cannot repeat it.
 */
export function personalMask({ said, open }: UsersWords, known?: string): Mask {
  const all = said.join("\n");
  const runs = new Set(said.flatMap((text) => runsIn(text).map(({ key }) => key)));
  for (const { key } of open.flatMap(runsIn)) runs.delete(key);
  const addresses = new Set(all.toLowerCase().match(EMAIL));
  const numbers = (all.match(PHONE) ?? []).filter((each) => !NO_PHONE.test(each)).map(lastDigitsOf);
  const names = new Set(namesIn(all, [...addresses], known));
  const isPhone = (found: string): boolean => found.startsWith("+") || numbers.includes(lastDigitsOf(found));
  return (text) =>
    without(text, [
      ...runsIn(text).flatMap(({ key, span }) => (runs.has(key) ? [span] : [])),
      ...spansOf(text, EMAIL, (found) => addresses.has(found.toLowerCase()) || !NOBODYS.test(found)),
      ...spansOf(text, PHONE, isPhone),
      ...[CAPITALISED, /\p{Lu}\p{L}+/gu].flatMap((pattern) => spansOf(text, pattern, (found) => names.has(found))),
    ]);
}

/** The end of a number is the same with and without its country's code. */
function lastDigitsOf(number: string): string {
  return number.replace(/\D/g, "").slice(-COMPARED_DIGITS);
}

/** Each name, and each of its parts. A name is a person's if a word such as "customer" or an address says so. */
function namesIn(text: string, addresses: readonly string[], known: string | undefined): string[] {
  const inAddresses = new Set(addresses.flatMap((address) => address.split("@")[0]?.match(/\p{L}{3,}/gu) ?? []));
  const knownWords = new Set(known?.toLowerCase().match(/\p{L}+/gu));
  return [...text.matchAll(CAPITALISED)].flatMap(({ 0: found, index }) => {
    const [before, after] = [text.slice(Math.max(0, index - 20), index), text.slice(index + found.length)];
    const words = found.split(/[ -]/);
    const [first = ""] = words;
    const isAnnounced = BEFORE_NAME.test(before) || (words.length > 1 && BEFORE_FULL_NAME.test(before));
    // The first word of a sentence has its capital anyway.
    const opens = BEFORE_NAME.test(`${first} `) || (SENTENCE_START.test(before) && !isAnnounced);
    const parts = words.slice(opens ? 1 : 0);
    const spelt = words.filter((word) => inAddresses.has(word.toLowerCase()));
    const isPerson = isAnnounced || BEFORE_NAME.test(`${first} `) || BEFORE_CONTACT.test(after) || spelt.length > 0;
    const isUnknown = (word: string): boolean => known !== undefined && !knownWords.has(word.toLowerCase());
    const names = isPerson ? [...parts, ...spelt] : parts.filter(isUnknown);
    return names.length > 0 ? [found, ...names] : [];
  });
}

/** Every stretch of `QUOTED_WORDS` words, with a key that case, punctuation and markup do not change. */
function runsIn(text: string): { key: string; span: Span }[] {
  const words = [...text.matchAll(WORD)]
    .map(({ 0: word, index }) => ({
      bare: word.toLowerCase().replace(/[^\p{L}\p{M}\p{N}]/gu, ""),
      weight: UNSPACED.test(word) ? 0.5 : 1,
      span: [index, index + word.length] as Span,
    }))
    .filter(({ bare }) => bare);
  return words.flatMap((first, at) => {
    let [key, weight] = ["", 0];
    for (const word of words.slice(at, at + 2 * QUOTED_WORDS)) {
      key += `${word.bare} `;
      weight += word.weight;
      if (weight >= QUOTED_WORDS) return [{ key, span: [first.span[0], word.span[1]] as Span }];
    }
    return [];
  });
}

function spansOf(text: string, pattern: RegExp, isWithheld: (found: string) => boolean): Span[] {
  return [...text.matchAll(pattern)]
    .filter(([found]) => isWithheld(found))
    .map(({ 0: found, index }) => [index, index + found.length]);
}

/** Spans that overlap, or that only a space divides, become one. */
function without(text: string, spans: Span[]): string {
  let [shown, passed] = ["", 0];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (!shown || (start > passed && text.slice(passed, start) !== " ")) shown += text.slice(passed, start) + WITHHELD;
    passed = Math.max(passed, end);
  }
  return shown + text.slice(passed);
}
