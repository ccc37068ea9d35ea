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
  const [was, is] = [conditionsOver(old), conditionsOver(now)];
  return [...was].some(([assertion, before]) => {
    const conditions = [...is].flatMap(([text, times]) => (text.includes(assertion) ? times : []));
    return conditions.length > 0 && Math.min(...conditions) > before;
  });
}

/** For each assertion, the fewest conditions on its line and on those that it stands within, by indent or by brace. */
function conditionsOver(lines: readonly Line[]): Map<string, number> {
  const found = new Map<string, number>();
  let around: { indent: number; open: number; conditions: number }[] = [];
  let open = 0;
  for (const line of lines.filter(({ text }) => text.trim())) {
    const [text, indent, conditions] = [line.text.trim(), line.text.search(/\S/), timesIn([line], CONDITION)];
    const before = open;
    open += timesIn([line], /\{/g) - timesIn([line], /\}/g);
    around = around.filter((outer) => outer.indent < indent || outer.open <= Math.min(before, open));
    const total = around.reduce((sum, outer) => sum + outer.conditions, conditions);
    if (asserts(line)) found.set(text, Math.min(found.get(text) ?? Infinity, total));
    around.push({ indent, open: open > before ? open : Infinity, conditions });
  }
  return found;
}

function asserts(line: Line): boolean {
  return strengthOf([line]).assertions > 0;
}

function timesIn(lines: readonly Line[], pattern: RegExp): number {
  return withoutStrings(textOf(lines)).match(pattern)?.length ?? 0;
}
