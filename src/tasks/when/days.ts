/** In cron's order, so that an index is a cron weekday. */
export const DAY_NAMES = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
export const EVERY_DAY = [0, 1, 2, 3, 4, 5, 6];
export const WEEKDAYS = [1, 2, 3, 4, 5];
export const WEEKEND = [0, 6];
export const ORDINALS = ["first", "second", "third", "fourth"];

const NAME = "(?:sun|mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?)(?:day)?s?";
const GROUP = "(?:(?:week ?(?:day|night|end)|(?:work(?:ing)?|business) ?day)s?|m-f|mo-fr)";
const THROUGH = "(?: ?(?:-|\\.\\.) ?| (?:to|through|thru|till|until) )";
/** Matches the end of a word. In `Monday's` and `on-call`, the word goes on. */
export const END = "(?![\\p{sc=Latin}\\d_]|['/.-]\\p{sc=Latin})";
/** Matches what joins the items of a list. */
export const AND = "(?:,? and | ?[,/&] ?| \\+ )";
/** Matches `Tuesdays`, `mon-fri` or `weekends`. */
export const DAY = `(?:${GROUP}|${NAME}(?:${THROUGH}${NAME})?)`;
/** Matches `mon, wed and fri`. Every list has a bound, since a failed match retraces each item. */
export const DAYS = `${DAY}(?:(?:${AND}| )${DAY}){0,6}${END}`;

/** The cron weekdays, in order, of a text that `DAYS` matches. */
export function readDays(text: string): number[] {
  const items = text.matchAll(new RegExp(`(${GROUP})|(${NAME})(?:${THROUGH}(${NAME}))?`, "g"));
  const days = [...items].flatMap(([, group, first = "", last = first]) => {
    if (group) return group.includes("end") ? WEEKEND : WEEKDAYS;
    const [from, to] = [numberOf(first), numberOf(last)];
    return EVERY_DAY.slice(0, ((to - from + 7) % 7) + 1).map((step) => (from + step) % 7);
  });
  return EVERY_DAY.filter((day) => days.includes(day));
}

function numberOf(name: string): number {
  return DAY_NAMES.findIndex((each) => each.toLowerCase().startsWith(name.slice(0, 3)));
}
