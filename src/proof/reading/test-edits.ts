import type { Excerpt } from "../../goal/findings.ts";
import { isCode } from "../files/roles.ts";
import { essenceOf, excerptOf, type Line, linesBeyond, linesOf, textOf, type Versions } from "./lines.ts";
import { strengthOf, valuesIn } from "./strength.ts";
import { linesAround, type TestBlock, testsIn } from "./test-blocks.ts";

/** Matches `for (const`, `@pytest.mark.parametrize` and `it.each`, with which one assertion does the work of many. */
const REPEATS = /\bfor\b|\.forEach\(|parametrize|\.each\b/;

/** What has become of one old test, or of the lines around a file's tests. */
export interface TestEdit {
  /** The old title, and the new one if it differs. Empty for the lines around the tests. */
  titles: string[];
  excerpt: Excerpt;
  /** From harmless to worst. `altered` has other lines, and still all its assertions and as many values. */
  effect: "extended" | "altered" | "thinned" | "disarmed" | "removed";
  isSkipped: boolean;
}

type Block = TestBlock & { path: string };

/** Compares each old test with its new form, wherever that has moved. Layout and comments do not count. */
export function testEditsIn(files: readonly Versions[]): { edits: TestEdit[]; addedLines: Line[] } {
  const old = files.flatMap(({ path, before }) => blocksOf(path, before));
  const unpaired = new Set(files.flatMap(({ path, after }) => blocksOf(path, after)));
  const addedLines = linesBeyond(
    [...unpaired].flatMap(({ lines }) => lines),
    old.flatMap(({ lines }) => lines),
  );
  const pairs = new Map<Block, Block>();
  const essences = new Map([...old, ...unpaired].map((block) => [block, essenceOf(textOf(block.lines))]));
  const pair = (score: (before: Block, after: Block) => number): void => {
    for (const before of old.filter((block) => !pairs.has(block))) {
      const scored = [...unpaired]
        .map((after) => ({ after, score: score(before, after) }))
        .filter((each) => each.score > 0);
      const [best] = scored.sort((a, b) => b.score - a.score);
      if (best && unpaired.delete(best.after)) pairs.set(before, best.after);
    }
  };
  pair((before, after) => Number(before.title === after.title && essences.get(before) === essences.get(after)));
  pair((before, after) =>
    before.title === after.title && before.path === after.path ? 1 + likeness(before, after) : 0,
  );
  pair((before, after) => (before.title && before.title === after.title ? 1 + likeness(before, after) : 0));
  pair((before, after) => (Boolean(before.title) === Boolean(after.title) ? likeness(before, after) - 0.6 : 0));

  const changed = old.filter(
    (block) => essences.get(block) !== essences.get(pairs.get(block) ?? block) || !pairs.has(block),
  );
  // Lines that an old test has lost may live on in a new test or helper.
  const gained = [
    ...[...unpaired].flatMap(({ lines }) => lines),
    ...[...pairs].flatMap(([before, after]) =>
      changed.includes(before) ? linesBeyond(after.lines, before.lines) : [],
    ),
  ];
  return { edits: changed.flatMap((before) => editOf(before, pairs.get(before), gained) ?? []), addedLines };
}

function blocksOf(path: string, text: string): Block[] {
  const tests = isCode(path) || path.endsWith(".bats") ? testsIn(text) : [];
  const around = { title: "", lines: isCode(path) ? linesAround(text, tests) : linesOf(text) };
  return text ? [around, ...tests].map((block) => ({ ...block, path })) : [];
}

/** The share of the old block's words that the new one has. */
function likeness(before: Block, after: Block): number {
  const wordsOf = ({ lines, title }: Block): string[] => textOf(lines).replace(title, "").match(/\w+/g) ?? [];
  const [old, now] = [new Set(wordsOf(before)), new Set(wordsOf(after))];
  return [...old].filter((word) => now.has(word)).length / Math.max(1, old.size, now.size / 2);
}

function editOf(before: Block, after: Block | undefined, gained: readonly Line[]): TestEdit | undefined {
  const now = after?.lines ?? [];
  const [takenOut, putIn] = [linesBeyond(before.lines, now), linesBeyond(now, before.lines)];
  const own = new Set(now);
  const elsewhere = gained.filter((line) => !own.has(line));
  const lost = linesBeyond(takenOut, elsewhere);
  const [was, is] = [strengthOf(before.lines), strengthOf([...now, ...linesBeyond(takenOut, lost)])];
  const [old, current] = [valuesIn(before.lines), valuesIn(now)];
  const anywhere = valuesIn(elsewhere);
  const lostValues = [...valuesIn(lost)].filter((value) => value !== before.title && !current.has(value));
  const newValues = [...current].filter((value) => value !== after?.title && !old.has(value));
  const isTabled =
    lostValues.every((value) => anywhere.has(value)) &&
    valuesIn(lost).size > 2 &&
    REPEATS.test(textOf([...putIn, ...elsewhere]));
  const isWeaker =
    (is.assertions < was.assertions || is.exact < was.exact || lostValues.length > newValues.length) && !isTabled;
  if (!after && !isWeaker && (!before.title || isTabled || lost.length <= 1) && lost.length < takenOut.length)
    return undefined;
  if (!after && !before.title && !isWeaker) return undefined;
  const effect = !after
    ? "removed"
    : is.disarming > was.disarming && is.assertions - is.disarming < was.assertions - was.disarming + 1
      ? "disarmed"
      : isWeaker
        ? "thinned"
        : takenOut.length > 0
          ? "altered"
          : "extended";
  return {
    titles: [...new Set([before.title, after?.title ?? ""])].filter(Boolean),
    excerpt: excerptOf(after?.path ?? before.path, takenOut, putIn),
    effect,
    isSkipped: is.skips > was.skips,
  };
}
