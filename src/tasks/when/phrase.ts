import { NUMBER_WORD, numberOf, parseDuration } from "../../goal/amounts.ts";
import { CLOCK, PLAIN_CLOCK } from "./clock.ts";
import { AND, DAY, DAYS, END, EVERY_DAY, ORDINALS, readDays } from "./days.ts";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** What the words of a time say, before it is known whether they fit together. Times of day are as written. */
export interface Phrase {
  period?: "day" | "week" | "month";
  /** The two of `twice a day`. */
  timesInPeriod?: number;
  intervalMs?: number;
  days?: number[];
  exceptDays?: number[];
  /** Cron's field for the day of the month. */
  dates?: string;
  /** Cron's weekday field, such as `1#2` for a month's second Monday. */
  nthDay?: string;
  clocks?: string[];
  partOfDay?: string;
  window?: [from: string, to: string];
  minutePast?: number;
}

interface Part {
  pattern: string;
  /** Returns nothing if the words are no part of the time at this point. */
  read: (groups: string[], before: Phrase) => Phrase | undefined;
}

const EVERY = "(?:every|each) ?";
const PART_OF_DAY = "morning|afternoon|evening|night";
const UNIT = "(?:s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ou)?r?s?|d(?:ays?)?|w(?:(?:ee)?ks?)?)(?![a-z])";
const AMOUNT = `(?:\\d[\\d.]{0,8} ?|(?:${NUMBER_WORD}|other) )${UNIT}`;
const DATE = "(?:the )?(?:\\d\\d?(?:st|nd|rd|th)|first|last)(?: day)?";
const OF_MONTH = " (?:of|in) (?:the|every|each) month";
/** Matches the further times of a list. A bare hour ends one only after "and", so `at 9, 3 tests fail` has none. */
const MORE_CLOCKS = `(?:(?:${AND}(?:at )?${CLOCK}){0,8}(?:${AND}(?:at )?${PLAIN_CLOCK}|,? (?:and|&) (?:at )?${CLOCK}))?`;

/** Whether the words so far make a schedule, so that the next ones may well begin the objective. */
function isComplete({ period, intervalMs, days, dates, nthDay, clocks }: Phrase): boolean {
  return Boolean(intervalMs || (clocks && (days || dates || nthDay || period === "day")));
}

/** The first that matches is taken. */
const PARTS: Part[] = [
  {
    pattern: `(?:except(?: for)?|excluding|(?:but )?not|but|skip(?:ping)?|apart from|other than|without|no)(?: on| at)?(?: the)? (${DAYS})`,
    read: ([days = ""]) => ({ exceptDays: readDays(days) }),
  },
  {
    pattern: `(?:on |${EVERY})?(?:the )?(${ORDINALS.join("|")}|[1-4](?:st|nd|rd|th)|last) (${DAY})(${OF_MONTH})?`,
    read([nth = "", day = "", ofMonth], { period }) {
      const days = readDays(day);
      if (days.length > 1 || !(ofMonth || period === "month")) return undefined;
      return { nthDay: `${days[0]}#${nth === "last" ? "L" : ORDINALS.indexOf(nth) + 1 || nth[0]}` };
    },
  },
  {
    pattern: `(?:on |${EVERY})?(${DATE}(?:${AND}${DATE}){0,6})(${OF_MONTH})?`,
    read([dates = "", ofMonth], before) {
      if (isComplete(before) || !(ofMonth || before.period === "month")) return undefined;
      return { dates: dates.replace("first", "1").replace("last", "L").match(/\d+|L/g)?.join(",") };
    },
  },
  {
    pattern: `((?:only )?(?:on|at|from|during)(?: the)? |only |${EVERY})?(${DAYS})(?: (${PART_OF_DAY})s?)?( only)?(?! (?:off|excluded|excepted)\\b)`,
    read([lead, written = "", partOfDay, only], before) {
      const days = readDays(written);
      // In "daily 09:00 Friday deploys need a checklist", one day's name narrows nothing.
      const isOneName = days.length === 1 || /^\w+[^s]$/.test(written);
      if (isComplete(before) && isOneName && !only && !(lead && before.intervalMs)) return undefined;
      return { days, partOfDay: partOfDay ?? (written.includes("night") ? "night" : undefined) };
    },
  },
  {
    pattern: `${EVERY}(?:single )?(?:day|(${PART_OF_DAY}))|(night)ly|daily`,
    read: ([part, night], before) => (isComplete(before) ? undefined : { period: "day", partOfDay: part ?? night }),
  },
  {
    pattern: `(?:(once|twice) (?:an? |per |every )?|${EVERY})(day|dai(?=ly)|week|month)(?:ly)?|(week|month)ly`,
    read([times, unit, adverb], before) {
      const period = (unit ?? adverb)?.replace("dai", "day") as Phrase["period"];
      return isComplete(before) ? undefined : { period, timesInPeriod: times ? (times === "once" ? 1 : 2) : undefined };
    },
  },
  {
    pattern: `hourly|(?:${EVERY}|once (?:an|per) )(?:(half)[ -](?:an )?)?hour|${EVERY}(minute|${AMOUNT}(?:(?: and)? ?(?![\\d.]+ ?[dw])${AMOUNT}){0,2})`,
    read: ([half, amount = half ? "30m" : "1h"], before) =>
      isComplete(before) ? undefined : { intervalMs: readInterval(amount) },
  },
  {
    pattern: "on the hour|at (?::|xx:|minute )([0-5]?\\d)|at ([0-5]?\\d)(?: minutes)? past(?: the hour)?",
    read: ([minute, past], { intervalMs }) => (intervalMs ? { minutePast: Number(minute ?? past ?? 0) } : undefined),
  },
  {
    pattern: `(?:from |between |(?=${PLAIN_CLOCK}|\\d\\d?-))(${CLOCK})(?: ?- ?| (?:to|and|until|till) )(${CLOCK})`,
    read: ([from = "", to = ""], { intervalMs }) => (intervalMs ? { window: [from, to] } : undefined),
  },
  {
    pattern: `((?:(?:at |@ ?)${CLOCK}|${PLAIN_CLOCK})${MORE_CLOCKS})(?![:.]\\d)(?: (?:sharp|on the dot|uhr|hrs|hours))?`,
    read: ([clocks = ""]) => ({ clocks: clocks.match(new RegExp(`\\b${CLOCK}`, "g")) ?? [] }),
  },
  {
    pattern: `(?:in the|at) (${PART_OF_DAY})s?`,
    read: ([partOfDay]) => ({ partOfDay }),
  },
];

/** Matches what stands between two parts. A colon or a line break does not: it ends the time. */
const GAP = "(?:,| -)? ?";
const PATTERNS = PARTS.map(({ pattern }) => new RegExp(`${GAP}(?:\\((?:${pattern})\\)|(?:${pattern})${END})`, "uy"));

/** Reads parts, in any order, from the start of `text`, which is in lower case with single spaces. */
export function readPhrase(text: string): { phrase: Phrase; length: number } {
  let read = { phrase: {}, length: 0 };
  for (let next = readPart(text, read); next; next = readPart(text, read)) read = next;
  return read;
}

function readPart(
  text: string,
  { phrase, length }: ReturnType<typeof readPhrase>,
): ReturnType<typeof readPhrase> | undefined {
  for (const [index, pattern] of PATTERNS.entries()) {
    pattern.lastIndex = length;
    const [written, ...groups] = pattern.exec(text) ?? [];
    if (!written) continue;
    // The pattern holds each group twice: in brackets, and without.
    const own = written.endsWith(")") ? groups.slice(0, groups.length / 2) : groups.slice(groups.length / 2);
    const said = Object.entries(PARTS[index]?.read(own, phrase) ?? {}).filter(([, value]) => value !== undefined);
    const isNew = said.every(([key, value]) => (phrase[key as keyof Phrase] ?? value) === value);
    if (said.length > 0 && isNew)
      return { phrase: { ...phrase, ...Object.fromEntries(said) }, length: length + written.length };
  }
  return undefined;
}

function readInterval(amount: string): number {
  const inDigits = amount
    .replace(/^minute$/, "1m")
    .replace("other", "2")
    .replace(new RegExp(`\\b${NUMBER_WORD}\\b`, "g"), (word) => String(numberOf(word)));
  return parseDuration(inDigits.replace(/([\d.]+) ?w[a-z]*/, (_all, weeks) => `${weeks * 7}d`));
}

export function daysOf({ days = EVERY_DAY, exceptDays = [] }: Phrase): number[] {
  return days.filter((day) => !exceptDays.includes(day));
}
