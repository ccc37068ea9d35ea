import { fingerprint, head } from "../../util/text.ts";
import { type Entry, TooLarge } from "./entry.ts";
import type { Outcome, TestReport } from "./report.ts";

const MAX_NAMES = 200_000;
const MAX_NAME_LENGTH = 1000;
const BEST_FIRST: readonly Outcome[] = ["passed", "skipped", "failed"];

/** Tests that share a name get the worst of their outcomes, since a number would shift when one is added. */
export function toReport(entries: readonly Entry[], roots: readonly string[]): TestReport | undefined {
  const tests = new Map<string, Outcome>();
  const unloaded = new Set<string>();
  for (const { parts, outcome } of entries) {
    const name = nameOf(parts, roots);
    if (!name) continue;
    if (outcome === "unloaded") unloaded.add(name);
    else if (BEST_FIRST.indexOf(outcome) >= BEST_FIRST.indexOf(tests.get(name) ?? "passed")) tests.set(name, outcome);
  }
  if (tests.size + unloaded.size > MAX_NAMES) throw new TooLarge();
  if (tests.size + unloaded.size === 0) return undefined;
  for (const name of unloaded) tests.delete(name);
  const sorted = [...tests].sort(([a], [b]) => (a < b ? -1 : 1));
  return { tests: Object.fromEntries(sorted), unloaded: [...unloaded].sort() };
}

function nameOf(parts: readonly string[], roots: readonly string[]): string {
  let name = parts
    .map((part) => part.replace(/\s+/g, " ").trim())
    .filter(Boolean)
    .join(" > ");
  for (const root of roots) name = name.replaceAll(`${root}/`, "");
  return name.length <= MAX_NAME_LENGTH ? name : `${head(name, MAX_NAME_LENGTH - 12)}${fingerprint(name)}`;
}
