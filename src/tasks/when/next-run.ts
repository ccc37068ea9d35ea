import { Cron } from "croner";
import { Refusal } from "../../util/errors.ts";
import type { Schedule } from "../state.ts";

/** The first run after `now`. An interval counts from the run that was `due`. */
export function nextRun(
  { rhythm }: Pick<Schedule, "rhythm">,
  timezone: string,
  now: number,
  due: number = now,
): number {
  if (typeof rhythm === "number") return due + rhythm * (Math.floor((now - due) / rhythm) + 1);
  try {
    const cron = new Cron(rhythm, { timezone });
    // When the clocks go back, a time of day comes twice. Only the first counts.
    const firstOf = (count: number): Date | undefined =>
      cron
        .nextRuns(count, new Date(now))
        .find((run) => run.getTime() > now && !isRepeat(run.getTime(), rhythm, timezone));
    const next = firstOf(1) ?? firstOf(70);
    if (next) return next.getTime();
  } catch {
    // Croner's message names its own fields, so the refusal below replaces it.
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
