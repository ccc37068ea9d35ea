import { Refusal } from "../../util/errors.ts";
import { looksLikeAmount } from "../amounts.ts";
import { isKnownProgram, parseGate } from "../gate-syntax.ts";
import type { Contract } from "../terms.ts";
import { fieldNamed, isLimit, isOwnLimitName, QUOTED, SPELLINGS, setLimit } from "./fields.ts";

const MAX_FLAGS = 30;
/** With `FLAG_VALUE`, matches `--budget 500k` or `--gate="npm test"`. */
const FLAG = `(?:--|[—–]-?)(${SPELLINGS.turns}|budget|time|cost|gate)(=|[^\\S\\n]+)`;
const UNIT = "(?: (?:k|million|tokens|turns|usd|dollars?|sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|\\d+[ms]|\\d{3}))*";
const FLAG_VALUE = `(?:(${QUOTED})|([^\\s"'\`“”‘’]+${UNIT}))`;
const LEADING_FLAG = new RegExp(`^${FLAG}${FLAG_VALUE}(?!\\S)`, "i");
const TRAILING_FLAG = new RegExp(`(?<!\\S)${FLAG}${FLAG_VALUE}$`, "i");
const UNQUOTED_GATE = /(?<!\S)(?:--|[—–]-?)gate[= ][\w./][^\n`]{0,1000}$/i;
const ARTICLE = /\b([Tt]he|an?|its|our|my|new)\s+$/;
const VERB_BEFORE_MENTION = /\b(make|keep|get|let|implement|support|document|why|when)\s+$/i;
const WORD_AFTER_MENTION =
  /^\S+\s+((flag|option|argument|parameter|switch|support|handling|parsing)s?|is|should|must|does|[a-z]{3,}ly)\b/i;

/** Moves the flags at either end of the objective into `contract`, and returns the text between them. */
export function takeFlags(contract: Contract, objective: string): string {
  const leading: RegExpExecArray[] = [];
  const trailing: RegExpExecArray[] = [];
  let rest = objective;
  for (let flag = LEADING_FLAG.exec(rest); flag && !isMention(flag); flag = LEADING_FLAG.exec(rest)) {
    leading.push(flag);
    rest = rest.slice(flag[0].length).trimStart();
    if (flag[1]?.toLowerCase() === "gate" && flag[2] !== "=" && !flag[3] && /^[^-—–]/.test(rest)) throw unquotedGate();
  }
  for (let flag = TRAILING_FLAG.exec(rest); flag && !isMention(flag); flag = TRAILING_FLAG.exec(rest)) {
    if (trailing.unshift(flag) > MAX_FLAGS) throw new Refusal(`A goal ends in at most ${MAX_FLAGS} flags. Drop some.`);
    rest = rest.slice(0, flag.index).trimEnd();
  }
  const stray = UNQUOTED_GATE.exec(rest);
  if (stray && !isMention(stray)) throw unquotedGate();
  for (const [, name = "", , quoted, bare = ""] of [...leading, ...trailing]) {
    const field = fieldNamed(name);
    const value = quoted?.slice(1, -1) ?? bare;
    if (isLimit(field)) setLimit(contract.limits, field, value);
    else contract.gates.push(parseGate(value));
  }
  return rest;
}

/** Whether the sentence talks about a flag, as in "fix the --time flag", and does not set it. */
function isMention({
  0: flag,
  1: name = "",
  2: separator,
  3: quoted,
  4: bare = "",
  index,
  input,
}: RegExpExecArray): boolean {
  // After a program's name, a flag such as `--max-iterations` belongs to that program.
  const line = input.slice(0, index).split("\n").at(-1) ?? "";
  if (!isOwnLimitName(name) && !/^gate$/i.test(name) && line.split(/\s+/).some(isCommandWord)) return true;
  if (quoted || looksLikeAmount(bare)) return false;
  const before = input.slice(Math.max(0, index - 12), index);
  // Any word can be a gate's command, so a verb before `--gate` is not enough to treat the flag as prose.
  const followsVerb = VERB_BEFORE_MENTION.test(before) && !/^\W+gate/i.test(flag);
  const isInSentence = followsVerb || WORD_AFTER_MENTION.test(flag);
  return ARTICLE.test(before) || (separator !== "=" && isInSentence);
}

function isCommandWord(word: string): boolean {
  return isKnownProgram(word) && !["make", "go", "test"].includes(word);
}

function unquotedGate(): Refusal {
  return new Refusal('Cannot tell where the --gate command ends. Write --gate "npm test", or `--gate` if it is prose.');
}
