import { NUMBER_WORD } from "../../goal/amounts.ts";
import { PLAIN_CLOCK } from "./clock.ts";
import { DAY, DAYS, END } from "./days.ts";

const MONTH =
  "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";
const CALENDAR_WORD = `(?:${DAY}|${MONTH}|(?:second|min(?:ute)?|hour|day|week|fortnight|month|quarter|year|morning|afternoon|evening|night|holiday|time)s?|noon|midnight|today|tonight|tomorrow|now|lunch(?:time)?|dawn|dusk|summer|winter|christmas|past)`;
const LINK =
  "(?:and|or|but|not|only|also|then|again|plus|at|on|in|of|for|from|to|till?|until|through|by|between|during|around|about|before|after|every|each|per|once|twice|starting|start|beginning|ending|skip(?:ping)?|including|outside|within|over|this|next)";
const FILLER = `(?:${LINK}|the|an?|other|first|second|third|last|odd|even|alternate|half|quarter|business|office|work(?:ing)?|public|bank|end|${NUMBER_WORD}|\\d+(?:st|nd|rd|th)?)`;
/** Matches `CET`, `utc+2`, `+02:00`, `Europe/Berlin` or `New York time`. */
const ZONE = [
  "(?:utc|gmt|z|[ecmp][sd]?t|[ce]es?t|wet|[bijkh]st|a[ecw][sd]t|nz[sd]?t|msk|sgt|hkt|brt|wib|sast|pkt)(?: ?[+-]\\d[\\d:]*)?",
  "[+-]\\d\\d:?\\d\\d|\\+\\d\\d?",
  "(?:africa|america|asia|atlantic|australia|europe|pacific|etc|us)/[\\w/+-]+",
  "(?:eastern|central|mountain|pacific)(?: \\w+)? time|eastern|pacific",
  "(?:my|our|local|server|uk|us|german|india(?:n)?|china|japan|beijing) time(?: ?zone)?",
].join("|");
const LEAD = "^[ .,;(\\n-]*";
const ZONE_NEXT = new RegExp(`${LEAD}(?:in )?(${ZONE})(?: time)?${END}\\)?`, "u");
const EXCEPTION =
  "(?:except|excluding|apart from|other than|unless it(?:'s| is)|au(?:ß|ss)er|sauf|excep?to|salvo|tranne|[кК]роме)";
/** Each matches words that go on about the time. */
const MORE_TIME = [
  `${EXCEPTION}(?: (?:on|for|in|the|public|bank))* \\S+`,
  `(?:daily |weekly )?${LINK} (?:${FILLER} ){0,4}(?:${CALENDAR_WORD}|${PLAIN_CLOCK}|\\d+(?:st|nd|rd|th|[hmdw])|\\d+[/.-][\\d/.-]+)`,
  `(?:${LINK} )?(?:and|or|at|to|till?|until|from|between|past) (?:\\d+|${NUMBER_WORD})`,
  "(?:and |& )(?:a )?(?:half|quarter)|(?:and )?a half|(?:on |every )?(?:alternat(?:e|ing)|odd|even) (?:days|weeks)",
  `(?:\\d+|${NUMBER_WORD}) (?:times|days a week)`,
  `(?:(?:bi-?)(?:week|month)|hour|month|fortnight|quarter|year|annual)ly|overnight|(?:${DAYS}|${PLAIN_CLOCK}|${MONTH} \\d+|[ap]\\.?m|ish|or so|tomorrow|today|tonight|mornings|evenings|nights)`,
  // Whatever words lead up to them, days this close to the time are likely to narrow it.
  `(?:\\S+ ){1,4}?(?:[a-z]+(?:day|end)s(?<=${DAY}|holidays)|an? ${DAY})`,
].map((pattern) => new RegExp(`${LEAD}(${pattern})${END}`, "u"));
const ENDS_IN_BARE_NUMBER = new RegExp(`[ ,-](?:\\d+|${NUMBER_WORD})$|\\*`);
/** Matches the 30 of `at 9 30`, or a sixth cron field. */
const NUMBER_NEXT = new RegExp(`^,? (\\d[\\d,/#-]*|${NUMBER_WORD}|oh)(?=[\\s,-]|$)`);
/** Matches the `7:30` that a following `evening` would move by twelve hours. */
const ENDS_IN_OPEN_CLOCK = new RegExp(`[ @](?:(?:[1-9]|1[0-2])(?:[:.]\\d\\d)?|${NUMBER_WORD})(?: o'?clock)?$`);
const LATE_PART_NEXT = /^,? \(?(afternoon|evening|night|eve)\b/;
/** Matches what is glued to the time, as in `9:5` or `9-17`, and the `*` or `?` of a sixth cron field. */
const GLUED = /^([:./-]\d\S*|[\w%]\S*| [*?]\S*(?= |$)(?<!\p{L}\S*))/u;
/** Matches the `except on weekends` that ends a line, where it is easily taken for part of the time. */
const AFTERTHOUGHT = new RegExp(
  `[ (]((?:(?:${EXCEPTION}|not|only|skip)(?: on)?(?: the)? ${DAYS}|(?:on |every )?${DAYS} only|(?:on|every) ${DAYS}|at ${PLAIN_CLOCK}))[.)]*$`,
  "u",
);
const MAX_AFTERTHOUGHT = 80;

/** The length of the name of `timeZone` at the start of `text`, or 0. It adds nothing to a time, so it may be said. */
export function ownZoneLength(text: string, timeZone: string): number {
  const [written = "", zone] = ZONE_NEXT.exec(text) ?? cityNext(text) ?? [];
  const own = [
    timeZone.toLowerCase(),
    cityOf(timeZone),
    ...(/^(Etc\/)?UTC$/.test(timeZone) ? ["utc", "gmt", "z"] : []),
  ];
  return zone && own.includes(zone) ? written.length : 0;
}

/** The words at the start of `text` that name a time zone. */
export function zoneIn(text: string): string | undefined {
  const written = (ZONE_NEXT.exec(text) ?? cityNext(text))?.[0].replace(new RegExp(LEAD), "");
  // A city alone, as in `9am Tokyo`, may as well begin the objective, so it is never skipped as the own zone is.
  const [, one = "", two = ""] = /^ ([a-z]+)( [a-z]+)?(?![\w'-])/.exec(text) ?? [];
  return written ?? [one + two, one].find(isCity);
}

function cityNext(text: string): RegExpExecArray | undefined {
  const found = /^[ ,(]*(?:in )?([a-z]+(?: [a-z]+)??)(?: time\b\)?|\))/.exec(text);
  return found && isCity(found[1] ?? "") ? found : undefined;
}

function isCity(name: string): boolean {
  return Intl.supportedValuesOf("timeZone").some((zone) => cityOf(zone) === name);
}

function cityOf(zone: string): string {
  return zone.replace(/.*\//, "").replaceAll("_", " ").toLowerCase();
}

/** The words at the start of `text` that seem to belong to `time`, which stands before it. */
export function moreTimeIn(text: string, time: string): string | undefined {
  const patterns = [
    GLUED,
    ...(ENDS_IN_BARE_NUMBER.test(time) ? [NUMBER_NEXT] : []),
    ...(ENDS_IN_OPEN_CLOCK.test(time) ? [LATE_PART_NEXT] : []),
    ...MORE_TIME,
  ];
  const found = patterns.map((pattern) => pattern.exec(text)?.[1]?.trim()).find(Boolean);
  // "Monthly report" is the name of what a monthly schedule does.
  return found && /^(month|hour)ly$/.test(found) && time.includes(found.slice(0, -2)) ? undefined : found;
}

/** The words at the end of the objective's first line that seem to belong to the time. */
export function afterthoughtIn(objective: string): string | undefined {
  const [line = ""] = objective.split("\n", 1);
  return AFTERTHOUGHT.exec(line.trimEnd().slice(-MAX_AFTERTHOUGHT).toLowerCase())?.[1];
}
