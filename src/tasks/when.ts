import { Cron } from "croner";
import { formatDuration, parseDuration } from "../goal/amounts.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { Schedule } from "./state.ts";

const SHORTEST_MS = 5 * 60_000;
const LONGEST_MS = 366 * 86_400_000;
const HOW =
  "Start with a time such as daily 03:00, weekdays 09:00, mondays 18:30, every 6h, or a cron line such as 0 3 * * 1.";
const DAYS: Record<string, string> = {
  daily: "*",
  day: "*",
  nightly: "*",
  night: "*",
  weekday: "1-5",
  weekend: "6,0",
  sunday: "0",
  monday: "1",
  tuesday: "2",
  wednesday: "3",
  thursday: "4",
  friday: "5",
  saturday: "6",
};
/** Matches `daily 03:00`, `every weekday at 9am` or `Mondays 18.30`. */
const ON_DAYS = new RegExp(
  `^(?:(?:every|on) +)?(${Object.keys(DAYS).join("|")})s?,? +(?:at +)?(\\d{1,2})(?:[:：.h](\\d\\d))? ?(?:([ap])\\.?m\\b\\.?)?(?![\\w.:]\\w|\\w)`,
  "i",
);
/** Matches `every 6h`, `every 1h 30m`, `every 2 days` or `hourly`. */
const EVERY =
  /^(?:hourly\b|every +((?:hour|week)\b|(?: ?\d[\d.]{0,8} ?(?:s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ou)?r?s?|d(?:ays?)?|w(?:eeks?)?)(?![a-z])){1,3}))/i;
const CRON = /^[`"']?((?:[\d*][\d*,/-]{0,60} +){2}[\dL*?][\dL*,/-]{0,60} +[\w*,/-]{1,60} +[\w*?,/#-]{1,60})[`"']?/;
/** Matches a zone, a second time, `on weekdays` or a sixth field. */
const MORE_TIME =
  /^((UTC|GMT|[ECMP][SD]?T|[CEW]ES?T|[BIJK]ST|AE[SD]T|MSK)\b|(Africa|America|Asia|Australia|Europe|Pacific)\/|(and|at) +\d|\d\d?(:\d\d| ?[ap]m)\b|on +(week(day|end)|[A-Za-z]{3,6}day)|\*)/;

type When = Pick<Schedule, "when" | "rhythm">;

/** Reads the time from the start of `text`, and gives the rest. */
export function parseWhen(text: string, timeZone: string, now: number): When & { rest: string } {
  const [written, when] = onDays(text) ?? every(text) ?? cron(text) ?? [];
  if (!when || !written) throw new Refusal(`"${oneLine(text, 30)}" does not start with a time that I can read. ${HOW}`);
  const rest = text.slice(written.length).replace(/^[\s:,]+/, "");
  // Read as the objective, these would leave the schedule running at another time than was meant.
  if (MORE_TIME.test(rest) || (when.when === when.rhythm && /^[\d?][\d,/#-]*\s/.test(rest)))
    throw new Refusal(
      `I cannot read "${oneLine(rest, 20)}" as part of the time. Times are in ${timeZone} (GOALPOST_TIME_ZONE). ${HOW}`,
    );
  const runs = [now];
  // The shortest gap of a cron line shows within a few runs.
  for (let count = 0; count < 5; count++) runs.push(nextRun(when, timeZone, runs.at(-1) ?? now));
  if (runs.slice(2).some((time, index) => time - (runs[index + 1] ?? 0) < SHORTEST_MS))
    throw new Refusal(`A schedule may run every ${formatDuration(SHORTEST_MS)} at most.`);
  return { ...when, rest };
}

function onDays(text: string): [string, When] | undefined {
  const [written, days = "", hours, minutes = "00", half] = ON_DAYS.exec(text) ?? [];
  if (!written) return undefined;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hours);
  if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59)
    throw new Refusal(`"${written.trim()}" is no time of day. Write it as 03:00 or 3pm.`);
  const field = DAYS[days.toLowerCase()];
  const shown = `${field === "*" ? "daily" : `${days.toLowerCase()}s`} ${String(hour).padStart(2, "0")}:${minutes}`;
  return [written, { when: shown, rhythm: `${Number(minutes)} ${hour} * * ${field}` }];
}

function every(text: string): [string, When] | undefined {
  const [written, amount = "hour"] = EVERY.exec(text) ?? [];
  if (!written) return undefined;
  const rhythm = parseDuration(
    amount.replace(/^(?=[a-z])/i, "1 ").replace(/([\d.]+) ?w\w*/i, (_all, weeks) => `${weeks * 7}d`),
  );
  if (rhythm > LONGEST_MS) throw new Refusal("A schedule must run at least once a year.");
  return [written, { when: `every ${formatDuration(rhythm)}`, rhythm }];
}

function cron(text: string): [string, When] | undefined {
  const [written, line] = CRON.exec(text) ?? [];
  return written && line ? [written, { when: line, rhythm: line }] : undefined;
}

/** The first run after `now`. An interval keeps its beat from the run that was `due`. */
export function nextRun({ rhythm }: When, timezone: string, now: number, due: number = now): number {
  if (typeof rhythm === "number") return due + rhythm * (Math.floor((now - due) / rhythm) + 1);
  try {
    const cron = new Cron(rhythm, { timezone });
    // When the clocks go back, a time of day comes twice. It counts once.
    const next = cron
      .nextRuns(70, new Date(now))
      .find((run) => run.getTime() > now && !isRepeat(run.getTime(), rhythm, timezone));
    if (next) return next.getTime();
  } catch {
    // The parser's own message speaks of its fields.
  }
  throw new Refusal(
    `The cron line "${rhythm}" is not valid, or never comes. Its fields are minute, hour, day, month and weekday.`,
  );
}

function isRepeat(time: number, rhythm: string, timeZone: string): boolean {
  return !/^\S+ +\*/.test(rhythm) && describeTime(time, timeZone) === describeTime(time - 3_600_000, timeZone);
}

export function describeTime(time: number, timeZone: string): string {
  const format = {
    timeZone,
    weekday: "short",
    day: "numeric",
    month: "short",
    year: "numeric",
    hour: "2-digit",
    minute: "2-digit",
  } as const;
  return `${new Intl.DateTimeFormat("en-GB", format).format(time)} (${timeZone})`;
}
