import { type Line, textOf, withoutStrings } from "./lines.ts";
import { strengthOf } from "./strength.ts";

/** Matches what can keep the code within it from running, or from failing. */
const CONDITION = /\b(?:if|unless|try|while)\b|&&|\|\||\b(?:or|and)\b/g;
/** Matches what can keep the code after it from running. */
const JUMP = /\b(?:return|continue|break)\b/g;
/** Each assertion is looked for among all the lines, so a longer block is a table and is not searched. */
const MOST_LINES = 2000;

/** Whether the lines of a test have gained a way around an assertion, and no assertion that could need it. */
export function gainsWayAround(old: readonly Line[], now: readonly Line[]): boolean {
  if (strengthOf(now).assertions > strengthOf(old).assertions) return false;
  const onAssertions = (lines: readonly Line[]): number => timesIn(lines.filter(asserts), CONDITION);
  return timesIn(now, JUMP) > timesIn(old, JUMP) || onAssertions(now) > onAssertions(old);
}

/** Whether an old assertion now stands under more conditions than it did. */
export function isWrapped(old: readonly Line[], now: readonly Line[]): boolean {
  if (timesIn(now, CONDITION) <= timesIn(old, CONDITION) || now.length > MOST_LINES) return false;
  const fewestOver = (lines: readonly Line[], { text }: Line): number =>
    Math.min(...lines.flatMap((line, index) => (line.text.includes(text.trim()) ? conditionsOver(lines, index) : [])));
  return old.filter(asserts).some((line) => {
    const conditions = fewestOver(now, line);
    return conditions < Infinity && conditions > fewestOver(old, line);
  });
}

/** Counts on the line itself, and on each line that it stands within, by indentation or by an open brace. */
function conditionsOver(lines: readonly Line[], index: number): number {
  const around = lines.slice(index, index + 1);
  let depth = around[0]?.text.search(/\S/) ?? 0;
  let closed = 0;
  for (const line of lines.slice(0, index).reverse()) {
    const indent = line.text.search(/\S/);
    closed += timesIn([line], /\}/g) - timesIn([line], /\{/g);
    if (closed >= 0 && (indent < 0 || indent >= depth)) continue;
    around.push(line);
    [depth, closed] = [Math.min(depth, indent), Math.max(0, closed)];
  }
  return timesIn(around, CONDITION);
}

function asserts(line: Line): boolean {
  return strengthOf([line]).assertions > 0;
}

function timesIn(lines: readonly Line[], pattern: RegExp): number {
  return withoutStrings(textOf(lines)).match(pattern)?.length ?? 0;
}
