import { formatDuration } from "../../goal/amounts.ts";
import { Refusal } from "../../util/errors.ts";
import { narrowed } from "../../util/input-method.ts";
import { oneLine } from "../../util/text.ts";
import type { Schedule } from "../state.ts";
import { readCron } from "./cron.ts";
import { afterthoughtIn, moreTimeIn, ownZoneLength, zoneIn } from "./leftover.ts";
import { nextRun } from "./next-run.ts";
import { DAY_MS, readPhrase } from "./phrase.ts";
import { rhythmOf } from "./rhythm.ts";
import { labelOf } from "./words.ts";

const SHORTEST_MS = 5 * 60_000;
const LONGEST_MS = 366 * DAY_MS;
/** Only this many characters are searched for the time. */
const MAX_LENGTH = 300;
const HOW =
  "Write a time such as daily 03:00, mon-fri 9am, every 6h, monthly on the 1st at 09:00, or a cron line such as 0 3 * * 1.";

type When = Pick<Schedule, "when" | "rhythm">;

/**
 * Reads the time from the start of `text`, and returns the rest too. Words after it that seem to go on about the time
 * are refused, since the schedule would run at a time that the user did not mean. A colon marks where the time ends.
 */
export function parseWhen(text: string, timeZone: string, now: number): When & { rest: string } {
  const { plain, offsets } = plainStart(text);
  const cron = readCron(plain);
  const { phrase, length: timeLength } = cron ? { phrase: {}, length: cron.length } : readAround(plain, timeZone);
  if (timeLength === 0) throw new Refusal(`"${oneLine(text, 30)}" does not start with a time that I can read. ${HOW}`);
  const length = timeLength + ownZoneLength(plain.slice(timeLength), timeZone);
  const [written, after] = [plain.slice(0, length), plain.slice(length)];
  const rest = text.slice(offsets[length]).replace(/^[\s:：,，;]*(?:[-–—|.]\s+)?/, "");
  if (!/^ ?:(?!\d)/.test(after)) {
    const zone = zoneIn(after);
    if (zone)
      throw new Refusal(
        `I cannot read "${zone}" as part of the time. Times are in ${timeZone} (GOALPOST_TIME_ZONE), so give the time there, with no zone. ${colonAfter(written)}`,
      );
    const unread = moreTimeIn(after, written) ?? afterthoughtIn(rest);
    if (unread)
      throw new Refusal(`I cannot read "${oneLine(unread, 40)}" as part of the time. ${HOW} ${colonAfter(written)}`);
  }
  const rhythm = cron?.line ?? rhythmOf(phrase, written);
  checkPace(rhythm, timeZone, now);
  return { when: cron?.line ?? labelOf(rhythm), rhythm, rest };
}

/** The zone may stand in the middle, as in `9am UTC on weekdays`. */
function readAround(plain: string, timeZone: string): ReturnType<typeof readPhrase> {
  const first = readPhrase(plain);
  const zoneLength = first.length > 0 ? ownZoneLength(plain.slice(first.length), timeZone) : 0;
  if (zoneLength === 0) return first;
  const { phrase, length } = readPhrase(plain.slice(0, first.length) + plain.slice(first.length + zoneLength));
  return { phrase, length: length + zoneLength };
}

function colonAfter(written: string): string {
  return `If those words belong to the goal, put a colon after the time: /schedule ${written}: …`;
}

/** The start of `text` without what keyboards add, and the place in `text` of each of its characters. */
function plainStart(text: string): { plain: string; offsets: number[] } {
  const pieces = [...text.slice(0, MAX_LENGTH).matchAll(/[^\S\n]+|./gs)].filter(([piece]) => !/\p{Cf}/u.test(piece));
  const plain = narrowed(pieces.map(([piece]) => piece[0]).join(""))
    .replace(/[^\S\n]/g, " ")
    .replace(/[‐-―−]/g, "-")
    .replaceAll("’", "'")
    .replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  return { plain, offsets: [...pieces.map(({ index }) => index), Math.min(text.length, MAX_LENGTH)] };
}

function checkPace(rhythm: When["rhythm"], timeZone: string, now: number): void {
  if (typeof rhythm === "number" && rhythm > LONGEST_MS) throw new Refusal("A schedule must run at least once a year.");
  const runs = [now];
  // The shortest gap of a cron line shows within a few runs.
  for (let count = 0; count < 5; count++) runs.push(nextRun({ rhythm }, timeZone, runs.at(-1) ?? now));
  if (runs.slice(2).some((time, index) => time - (runs[index + 1] ?? 0) < SHORTEST_MS))
    throw new Refusal(`A schedule may run every ${formatDuration(SHORTEST_MS)} at most.`);
}
