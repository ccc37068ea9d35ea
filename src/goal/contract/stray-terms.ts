import { narrowed } from "../../util/input-method.ts";
import { code } from "../../util/markdown.ts";
import { parseCost, parseDuration, parseTokens, parseTurns } from "../amounts.ts";
import { isKnownProgram } from "../gate-syntax.ts";
import { type Contract, PROSE_FIELDS } from "../terms.ts";
import { isMeasured } from "./pasted.ts";

/** Matches the name in `max tokens: 50k` or `--timeout=1h`, before its value. */
const NAMED_VALUE =
  /(?<![\w-])(?:((?:max(?:imum)? )?\w[\w-]{0,30}(?: limit)?)[:：] {0,40}|(?:--|—)([\w-]{1,30})[= ])(?=([^\s。、;]{1,200}(?: (?:s|sec|min|minutes?|hours?|seconds?)\b)?))/gi;

/** Each enforced field, the names that people give it, and a reader that throws or returns false for a bad value. */
const READERS: [field: string, names: RegExp, read: (word: string) => unknown][] = [
  ["gate", /^gate$/, isKnownProgram],
  ["protect", /^protect$/, (word) => /[/*]|\.\w/.test(word)],
  ["budget", /^(max(imum)? )?(budget|tokens?)( budget| limit)?$|^limit$/, parseTokens],
  ["turns", /^(max(imum)? )?(turn|iter(ation)?|round)s?( limit)?$|^max(imum)? (steps|attempts|loops)$/, parseTurns],
  ["time", /^(max(imum)? )?(time(out)?|runtime|deadline)( limit)?$|^max(imum)? duration$|^limit$/, parseDuration],
  ["cost", /^(max(imum)? )?(cost|spend|budget)( usd| limit)?$|^limit$/, parseCost],
];

const STRAY_SHIP =
  "⚠ The `ship: auto` in the goal is only text. Under /project, that line holds for every new goal in this folder.";

/** Warns of prose that looks like a gate, a protected path, a limit or `ship: auto`, since prose is not enforced. */
export function warnOfStrayTerms(contract: Contract): string[] {
  const prose = [contract.objective, ...PROSE_FIELDS.map(([field]) => contract[field])].join("\n");
  const warnings = new Map<string, string>();
  for (const [, label, flag = "", word = ""] of narrowed(prose.replaceAll("，", " "))
    .replace(/`+[^`]*`+/g, "")
    .matchAll(NAMED_VALUE)) {
    const name = (label ?? flag).toLowerCase();
    if (name === "ship" && /^auto\b/i.test(word) && !contract.ship) warnings.set(name, STRAY_SHIP);
    const [field] =
      READERS.find(([, names, read]) => names.test(name.replace(/[_-]/g, " ")) && reads(read, word)) ?? [];
    if (field && (field === "protect" || !isMeasured(word)))
      warnings.set(
        field,
        `⚠ The ${code(name)} in the goal is only text. To enforce it, put ${field}: and its value on a line of their own (in a chat, after /goal edit).`,
      );
  }
  return [...warnings.values()];
}

function reads(read: (word: string) => unknown, word: string): boolean {
  try {
    return Boolean(read(word));
  } catch {
    return false;
  }
}
