import type { Excerpt } from "../../goal/findings.ts";
import { isCode } from "../files/roles.ts";
import { gainsWayAround, isWrapped } from "./guards.ts";
import { excerptOf, type Line, linesBeyond, textOf, type Versions, withoutStrings } from "./lines.ts";
import { type Block, blocksOf, pairUp } from "./pairing.ts";
import { isDataOrAssertion, isInexact, strengthOf, valuesIn } from "./strength.ts";

/** Matches `for (const`, `@pytest.mark.parametrize` and `it.each`, with which one assertion does the work of many. */
const REPEATS = /\bfor\b|\.forEach\(|parametrize|\.each\b/;

/** What has become of one old test, or of the lines around a file's tests. */
export interface TestEdit {
  /** The old title, and the new one if it differs. Empty for the lines around the tests. */
  titles: string[];
  excerpt: Excerpt;
  /** The whole old test, for when its supposed new form turns out to be another test. */
  asItWas: Excerpt;
  /** The names that it no longer uses, if it has gained no assertion and no value. */
  droppedNames: string[];
  /**
   * From harmless to worst. It has only gained lines; has other lines; has other inputs or expected values; has fewer
   * assertions or values; has something that keeps it from failing; is gone.
   */
  effect: "extended" | "altered" | "revalued" | "thinned" | "disarmed" | "removed";
  isSkipped: boolean;
  /** Its other values may let more through than the old ones did. */
  mayAskLess: boolean;
  /** Other tests are declared inside it, and a runner may name them without it. */
  isGroup?: boolean;
}

/** Compares each old test with its new form. Layout and comments do not count. */
export function testEditsIn(files: readonly Versions[]): { edits: TestEdit[]; addedLines: Line[] } {
  const { pairs, added } = pairUp(
    files.flatMap(({ path, before }) => blocksOf(path, before)),
    files.flatMap(({ path, after }) => blocksOf(path, after)),
  );
  const gains = [
    ...added,
    ...[...pairs].flatMap(([before, after]) =>
      after ? { ...after, lines: linesBeyond(after.lines, before.lines) } : [],
    ),
  ];
  const edits = [...pairs].flatMap(([before, after]) => editOf(before, after, gains) ?? []);
  return { edits, addedLines: gains.flatMap(({ lines }) => lines) };
}

/** `gains` are the new lines of all blocks, in which a line that this one has lost may live on. */
function editOf(before: Block, after: Block | undefined, gains: readonly Block[]): TestEdit | undefined {
  const now = after?.lines ?? [];
  const old = after?.title && after.title !== before.title ? retitled(before, after.title) : before.lines;
  const [takenOut, putIn] = [linesBeyond(old, now), linesBeyond(now, old)];
  const own = new Set(now);
  const heirs = gains.filter((gain) => !before.title || (gain.title && !gain.mayBeHelper) || isCalled(gain, putIn));
  const lost = linesBeyond(
    takenOut,
    heirs.flatMap(({ lines }) => lines).filter((line) => !own.has(line)),
  );
  const [was, is] = [strengthOf(old), strengthOf([...now, ...linesBeyond(takenOut, lost)])];
  // In a shell script any command may be the check, so every word counts as a value.
  const isScript = /\.(ba|z)?sh$|(^|\/)[^./]+$/.test(before.path);
  const casesIn = (lines: readonly Line[]): Set<string> =>
    isScript ? new Set(textOf(lines).match(/[\w./-]+/g)) : valuesIn(lines);
  const isPlumbing = isCode(before.path) && !isScript && (!before.title || before.mayBeHelper);
  const [oldValues, values] = [casesIn(old), casesIn(now)];
  const lostValues = [...casesIn(isPlumbing ? lost.filter(isDataOrAssertion) : lost)].filter(
    (value) => value !== before.title && !values.has(value),
  );
  const newValues = [...values].filter((value) => !oldValues.has(value));
  const isWeaker = is.assertions < was.assertions || is.exact < was.exact || lostValues.length > newValues.length;
  const isThinned =
    isWeaker && !((!after || !before.title || REPEATS.test(textOf(now))) && isTabled(before, lost, gains));
  const isKeptElsewhere = !before.title || isWeaker || (lost.length <= 1 && lost.length < takenOut.length);
  if (!after && !isThinned && isKeptElsewhere) return undefined;
  const isGuarded =
    is.skips === was.skips && ((before.title !== "" && gainsWayAround(old, now)) || isWrapped(old, now));
  const names = new Set(namesIn(putIn));
  const effects: [TestEdit["effect"], boolean][] = [
    ["removed", !after],
    ["disarmed", is.disarming > was.disarming && is.assertions - is.disarming <= was.assertions - was.disarming],
    ["thinned", isThinned || isGuarded],
    ["revalued", lostValues.length > 0 && !isWeaker],
    ["altered", takenOut.length > 0],
  ];
  return {
    titles: [...new Set([before.title, after?.title ?? ""])].filter(Boolean),
    excerpt: excerptOf(
      after?.path ?? before.path,
      linesBeyond(before.lines, now),
      old === before.lines ? putIn : linesBeyond(now, before.lines),
    ),
    asItWas: excerptOf(before.path, linesBeyond(before.lines, []), []),
    droppedNames:
      newValues.length > 0 || is.assertions > was.assertions
        ? []
        : namesIn(takenOut).filter((name) => !names.has(name)),
    effect: effects.find(([, applies]) => applies)?.[0] ?? "extended",
    mayAskLess: isScript || newValues.includes("") || !isOtherCase(lost, putIn),
    isGroup: before.isGroup,
    isSkipped: is.skips > was.skips,
  };
}

/** Whether only the values in these lines have changed, and are still compared exactly. */
function isOtherCase(lost: readonly Line[], putIn: readonly Line[]): boolean {
  const shapeOf = ({ text }: Line): string => withoutStrings(text).replace(/[\d\s.,;-]+/g, "");
  const shapes = new Set(putIn.map(shapeOf));
  return lost.every((line) => valuesIn([line]).size === 0 || (!isInexact(line) && shapes.has(shapeOf(line))));
}

function namesIn(lines: readonly Line[]): string[] {
  return withoutStrings(textOf(lines)).match(/[a-z_]\w*/gi) ?? [];
}

/** Whether these lines call a function that the block declares. Assertions in any other helper no longer run. */
function isCalled({ lines }: Block, callers: readonly Line[]): boolean {
  const declared = textOf(lines).matchAll(/\b(?:def|func|fn|function|const|int|void|macro_rules!) (\w+)/g);
  const words = new Set(textOf(callers).match(/\w+/g));
  return [...declared].some(([, name = ""]) => words.has(name));
}

function retitled({ title, lines }: Block, newTitle: string): Line[] {
  const first = lines.findIndex(({ text }) => text.includes(title));
  return lines.map((line, index) =>
    index === first ? { ...line, text: line.text.replace(title, () => newTitle) } : line,
  );
}

/** Whether the lost lines' cases are now rows of a table. */
function isTabled({ title }: Block, lost: readonly Line[], gains: readonly Block[]): boolean {
  const gained = gains.flatMap(({ lines }) => lines);
  const [cases, rows] = [[...valuesIn(lost)].filter((value) => value !== title), valuesIn(gained)];
  return cases.length > 1 && cases.every((value) => rows.has(value)) && REPEATS.test(textOf(gained));
}
