import { Refusal } from "../../util/errors.ts";
import type { Schedule } from "../state.ts";
import { type Clock, formatClock, isTwelveHour, readClock } from "./clock.ts";
import { EVERY_DAY, WEEKDAYS } from "./days.ts";
import { DAY_MS, daysOf, HOUR_MS, type Phrase } from "./phrase.ts";

/** The cron line or interval that does just what the phrase says. `written` is the phrase as it was typed. */
export function rhythmOf(phrase: Phrase, written: string): Schedule["rhythm"] {
  const refuse = (why: string): never => {
    throw new Refusal(`"${written}" ${why}`);
  };
  const { intervalMs, clocks, period } = phrase;
  const said = Object.keys(phrase).filter((key) => key !== "timesInPeriod" || phrase[key] !== 1);
  if (said.length === 1 && (intervalMs || period === "week")) return intervalMs ?? 7 * DAY_MS;
  if (clocks && (intervalMs === DAY_MS || intervalMs === 7 * DAY_MS))
    return rhythmOf({ ...phrase, intervalMs: undefined, period: intervalMs === DAY_MS ? "day" : "week" }, written);
  const times = intervalMs ? repeatedTimes(phrase, intervalMs, refuse) : fixedTimes(phrase, refuse);
  return `${times} ${calendarOf(phrase, refuse)}`;
}

type Refuse = (why: string) => never;

/** Cron's fields for the day of the month, the month and the weekday. */
function calendarOf(phrase: Phrase, refuse: Refuse): string {
  const { period, days, exceptDays, dates, nthDay, intervalMs, clocks, timesInPeriod } = phrase;
  const chosen = daysOf(phrase);
  const times = (clocks?.length ?? 0) * (period === "day" ? 1 : (dates?.split(",") ?? days ?? [nthDay]).length);
  if (timesInPeriod && timesInPeriod !== times)
    refuse("needs each of its times named, as in daily at 09:00 and 17:00, or mon and thu at 09:00.");
  if (dates || nthDay || period === "month") {
    if (days || exceptDays || !dates === !nthDay || (period ?? "month") !== "month")
      refuse("needs one kind of day, as in monthly on the 1st at 09:00, or first Monday of the month at 09:00.");
    if (dates?.split(",").some((date) => Number(date) > 28))
      refuse("names a day that some months lack. Write a day up to the 28th, or last day of the month at 09:00.");
    return `${dates ?? "*"} * ${nthDay ?? "*"}`;
  }
  if (!days && (period === "week" || !(period || intervalMs || exceptDays)))
    refuse("does not say on which days. A schedule repeats: write daily 09:00, weekdays 09:00 or mondays 09:00.");
  if (chosen.length === 0) refuse("leaves no day to run on. Name the days, as in mon-thu 09:00.");
  const field = chosen.join(",");
  return `* * ${{ [EVERY_DAY.join(",")]: "*", [WEEKDAYS.join(",")]: "1-5" }[field] ?? field}`;
}

/** Cron's minute and hour fields for `at 9am and 5pm`. */
function fixedTimes(phrase: Phrase, refuse: Refuse): string {
  const { clocks, partOfDay } = phrase;
  if (!clocks) return refuse("needs a time of day, as in daily 03:00 or mondays at 6pm.");
  const isOnSomeDays = daysOf(phrase).length < 7 || Boolean(phrase.nthDay);
  const times = clocks.map((text) => {
    const clock = readClock(text, partOfDay);
    // Alone, "at 9" is the morning to nearly everyone, but "at 5" is not, nor is the 8 of "at 8 and 10pm".
    const isBare = !/\d[:.]\d/.test(text) && clock.hour <= 6;
    if (!partOfDay && isTwelveHour(text) && clock.hour < 12 && (isBare || sharesPm(clock, text, clocks))) {
      const later = formatClock({ ...clock, hour: clock.hour + 12 });
      refuse(`could mean ${formatClock(clock)} or ${later}. Write one of those in place of "${text}".`);
    }
    const isAfterMidnight = text.includes("midnight") || (partOfDay === "night" && clock.hour < 7);
    if (isAfterMidnight && isOnSomeDays)
      refuse(`could mean that day or the next. Name the day on which it runs, as in saturdays ${formatClock(clock)}.`);
    return clock;
  });
  if (new Set(times.map(({ minute }) => minute)).size > 1)
    refuse("has times with different minutes. Give them the same, as in 09:30 and 17:30, or set a schedule for each.");
  return `${times[0]?.minute} ${[...new Set(times.map(({ hour }) => hour))].sort((a, b) => a - b).join(",")}`;
}

function sharesPm({ hour }: Clock, text: string, clocks: string[]): boolean {
  return clocks.slice(clocks.indexOf(text)).some((later) => /p\.?m/.test(later) && readClock(later).hour > hour + 12);
}

/** Cron's minute and hour fields for `every 2h from 9 to 17`. */
function repeatedTimes(phrase: Phrase, intervalMs: number, refuse: Refuse): string {
  const { clocks, window, minutePast, partOfDay } = phrase;
  const [minutes, hours] = [intervalMs / 60_000, intervalMs / HOUR_MS];
  const isInHour = Number.isInteger(minutes) && minutes < 60 && 60 % minutes === 0 && !minutePast;
  const isInDay = Number.isInteger(hours) && hours < 24 && (window || 24 % hours === 0);
  if (clocks || partOfDay || !(isInHour || isInDay))
    refuse(
      "mixes an interval with days or times that it does not keep to. Write an interval alone, as in every 14d, or days and a time, as in mondays 09:00.",
    );
  if (!window) return isInHour ? `*/${minutes} *` : `${minutePast ?? 0} ${hours === 1 ? "*" : `*/${hours}`}`;
  const [from, to] = [readClock(window[0]), readClock(window[1])];
  // An end such as 16:30 names the last run, and 17:00 names the time by which the runs are over.
  if (isInHour && to.minute + minutes === 60) Object.assign(to, { hour: to.hour + 1, minute: 0 });
  if (to.hour === 0) to.hour = 24;
  else if (to.hour <= from.hour && isTwelveHour(window[1])) to.hour += 12;
  const isUnclear = isTwelveHour(window[0]) && (from.hour <= 6 || sharesPm(from, window[0], window));
  if (isUnclear || to.hour <= from.hour || (isInHour && from.minute + to.minute > 0))
    refuse("needs whole hours of one day on the 24-hour clock, as in every 30m from 09:00 to 17:00.");
  if (isInHour) return `*/${minutes} ${from.hour}-${to.hour - 1}`;
  const minute = minutePast ?? from.minute;
  const last = Math.min(23, minute > to.minute ? to.hour - 1 : to.hour);
  return `${minute} ${from.hour}-${last}${hours === 1 ? "" : `/${hours}`}`;
}
