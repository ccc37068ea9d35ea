/** Two times of day, in minutes after midnight. The hours include `from`, and end at `to`. */
export interface QuietHours {
  from: number;
  to: number;
}

interface Clock {
  quietHours?: QuietHours;
  timeZone: string;
}

const DAY_MS = 86_400_000;
/** A formatter is slow to make, and a program has one zone. */
const formats = new Map<string, Intl.DateTimeFormat>();

/** Goes by the clock on the wall, so a night on which the clocks change is an hour longer or shorter. */
export function isQuiet({ quietHours, timeZone }: Clock, time: number): boolean {
  if (!quietHours) return false;
  const { from, to } = quietHours;
  const { minute } = onTheWall(time, timeZone);
  return from < to ? minute >= from && minute < to : minute >= from || minute < to;
}

/** The day on which quiet hours last ended, counted from 1970. It stays the same through an hour that comes twice. */
export function lastMorning({ to }: QuietHours, timeZone: string, time: number): number {
  const { day, minute } = onTheWall(time, timeZone);
  return minute >= to ? day : day - 1;
}

function onTheWall(time: number, timeZone: string): { day: number; minute: number } {
  const fields = { year: "numeric", month: "numeric", day: "numeric", hour: "numeric", minute: "numeric" } as const;
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en", { ...fields, timeZone, hourCycle: "h23" });
  formats.set(timeZone, format);
  const parts = format.formatToParts(time);
  const part = (name: keyof typeof fields): number => Number(parts.find(({ type }) => type === name)?.value);
  const day = Date.UTC(part("year"), part("month") - 1, part("day")) / DAY_MS;
  return { day, minute: part("hour") * 60 + part("minute") };
}
