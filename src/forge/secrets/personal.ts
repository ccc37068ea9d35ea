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
/** Matches the start of `2026-12-31 15` or `31/12/2026`, an amount such as `1000000`, and a time such as `1700000000`. */
const NO_PHONE = /^(\d{1,9}$|1\d{9}(\d{3})?$|\d{4}[/-]\d\d?[/-]\d\d?|\d\d?[/-]\d\d?[/-]\d{4})\b/;
/** Matches an order's number such as `88213`, and no year. */
const LONG_NUMBER = /\d{5,}/g;
/** Matches `export` and `Orders` in `exportOrders`. */
const WORD_IN_CODE = /\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})/gu;
/** A word ends at a space, so a path or an option is one. In a script without spaces, each character is half a word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const WORD = new RegExp(`${UNSPACED.source}|(?:(?!${UNSPACED.source})\\S)+`, "gu");
/** Matches `Maria` and `Maria Gonzalez`, and neither `GitHub` nor `API`. */
const CAPITALISED = /(?<![\p{L}\p{N}_./@-])\p{Lu}\p{Ll}+(?:[ -]\p{Lu}\p{Ll}+){0,3}(?![\p{L}\p{N}_@])/gu;
/** Matches the end of a text that announces a person, such as `our customer ` or `Mrs. `. */
const BEFORE_NAME = /\b([Cc]ustomer|[Pp]atient|[Cc]olleague|(Mrs?|Ms|Dr)\.?) $/;
const TITLE = /^(Mrs?|Ms|Dr)$/;
const BEFORE_FULL_NAME = /\b(customer|client|patient|colleague|user|reported by)[,:]? \(?$/i;
/** Matches what follows the name in `Maria (maria@shop.io)` or `Maria, +49 30 901820`. */
const BEFORE_CONTACT = new RegExp(`^,? ?[(<]?(${EMAIL.source}|\\+\\d)`, "u");
/** Matches the end of a sentence, or a command such as `/goal next `, whose text begins a sentence. */
const SENTENCE_START = /(^|[.!?:\n]|(^|\n)\/\S+( (next|draft|edit))?)[\s"'(*-]*$/;

type Span = [start: number, end: number];

/** What a user has written, and what the host sees in any case. */
export interface UsersWords {
  said: string[];
  open: string[];
}

/**
 * `forHost` withholds e-mail addresses, phone numbers, quotations of the user, and the names that the user has given as a
 * person's. `strict` also withholds the user's other capitalised words and long numbers, and a person's name in any case.
 * Neither withholds what `open` has.
 */
export function personalMasks({ said, open }: UsersWords): { forHost: Mask; strict: Mask } {
  const [all, seen] = [said.join("\n"), open.join("\n")];
  const runs = new Set(said.flatMap((text) => runsIn(text).map(({ key }) => key)));
  for (const { key } of open.flatMap(runsIn)) runs.delete(key);
  const addressesIn = (text: string): Set<string> => new Set(text.toLowerCase().match(EMAIL));
  const [addresses, openAddresses] = [addressesIn(all), addressesIn(seen)];
  const isPersonsAddress = (found: string): boolean =>
    !openAddresses.has(found.toLowerCase()) && (addresses.has(found.toLowerCase()) || !NOBODYS.test(found));
  const phones = (all.match(PHONE) ?? []).filter((each) => !NO_PHONE.test(each)).map(lastDigitsOf);
  const isPhone = (found: string): boolean =>
    !seen.includes(found) && (found.startsWith("+") || phones.includes(lastDigitsOf(found)));
  const { people, others } = namesIn(all, [...addresses], seen);
  const peopleInAnyCase = new Set([...people].map((name) => name.toLowerCase()));
  const numbers = new Set(all.match(LONG_NUMBER)?.filter((each) => !seen.includes(each)));

  const spansOfNames = (text: string, names: Set<string>): Span[] =>
    [CAPITALISED, /\p{Lu}\p{L}+/gu].flatMap((pattern) => spansOf(text, pattern, (found) => names.has(found)));
  const personal = (text: string): Span[] => [
    ...runsIn(text).flatMap(({ key, span }) => (runs.has(key) ? [span] : [])),
    ...spansOf(text, EMAIL, isPersonsAddress),
    ...spansOf(text, PHONE, isPhone),
    ...spansOfNames(text, people),
  ];
  const suspect = (text: string): Span[] => [
    ...spansOfNames(text, others),
    ...spansOf(text, /\p{L}+/gu, (found) => peopleInAnyCase.has(found.toLowerCase())),
    ...spansOf(text, LONG_NUMBER, (found) => numbers.has(found)),
  ];
  return {
    forHost: (text) => without(text, personal(text)),
    strict: (text) => without(text, [...personal(text), ...suspect(text)]),
  };
}

/** The end of a number is the same with and without its country's code. */
function lastDigitsOf(number: string): string {
  return number.replace(/\D/g, "").slice(-COMPARED_DIGITS);
}

/** Each name that `seen` lacks, and its parts. A name is a person's if a word such as "customer" or an address says so. */
function namesIn(text: string, addresses: readonly string[], seen: string): Record<"people" | "others", Set<string>> {
  const inAddresses = new Set(addresses.flatMap((address) => address.split("@")[0]?.match(/\p{L}{3,}/gu) ?? []));
  const seenWords = new Set(seen.match(WORD_IN_CODE)?.map((word) => word.toLowerCase()));
  const [people, others] = [new Set<string>(), new Set<string>()];
  for (const { 0: found, index } of text.matchAll(CAPITALISED)) {
    const [before, after] = [text.slice(Math.max(0, index - 20), index), text.slice(index + found.length)];
    const words = found.split(/[ -]/);
    const startsSentence = SENTENCE_START.test(before);
    const isAnnounced = BEFORE_NAME.test(before) || (words.length > 1 && BEFORE_FULL_NAME.test(before));
    // Within a sentence, "Customer Portal" is a product.
    const hasTitle = TITLE.test(words[0] ?? "") || (startsSentence && BEFORE_NAME.test(`${words[0]} `));
    // The first word of a sentence has its capital anyway.
    const parts = words.slice(hasTitle || (startsSentence && !isAnnounced) ? 1 : 0);
    const spelt = words.filter((word) => inAddresses.has(word.toLowerCase()));
    const isPerson = isAnnounced || hasTitle || BEFORE_CONTACT.test(after) || spelt.length > 0;
    const unseen = [...parts, ...spelt].filter((word) => !seenWords.has(word.toLowerCase()));
    if (unseen.length > 0) for (const name of [found, ...unseen]) (isPerson ? people : others).add(name);
  }
  return { people, others };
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
