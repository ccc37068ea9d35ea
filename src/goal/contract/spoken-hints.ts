import { NUMBER_WORD, numberOf } from "../amounts.ts";
import type { Limits } from "../terms.ts";
import { isLikelyLimit, readLimit } from "./fields.ts";
import type { SpokenLimit } from "./spoken-limits.ts";

/** Matches words for "at most", in English and in some widely used languages. */
const BOUND =
  /(?<!\p{L})(?:m[aá]x(?:im\p{L}+)?|at most|(?:no|not|don'?t) (?:\S+ )?(?:more|longer)|under|limit\p{L}*|cap|only|tops|budget|höchstens|mehr als|más de|mais de|plus de|massimo|не (?:больше|более)|максимум)(?!\p{L})|最多|不超过|以内/u;
const NUMBER = `(?<![\\w.,])(\\d[\\d.,]{0,12}|${NUMBER_WORD})`;
/** Each matches an amount, and captures its number and what `readLimit` needs of its unit. */
const AMOUNTS: [keyof Limits, RegExp][] = [
  ["turns", new RegExp(`${NUMBER} ?(?:turns|runden|turnos|tours|ходов|轮)`)],
  ["tokens", new RegExp(`${NUMBER} ?([km万])? ?(?:token|токен)`)],
  ["cost", new RegExp(`\\$ ?${NUMBER}`)],
  ["cost", new RegExp(`${NUMBER} ?(?:\\$|usd|d[oó]ll?ar|доллар|美元)`)],
  // Software is full of times, so in English a time must be nearly all that the clause says.
  ["timeMs", new RegExp(`^(?:\\S+ ){0,2}${NUMBER} ?(mins?|minutes?|h|hours?)\\b\\S?(?: \\S+){0,2}$`)],
  ["timeMs", new RegExp(`${NUMBER} ?(m)inut(?:en|os|i)\\b`)],
  ["timeMs", new RegExp(`${NUMBER} ?(h)(?:oras?|eures?)\\b`)],
];
const OTHER_MONEY = /[€£] ?\d|\d ?(?:[€£]|euro)/;

/**
 * Finds an amount beside a word for "at most", in a clause in lower case that fits no known form. That is too little to
 * set a limit, and enough to say that none is set.
 */
export function hintOfLimit(clause: string): SpokenLimit | undefined {
  if (!BOUND.test(clause) || /\b(?:per|each|at least)\b/.test(clause)) return undefined;
  for (const [field, pattern] of AMOUNTS) {
    const [, number = "", unit = ""] = pattern.exec(clause) ?? [];
    const amount = readLimit(field, `${numberOf(number) || number}${unit}`);
    if (amount !== undefined && isLikelyLimit(field, amount)) return { field, amount, isLikely: true };
  }
  return OTHER_MONEY.test(clause) ? { field: "cost", isLikely: false } : undefined;
}
