import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { parseCost, parseDuration, parseTokens, parseTurns } from "../amounts.ts";
import type { Contract, Limits } from "../terms.ts";
import { isReportedTime } from "./pasted.ts";

export type Field = Exclude<keyof Contract, "limits" | "setup" | "ship"> | keyof Limits;

export const SPELLINGS: Record<Field, string> = {
  objective: "objective|goal",
  outcome: "outcome",
  verify: "verify|verification|verified[ _-]by",
  constraints: "constraints?|preserve",
  boundaries: "boundaries|boundary|scope",
  stopWhen: "stop[ _-]?when",
  gates: "gates?",
  protect: "protect",
  skills: "skills?",
  tokens: "budget|tokens|token[ _-](?:budget|limit)",
  turns: "(?:max[ _-])?turns|max[ _-](?:iterations|rounds)|turn[ _-]limit",
  timeMs: "time|time[ _-]limit",
  cost: "cost|max[ _-]cost|cost[ _-]limit",
};
/** Matches `budget`. An unreadable limit is refused under these names, and is treated as prose under any other. */
const OWN_LIMIT_NAME = /^(budget|(max[ _-])?turns|time|cost)$/i;
/** Plausible ranges. Outside its range, a line such as `Time limit: 2 seconds` is prose and not a limit. */
const LIKELY = { tokens: [10_000, Infinity], turns: [1, 100], timeMs: [60_000, Infinity], cost: [0, 1000] } as const;
const LIMIT_PARSERS = { tokens: parseTokens, turns: parseTurns, timeMs: parseDuration, cost: parseCost };
/** Matches `"npm test"`, in any kind of quotes. */
export const QUOTED = `"[^"]*"|\`[^\`]*\`|[“„][^“”]*[”“]|‘[^’]*’|(?<!\\w)'[^']*'`;

export function fieldNamed(name: string): Field {
  const fields = Object.keys(SPELLINGS) as Field[];
  return fields.find((field) => new RegExp(`^(?:${SPELLINGS[field]})$`, "i").test(name)) ?? "objective";
}

export function isOwnLimitName(name: string): boolean {
  return OWN_LIMIT_NAME.test(name);
}

export function isLimit(field: Field): field is keyof Limits {
  return field in LIMIT_PARSERS;
}

export function isMeantAsLimit(name: string, field: keyof Limits, value: string): boolean {
  if (OWN_LIMIT_NAME.test(name) && !isReportedTime(name, value)) return true;
  return isLikelyLimit(field, readLimit(field, value) ?? Number.NaN);
}

export function isLikelyLimit(field: keyof Limits, amount: number): boolean {
  return amount >= LIKELY[field][0] && amount <= LIKELY[field][1];
}

export function readLimit(field: keyof Limits, value: string): number | undefined {
  try {
    return LIMIT_PARSERS[field](value);
  } catch {
    return undefined;
  }
}

export function setLimit(limits: Limits, field: keyof Limits, text: string): void {
  const amount = LIMIT_PARSERS[field](text);
  if ((limits[field] ?? amount) !== amount) {
    throw new Refusal(`The limit "${oneLine(text, 40)}" conflicts with another of its kind in this goal. Keep one.`);
  }
  limits[field] = amount;
}
