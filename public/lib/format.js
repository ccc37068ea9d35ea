const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** @param {number} number */
export const amount = (number) => compact.format(number).replace("K", "k");

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/**
 * Always with the day, since the page may still be open days later.
 * @param {number} time
 */
export function dateOf(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString([], { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

/**
 * Such as `3 days ago` or `in 5 min`. The text goes stale, so use it only in views that are redrawn at every poll.
 * @param {number} time
 */
export function fromNow(time) {
  const ms = Math.abs(time - Date.now());
  if (ms < MINUTE) return time > Date.now() ? "within a minute" : "just now";
  const hours = ms < HOUR ? `${Math.round(ms / MINUTE)} min` : `${Math.round(ms / HOUR)} h`;
  const span = ms < DAY ? hours : count(Math.round(ms / DAY), "day");
  return time > Date.now() ? `in ${span}` : `${span} ago`;
}

/** @param {number} time */
export const dateAndDistance = (time) => `${dateOf(time)} (${fromNow(time)})`;

/** Matches invisible characters such as U+202E, except line ends, tabs, and the joiners in emoji and some scripts. */
const INVISIBLE = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/**
 * Spells out the characters that would hide in code or reorder it, so that the user reads exactly what will run.
 * @param {string} code
 */
export const revealed = (code) =>
  code.replace(INVISIBLE, (mark) => `‹U+${mark.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}›`);
