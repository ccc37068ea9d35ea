import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { type Limits, UNLIMITED } from "./terms.ts";

const MAX_TOKENS = 10_000_000_000;
const MAX_DURATION_MS = 365 * 86_400_000;
const MAX_COST = 100_000;
const MAX_TURNS = 1_000_000;

const TOKEN_SCALES: Record<string, number> = {
  k: 1e3,
  thousand: 1e3,
  m: 1e6,
  million: 1e6,
  b: 1e9,
  billion: 1e9,
  万: 1e4,
  萬: 1e4,
  亿: 1e8,
  億: 1e8,
};
const TIME_UNITS: readonly [RegExp, number][] = [
  [/^(d|days?|天)$/, 86_400_000],
  [/^(h|hrs?|hours?|小时|小時|時間)$/, 3_600_000],
  [/^(m|mins?|minutes?|分钟|分鐘|分)$/, 60_000],
  [/^(s|secs?|seconds?|秒)$/, 1000],
];
const DURATION_PART = /([\d.][\d.,]*) ?(\p{L}+)(?:,? (?:and )?)?/guy;
/** Matches `the time limit by 1h`. */
const NAMED_LIMIT = /^(?:the )?(budget|tokens?|turns?|time|cost)(?: limit| budget)?:? (?:(by|to) )?(.+)$/;

const NUMBER_WORDS: Record<string, number> = {
  ...Object.fromEntries(
    "one two three four five six seven eight nine ten eleven twelve".split(" ").map((word, index) => [word, index + 1]),
  ),
  fifteen: 15,
  twenty: 20,
  thirty: 30,
  forty: 40,
  fifty: 50,
};
/** Matches the numbers that people write out, such as `two`. */
export const NUMBER_WORD = `(?:${Object.keys(NUMBER_WORDS).join("|")})`;

/** Reads digits, or a word that `NUMBER_WORD` matches. */
export function numberOf(word: string): number {
  return NUMBER_WORDS[word] ?? Number(word);
}

export function parseTokens(text: string): number {
  const amount = tidy(text).replace(/ ?tokens?$/, "");
  if (amount === "-1" || amount === "unlimited") return UNLIMITED;
  const [, digits = "", scale] = /^([\d.,_ ]*\d) ?(k|thousand|m|million|b|billion|[万萬亿億])?$/.exec(amount) ?? [];
  const number = readNumber(digits);
  const tokens = scale ? Math.round(number * (TOKEN_SCALES[scale] ?? 1)) : number;
  if (Number.isInteger(tokens) && tokens >= 1 && tokens <= MAX_TOKENS) return tokens;
  throw unreadable(text, "a token budget from 1 to 10 billion", "500k, 1.5M or 500000, or -1 for unlimited");
}

/** In milliseconds. */
export function parseDuration(text: string): number {
  const amount = tidy(text);
  const parts = [...amount.matchAll(DURATION_PART)];
  let total = parts.map(([part]) => part).join("") === amount ? 0 : Number.NaN;
  for (const [, digits = "", unit = ""] of parts) {
    total += readNumber(digits) * (TIME_UNITS.find(([names]) => names.test(unit))?.[1] ?? Number.NaN);
  }
  if (total >= 1 && total <= MAX_DURATION_MS) return Math.round(total);
  throw unreadable(text, "a time above zero and up to a year", "it with a unit, such as 90s, 10m or 1h30m");
}

/** In dollars. */
export function parseCost(text: string): number {
  const cost = readNumber(tidy(text).replace(/^(?:us\$|\$|usd) ?| ?(?:\$|usd|dollars?)$/g, ""));
  if (cost > 0 && cost <= MAX_COST) return cost;
  throw unreadable(text, "a cost in US dollars, above zero and up to $100,000", "$2 or 2.50");
}

export function parseTurns(text: string): number {
  const turns = readNumber(tidy(text).replace(/ ?(?:turns?|rounds?)$/, ""));
  if (Number.isInteger(turns) && turns >= 1 && turns <= MAX_TURNS) return turns;
  throw unreadable(text, "a number of turns", "a whole number from 1, such as 30");
}

/** Parses the argument of `/goal extend`. Unless the argument names a limit, its unit says which limit is meant. */
export function parseExtension(text: string, hasTimeLimit = false): Limits {
  const [, name, preposition, rest] = NAMED_LIMIT.exec(tidy(text)) ?? [];
  const amount = (rest ?? tidy(text)).replace(/^\+ ?/, "").replace(" more ", " ");
  if (preposition === "to") {
    const field = name?.startsWith("token") ? "budget" : name?.replace(/^turn$/, "turns");
    throw new Refusal(
      `extend adds to a limit. To set it, send /goal edit ${field}: ${amount}\nFor a goal with that text, send /goal objective: extend ${text}`,
    );
  }
  if (name === "time") return { timeMs: parseDuration(amount) };
  if (name === "cost") return { cost: parseCost(amount) };
  if (name?.startsWith("turn")) return { turns: parseTurns(amount) };
  if (name?.startsWith("token")) return { tokens: parseTokens(amount) };
  const number = readNumber(amount.replace(/ ?m$/, ""));
  if (amount.endsWith("m") && number >= (hasTimeLimit ? 0 : 10)) {
    throw new Refusal(`${number}m could be minutes or million tokens. Write ${number}min or ${number}m tokens.`);
  }
  if (/^\d+$/.test(amount) && number > 0 && number < 1000) {
    throw new Refusal(`${number} could be turns or tokens. Write ${number} turns or ${number}k tokens.`);
  }
  if (/(turn|round)s?$/.test(amount)) return { turns: parseTurns(amount) };
  if (/\$|usd|dollar/.test(amount)) return { cost: parseCost(amount) };
  if (/^(unlimited|[-\d.,_ ]+(k|thousand|m|million|b|billion)?)$|tokens?$/.test(amount)) {
    return { tokens: parseTokens(amount) };
  }
  if (/\d ?[dhms]/.test(amount)) return { timeMs: parseDuration(amount) };
  throw unreadable(text, "an amount", "200k, 10 turns, 1h or $2");
}

/** True for a misspelt amount too, so that it is refused. False for "3 endpoints with paging": too many words. */
export function looksLikeExtension(text: string): boolean {
  const amount = NAMED_LIMIT.exec(tidy(text))?.[3] ?? text;
  return looksLikeAmount(amount) && amount.split(/\s+/).filter((word) => !/\d|^and$/.test(word)).length <= 2;
}

/** Whether `text` starts like an amount, readable or not. */
export function looksLikeAmount(text: string): boolean {
  return /^(?:[-+]? ?(?:us\$|usd|\p{Sc})? ?\.?\d|unlimited(?: tokens?)?$)/u.test(tidy(text));
}

export function formatTokens(tokens: number): string {
  if (tokens === UNLIMITED) return "unlimited";
  if (tokens < 1000) return String(Math.round(tokens));
  const thousands = Math.round(tokens / 100) / 10;
  return thousands < 1000 ? `${thousands}k` : `${Math.round(tokens / 10_000) / 100}M`;
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const parts =
    minutes < 60 ? [`${minutes}m`, `${seconds % 60}s`] : [`${Math.floor(minutes / 60)}h`, `${minutes % 60}m`];
  return parts.filter((part) => !part.startsWith("0")).join(" ") || "0s";
}

export function formatCost(dollars: number): string {
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.01 ? 4 : 2)}`;
}

/** Drops what keyboards and Markdown add to an amount: odd spaces and dashes, emphasis, quotes, a full stop. */
function tidy(text: string): string {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}|(?<!\d)[*`"'“”‘’_]|[*`"'“”‘’_](?!\d)/gu, "")
    .replace(/[\p{Pd}−]/gu, "-")
    .replace(/\s+/g, " ")
    .trim()
    .replace(/[.,;。]$/, "");
}

/** Returns NaN unless `digits` is a plain or grouped number. Refuses a number that depends on locale, such as 1.500. */
function readNumber(digits: string): number {
  if (/^[1-9]\d{0,2}(\.\d{3})+$|^\d{1,9},\d\d?$/.test(digits)) {
    throw new Refusal(`${oneLine(digits, 40)} is ambiguous. Write decimals like 1.5 and thousands like 1500.`);
  }
  const isNumber = /^(\d+|[1-9]\d{0,2}([,_ ]\d{3})+)?(\.\d+)?$/.test(digits) && digits !== "";
  return isNumber ? Number(digits.replace(/[,_ ]/g, "")) : Number.NaN;
}

function unreadable(text: string, expected: string, examples: string): Refusal {
  return new Refusal(`Cannot read "${oneLine(text, 40)}" as ${expected}. Write ${examples}.`);
}
