import { NUMBER_WORD, numberOf } from "../../goal/amounts.ts";
import { Refusal } from "../../util/errors.ts";

export interface Clock {
  hour: number;
  minute: number;
}

const HOURS_OF: Record<string, number[]> = {
  morning: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11],
  afternoon: [12, 13, 14, 15, 16, 17, 18],
  evening: [16, 17, 18, 19, 20, 21, 22, 23],
  night: [19, 20, 21, 22, 23, 0, 1, 2, 3, 4, 5],
};
const HALF = " ?[ap]\\.?m\\b\\.?|[ap]\\b";
const HOUR = `(?:\\d\\d?|${NUMBER_WORD})`;
const NAMED = "(?:12(?::00)? )?(?:noon|midday|midnight)";
/** Matches a time that is no other kind of number: `09:30`, `9pm`, `0930` or `noon`. */
export const PLAIN_CLOCK = `(?:${NAMED}|(?:(?:half|quarter) past ${HOUR}|\\d\\d?[:.h]\\d\\d(?::00)?|0\\d[0-5]\\d|${HOUR} o'?clock)(?:${HALF})?|${HOUR}(?:${HALF}))`;
/** Matches a bare hour too, as may follow `at`. */
export const CLOCK = `(?:${PLAIN_CLOCK}|\\d{4}|${HOUR}h?)`;

/** Whether the hour has a second reading, twelve hours later. */
export function isTwelveHour(text: string): boolean {
  return !new RegExp(`^0|\\dh|\\d{4}|${NAMED}|[\\d ][ap]\\.?(?:m|$)`).test(text) && digitsOf(text).hour <= 12;
}

/** Reads a text that `CLOCK` matches. `part` is the part of the day, such as `evening`, if the user has named one. */
export function readClock(text: string, part?: string): Clock {
  if (new RegExp(NAMED).test(text)) return { hour: text.includes("midnight") ? 0 : 12, minute: 0 };
  const { hour, minute } = digitsOf(text);
  const half = /[\d ]([ap])\.?(?:m\.?)?$/.exec(text)?.[1];
  if (hour > (half ? 12 : 23) || minute > 59)
    throw new Refusal(`"${text}" is no time of day. Write it as 03:00 or 3pm.`);
  if (half) return { hour: (hour % 12) + (half === "p" ? 12 : 0), minute };
  if (!part || hour > 12 || hour === 0) return { hour, minute };
  // In "every evening at 07:30" the word outweighs the zero, but "nightly 06:00" is a time on the 24-hour clock.
  if (part === "night" && !isTwelveHour(text)) return { hour, minute };
  const meant = HOURS_OF[part]?.find((each) => each % 12 === hour % 12);
  if (meant === undefined) throw new Refusal(`"${text}" is no clear time in the ${part}. Write it as 06:00 or 6pm.`);
  return { hour: meant, minute };
}

function digitsOf(text: string): Clock {
  const [, past, hour = "", minute] =
    new RegExp(`^(?:(half|quarter) past )?(${HOUR})(?:[:.h]?(\\d\\d))?`).exec(text) ?? [];
  return { hour: numberOf(hour), minute: past ? (past === "half" ? 30 : 15) : Number(minute ?? 0) };
}

export function formatClock({ hour, minute }: Clock): string {
  return `${String(hour).padStart(2, "0")}:${String(minute).padStart(2, "0")}`;
}
