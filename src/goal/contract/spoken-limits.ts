import { nearest } from "../../util/text.ts";
import { NUMBER_WORD, numberOf } from "../amounts.ts";
import type { Limits } from "../terms.ts";
import { isLikelyLimit, readLimit } from "./fields.ts";

export interface SpokenLimit {
  field: keyof Limits;
  /** Absent if the words are a limit that cannot be kept as written, such as `€5`. */
  amount?: number;
  /** The amount is one that a goal might have. */
  isLikely: boolean;
}

const NUMBER = "\\d(?:[\\d.,]{0,14}\\d)?(?: 000){0,3}";
const COUNT = `(?:${NUMBER} ?|${NUMBER_WORD} )`;
const SCALED = `${NUMBER} ?(?:k|m|thousand|million)`;
const SPAN = `(?:${COUNT}|an? )(?:h(?:ou)?rs?|h|min(?:ute)?s?|m|days?|sec(?:ond)?s?)`;
/** An amount whose unit says which limit it is. */
const AMOUNTS: Record<keyof Limits, string> = {
  tokens: `(?:${SCALED}|${NUMBER}) ?tokens?`,
  turns: `${COUNT}(?:turns?|rounds?|iterations?)`,
  cost: `(?:us)?[$€£] ?${NUMBER}(?: usd)?|${COUNT}(?:[$€]|usd|dollars?|bucks|euros?|cents)`,
  timeMs: `half an hour|\\d\\d?h[0-5]\\d(?!\\w| ?m)|${SPAN}(?:(?: and)? ?${SPAN})?`,
};
const AMOUNT = `(?:about |around |roughly |~)?(?<amount>${Object.values(AMOUNTS).join("|")}|${SCALED}|${NUMBER})(?![\\w%/-]|[.,]\\d)`;

const NAME =
  "(?<name>(?:(?:token|turn|time|cost|spend(?:ing)?)[ -])?(?:budget|limit|cap)|max(?:imum)?[ -](?:budget|tokens|turns|time|cost|spend)|time-?box|tokens|turns|time|cost)";
const AT_MOST =
  "(?:at most|(?:no|not) (?:more|longer) than|(?:a )?max(?:imum)?(?: of)?[.:]?|up to|under|below|less than|within|only)";
const NEVER = "(?:don'?t|do not|never|(?:you )?must not|try not to|without)";
const EFFORT = "(?:spend|use|take|burn(?: through)?|work|run)";
const TAIL = `(?: (?:max(?:imum)?|tops|at (?:the )?most|or (?:less|fewer)|(?:in )?total|in all|overall|please|pl[sz]|thanks|thx|whichever (?:comes|is) first|of work|to (?:do|finish) (?:it|this)|(?:on|for) (?:this|it)(?: (?:goal|task|job))?|if (?:you're |you are |it's |it is )?(?:not done|stuck))){0,3}`;

/** The ways to tell a worker its limit. */
const ORDERS = [
  `(?:(?:keep|stick) (?:to|within)|stay (?:within|under|below)|use|with|within|you have|you've got|${NEVER} exceed) (?:an? |the )?${NAME} of ${AMOUNT}`,
  `(?:(?:keep|stick) (?:to|within)|stay (?:within|under|below)|use|with|within|you have) (?:an? |the )${AMOUNT} ${NAME}`,
  `(?:your |the |my |a |total |hard )?${NAME}(?: for this(?: goal| task)?)?(?: is | of |=| - | )(?:${AT_MOST} )?${AMOUNT}`,
  `${NEVER} (?:${EFFORT}(?:ing)?(?: for)? (?:more than|longer than|over)|exceed(?:ing)?|go(?:ing)? (?:over|above|beyond|past)) ${AMOUNT}`,
  `(?:you (?:can|may) )?(?:only )?(?:${EFFORT}(?: for)?|(?:finish|do)(?: it| this)?(?: in)?|be done) ${AT_MOST} ${AMOUNT}`,
  `(?:(?:keep|stick) (?:it )?to|(?:stay|keep (?:it|this|(?:the )?(?:costs?|spend(?:ing)?))) (?:within|under|below)|limit yourself to|(?:cap|limit) (?:it|this|(?:the )?(?:costs?|spend(?:ing)?)) (?:at|to)|time-?box(?: it| this)? to|you(?:'ve got| (?:only )?(?:have|get))(?: ${AT_MOST})?|spend) ${AMOUNT}`,
  `(?:stop|give up|quit|abort)(?: working)? (?:after|at(?= [$\\d.,]+ ?(?:k|m|tokens|turns|dollars)| \\$))(?: spending| using)?(?: ${AT_MOST})? ${AMOUNT}`,
];
/** These are a limit only as a whole clause. In "cache it for at most 5 minutes" they belong to the work. */
const FRAGMENTS = [
  `(?:in )?(?:${AT_MOST}|limit(?:ed)? to) ${AMOUNT}`,
  `(?:in |use )?${AMOUNT} (?:max(?:imum)?|tops|at (?:the )?most|or (?:less|fewer)|(?=.*(?:budget|limit|cap))${NAME})`,
];
const WHOLE = [...ORDERS, ...FRAGMENTS].map(
  (form) => new RegExp(`^(?:(?:please|pl[sz]|also|just|but|and|try to) ){0,2}${form}${TAIL}$`),
);
const AT_END = [...ORDERS, ...FRAGMENTS].map((form) => new RegExp(`(?<= )${form}${TAIL}$`));
const INSIDE = ORDERS.map((form) => new RegExp(`(?:^|(?<= )(?=${NEVER} spend|you ))${form}(?= )`));

/** Matches a limit of a kind that goals do not have. */
const NO_SUCH_LIMIT = new RegExp(
  `^(?:please )?(?:stop|give up|finish|be done) (?:(?:by|at|before) (?:\\d\\d?(?::\\d\\d| ?[ap]m)|noon|midnight)|after ${COUNT}(?:attempts|tries|steps))|^(?:try )?${AT_MOST} ${COUNT}(?:attempts|tries)$|^try ${AT_MOST} ${COUNT}times$`,
);

/** Matches any other sentence that tells the worker of a bound, such as "stop once you have used 80k tokens". */
const LOOSE = new RegExp(
  `^(?:please )?(?:(?:stop|give up) (?:if|once|when|as soon as)|(?:${NEVER}|(?:it|this) (?:must|should) not|i (?:don'?t|do not) want)(?=.*(?:than|over|exceed))) .{0,40}?(?<![\\w$.,])(?<amount>${Object.values(AMOUNTS).join("|")})\\b`,
);

const FIELD_OF_NAME: [RegExp, keyof Limits][] = [
  [/token/, "tokens"],
  [/turn/, "turns"],
  [/time/, "timeMs"],
  [/cost|spend/, "cost"],
];
const LABELS = ["budget", "tokens", "turns", "time", "cost"];
/** Words that are one letter from a label, and no slip of it. */
const OTHER_WORDS = /^(token|turn|times|timer|timed|costs|[^t]ime|[^c]ost|[^t]urns|cos[^t]|c[^o]st|ti[^m]e|t[^i]me)$/;

/** The limit that a clause in lower case sets, if it says nothing else. */
export function limitOfClause(clause: string): SpokenLimit | undefined {
  const spelt = withLabelSpelt(clause);
  if (NO_SUCH_LIMIT.test(clause))
    return { field: /attempts|tries|steps|times/.test(clause) ? "turns" : "timeMs", isLikely: false };
  return WHOLE.map((pattern) => limitOf(pattern.exec(spelt))).find(Boolean);
}

/** A limit within a longer clause, which may as well describe the work. */
export function limitInClause(clause: string): (SpokenLimit & { words: string }) | undefined {
  for (const pattern of [...AT_END, ...INSIDE, LOOSE]) {
    const found = pattern.exec(clause);
    const limit = limitOf(found);
    if (!found || !limit?.isLikely || /\b(the|an?|its|default) $/.test(clause.slice(0, found.index))) continue;
    // Software is full of times, so a time needs words that speak to the worker.
    if (limit.field !== "timeMs" || /\b(stop|give up|spend|you|yourself|time-?box|finish|within)\b/.test(found[0]))
      return { ...limit, words: found[0] };
  }
  return undefined;
}

/** Turns `budgte: 80k` into `budget 80k`. */
function withLabelSpelt(clause: string): string {
  return clause.replace(/^([a-z]{3,8}) ?: ?/, (all, word: string) => {
    const label = LABELS.includes(word) || OTHER_WORDS.test(word) ? undefined : nearest(word, LABELS, 1);
    return label ? `${label} ` : all;
  });
}

function limitOf(found: RegExpExecArray | null): SpokenLimit | undefined {
  const { amount, name = "" } = found?.groups ?? {};
  if (!amount) return undefined;
  const named = FIELD_OF_NAME.find(([pattern]) => pattern.test(name))?.[1];
  const ofUnit = (Object.keys(AMOUNTS) as (keyof Limits)[]).find((field) =>
    new RegExp(`^(?:${AMOUNTS[field]})$`).test(amount),
  );
  // Unless a name says which, `2m` may be minutes or millions.
  const isEither = /^[\d.]+ ?m$/.test(amount);
  const field = (isEither ? undefined : ofUnit) ?? named ?? (name.includes("budget") ? "tokens" : ofUnit);
  if (!field || (named && named !== field)) return undefined;
  if (isEither && !named && !name.includes("budget")) return { field, isLikely: false };
  const value = readLimit(field, inDigits(amount));
  // A bare `cost 12` is more often a line of code or of a table.
  const isLikely = value !== undefined && isLikelyLimit(field, value) && (field !== "cost" || ofUnit === "cost");
  return { field, amount: value, isLikely };
}

function inDigits(amount: string): string {
  return amount
    .replace("half an hour", "30m")
    .replace(/h\d\d$/, "$&m")
    .replace(/\ban? /g, "1 ")
    .replace(new RegExp(`\\b${NUMBER_WORD}\\b`, "g"), (word) => String(numberOf(word)))
    .replace(/iterations?/, "turns")
    .replace("bucks", "dollars")
    .replace(/^(\d+) ?cents/, (_all, cents) => String(cents / 100));
}
