import { CronPattern } from "croner";
import { formatDuration } from "../../goal/amounts.ts";
import { count } from "../../util/text.ts";
import type { Schedule } from "../state.ts";
import { formatClock } from "./clock.ts";
import { DAY_NAMES, ORDINALS, WEEKDAYS, WEEKEND } from "./days.ts";
import { DAY_MS } from "./phrase.ts";

const MAX_LISTED_TIMES = 6;
const list = (items: string[]): string => new Intl.ListFormat("en-GB").format(items);

/** Says a valid rhythm in plain words. They come from what will run and not from what was typed, so a slip shows. */
export function describeRhythm(rhythm: Schedule["rhythm"]): string {
  if (typeof rhythm === "number")
    return `every ${rhythm % DAY_MS === 0 ? count(rhythm / DAY_MS, "day") : formatDuration(rhythm)}`;
  const pattern = new CronPattern(rhythm);
  const months = chosen(pattern.month).map((month) => new Date(2000, month).toLocaleString("en-GB", { month: "long" }));
  const inMonths = months.length < 12 ? ` in ${list(months)}` : "";
  return `${describeDays(rhythm, pattern)}${inMonths} ${describeTimes(pattern)}`;
}

/** The short form for lists, such as `weekdays 09:00`. */
export function labelOf(rhythm: Schedule["rhythm"]): string {
  if (typeof rhythm === "number")
    return `every ${rhythm % DAY_MS === 0 ? `${rhythm / DAY_MS}d` : formatDuration(rhythm)}`;
  return describeRhythm(rhythm)
    .toLowerCase()
    .replace(/^every day/, "daily")
    .replace(/^on (?!the)/, "")
    .replace(/ at (?=\d\d:\d\d$)/, " ");
}

function describeDays(rhythm: string, pattern: CronPattern): string {
  const [, , dates = "", , weekdays = ""] = rhythm.split(" ");
  const isOpen = (field: string): boolean => /^[*?]$/.test(field);
  const dateNames = [
    ...chosen(pattern.day).map((index) => ordinal(index + 1)),
    ...(dates.includes("L") ? ["last day"] : []),
  ];
  const onDates = dates.includes("W")
    ? `the weekday nearest to day ${dates.replace("W", "")}`
    : `the ${list(dateNames)}`;
  const parts = [
    ...(isOpen(dates) ? [] : [`${onDates} of the month`]),
    ...(isOpen(weekdays) ? [] : [describeWeekdays(weekdays, chosen(pattern.dayOfWeek))]),
  ];
  // Cron runs on the days of either field, which surprises many.
  return parts.length > 0 ? `on ${parts.join(" and also on ")}` : "every day";
}

function describeWeekdays(field: string, days: number[]): string {
  const names = days.map((day) => DAY_NAMES[day] ?? "");
  const nth = /^\w+?(?:#([1-5])|#?L)$/.exec(field);
  if (nth) return `the ${nth[1] ? (ORDINALS[Number(nth[1]) - 1] ?? "fifth") : "last"} ${names[0]} of the month`;
  if (/[#L]/.test(field)) return `the weekdays ${field} of the month`;
  if (String(days) === String(WEEKDAYS)) return "weekdays";
  return String(days) === String(WEEKEND) ? "weekends" : list(names.map((name) => `${name}s`));
}

function describeTimes(pattern: CronPattern): string {
  const [hours, minutes] = [chosen(pattern.hour), chosen(pattern.minute)];
  const times = hours.flatMap((hour) => minutes.map((minute) => ({ hour, minute })));
  const clocks = times.map(formatClock);
  if (times.length <= MAX_LISTED_TIMES) return `at ${list(clocks)}`;
  const offsets = times.map(({ hour, minute }) => hour * 60 + minute);
  const [gap = 0, ...others] = new Set(offsets.slice(1).map((offset, index) => offset - (offsets[index] ?? 0)));
  if (others.length === 0) return `every ${formatDuration(gap * 60_000)} from ${clocks[0]} to ${clocks.at(-1)}`;
  const ofHours = hours.length === 24 ? "each hour" : `the hours ${list(hours.map(String))}`;
  return `at ${list(minutes.map(String))} minutes past ${ofHours}`;
}

/** Croner keeps a field as one flag for each value. */
function chosen(flags: number[]): number[] {
  return flags.flatMap((flag, value) => (flag ? [value] : []));
}

function ordinal(number: number): string {
  return `${number}${(Math.floor(number / 10) !== 1 && ["th", "st", "nd", "rd"][number % 10]) || "th"}`;
}
