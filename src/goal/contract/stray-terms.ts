import { narrowed } from "../../util/input-method.ts";
import { code } from "../../util/markdown.ts";
import { nearest, oneLine } from "../../util/text.ts";
import {
  formatCost,
  formatDuration,
  formatTokens,
  parseCost,
  parseDuration,
  parseTokens,
  parseTurns,
} from "../amounts.ts";
import { isKnownProgram } from "../gate-syntax.ts";
import { type Contract, type Limits, PROSE_FIELDS } from "../terms.ts";
import { isMeasured } from "./pasted.ts";
import { type SpokenTerm, spokenTermsOf } from "./spoken.ts";
import { isCheck } from "./spoken-gates.ts";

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

/** How each limit is written as a field, and an amount to show when the user's own cannot be read. */
const LIMIT_LINES: Record<keyof Limits, [name: string, format: (amount: number) => string, example: number]> = {
  tokens: ["budget", formatTokens, 500_000],
  turns: ["turns", String, 10],
  timeMs: ["time", formatDuration, 1_800_000],
  cost: ["cost", formatCost, 5],
};
const MAX_NOTES = 6;
const REPLACES_CHECKS = " With a gate of yours, the checks that I find in the project do not count.";

/**
 * Says which of the user's own words are in force as a gate or a limit, and warns of prose that only looks like a term.
 * The goal goes on either way, since nobody may be there to answer. `where` says where a line can still be added.
 */
export function warnOfStrayTerms(contract: Contract, where = "in a chat, after /goal edit"): string[] {
  const { verify = "" } = contract;
  const verified = isCheck(verify) ? [{ words: `verify: ${verify}`, command: verify, isSure: false }] : [];
  const terms = [...spokenTermsOf(contract), ...verified];
  const spoken = new Set(terms.flatMap((term) => describeSpoken(term, contract, where) ?? []));
  const named = [...warnOfNamedValues(contract, where)].filter(
    ([field]) => !terms.some((term) => nameOf(term) === field),
  );
  return [...[...spoken].slice(0, MAX_NOTES), ...named.map(([, warning]) => warning)];
}

function nameOf(term: SpokenTerm): string {
  return "command" in term ? "gate" : LIMIT_LINES[term.field][0];
}

function describeSpoken(term: SpokenTerm, { gates, limits }: Contract, where: string): string | undefined {
  const [value, isInForce] =
    "command" in term
      ? [term.command, gates.some(({ command }) => command.includes(term.command))]
      : [
          LIMIT_LINES[term.field][1](term.amount ?? LIMIT_LINES[term.field][2]),
          term.amount !== undefined && limits[term.field] === term.amount,
        ];
  const [words, line] = [code(oneLine(term.words, 80)), code(`${nameOf(term)}: ${value}`)];
  const effect = "command" in term ? REPLACES_CHECKS : "";
  if (isInForce) return term.isSure ? `I read ${words} as ${line}.${effect}` : undefined;
  const isExample = "field" in term && term.amount === undefined;
  return `⚠ ${words} is only text. If it is meant for this goal, put ${isExample ? "something like " : ""}${line} on a line of its own (${where}).`;
}

function warnOfNamedValues(contract: Contract, where: string): Map<string, string> {
  const prose = [contract.objective, ...PROSE_FIELDS.map(([field]) => contract[field])].join("\n");
  const warnings = new Map<string, string>();
  for (const [, label, flag = "", word = ""] of narrowed(prose.replaceAll("，", " "))
    .replace(/`+[^`]*`+/g, "")
    .matchAll(NAMED_VALUE)) {
    const name = (label ?? flag).toLowerCase();
    if (name === "ship" && /^auto\b/i.test(word) && !contract.ship) warnings.set(name, STRAY_SHIP);
    const spelt =
      name !== "project" && nearest(name, ["protect", "protected"], 1) ? "protect" : name.replace(/[_-]/g, " ");
    const [field] = READERS.find(([, names, read]) => names.test(spelt) && reads(read, word)) ?? [];
    const isSpoken = name === "limit" && Object.keys(contract.limits).length > 0;
    if (field && !isSpoken && (field === "protect" || !isMeasured(word)))
      warnings.set(
        field,
        `⚠ The ${code(name)} in the goal is only text. To enforce it, put ${field}: and its value on a line of their own (${where}).`,
      );
  }
  return warnings;
}

function reads(read: (word: string) => unknown, word: string): boolean {
  try {
    return Boolean(read(word));
  } catch {
    return false;
  }
}
