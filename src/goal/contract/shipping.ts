import { Refusal } from "../../util/errors.ts";
import { narrowed } from "../../util/input-method.ts";
import { oneLine } from "../../util/text.ts";
import { MAX_CONTRACT_LENGTH } from "../terms.ts";
import { QUOTED } from "./fields.ts";

export type Shipping = "auto" | "manual";

const MEANINGS = new Map<string, Shipping>([
  ["auto", "auto"],
  ["manual", "manual"],
  ["off", "manual"],
  ["no", "manual"],
]);
const EMPHASIS = "[*_`]{0,4}";
/** Matches `- **`, or nothing, at the start of a line. */
const LINE_START = "^[-–—•◦▪·+*#_`\\d.)\\s\\p{Cf}]{0,12}";
/** Matches the ` | ` in `gate: make | ship: auto`. */
const SEPARATOR = " \\| |[;,] |[；，] ?| {2}";
/** One space may be part of a command, so it separates only a term whose value is known. */
const SPACE_BEFORE_TERM = ` (?=ship: (?:${[...MEANINGS.keys()].join("|")})\\b)`;
/** Matches `auto`, up to the next term or the end of the line. */
const VALUE = `(?<value>.*?)(?:${SEPARATOR}| (?=[\\w*\`-]{1,20}[:：])|$)`;
const LABEL = `${EMPHASIS}ship${EMPHASIS} ?[:：]${EMPHASIS}\\s*`;
/** Quoted text is matched too, so that a `ship:` inside it is passed over. */
const TERM = new RegExp(
  `(?:(?<start>${LINE_START})|${SEPARATOR}|${SPACE_BEFORE_TERM})${LABEL}${VALUE}|${QUOTED}`,
  "giu",
);

/** Takes `ship:` out of a project's lines. It is no field of a contract, so a goal's text can never set it. */
export function takeShipping(text: string): { shipping?: Shipping; rest: string } {
  // A text of this length is refused later, and must not be searched first.
  if (text.length > MAX_CONTRACT_LENGTH) return { rest: text };
  const found = new Set<Shipping>();
  const withoutTerm = (line: string): string => {
    const term = [...line.matchAll(TERM)].find(({ groups }) => groups?.value !== undefined);
    if (!term) return line;
    const { start, value = "" } = term.groups ?? {};
    found.add(meaningOf(value));
    const [before, following] = [line.slice(0, term.index), line.slice(term.index + term[0].length)];
    if (start !== undefined) return withoutTerm(following);
    return withoutTerm(following ? `${before} | ${following}` : before);
  };
  const rest = text
    .split(/\r\n?|[\n\u2028\u2029]/)
    .map(withoutTerm)
    .join("\n");
  if (found.size > 1) throw new Refusal("ship: is given as both auto and manual. Keep one.");
  return { shipping: [...found][0], rest };
}

function meaningOf(value: string): Shipping {
  const word = narrowed(value).replace(/^[*_`"'“‘\s]{1,8}|[*_`"'”’\s.,;!。]{1,8}$/g, "");
  const meaning = MEANINGS.get(word.toLowerCase());
  if (meaning) return meaning;
  throw new Refusal(
    `ship: takes auto or manual${word && `, and "${oneLine(word, 40)}" is neither`}. With ship: auto, a goal's pull request opens as soon as the goal is complete.`,
  );
}
