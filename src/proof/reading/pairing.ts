import { isCode } from "../files/roles.ts";
import { essenceOf, linesOf, textOf } from "./lines.ts";
import { linesAround, type TestBlock, testsIn } from "./test-blocks.ts";

/** Below this, a new test is not an old one under another title. */
const LEAST_LIKENESS = 0.6;

/** A test, or with an empty title the lines around a file's tests. */
export interface Block extends TestBlock {
  path: string;
}

export function blocksOf(path: string, text: string): Block[] {
  const tests = isCode(path) || path.endsWith(".bats") ? testsIn(text) : [];
  const around = { title: "", lines: isCode(path) ? linesAround(text, tests) : linesOf(text) };
  return text ? [around, ...tests].map((block) => ({ ...block, path })) : [];
}

/** Finds each changed old block's new form, wherever it has moved. Blocks that are as they were are left out. */
export function pairUp(
  old: readonly Block[],
  now: readonly Block[],
): { pairs: Map<Block, Block | undefined>; added: Block[] } {
  const keyOf = ({ title, lines }: Block): string => `${title}\n${essenceOf(textOf(lines))}`;
  const alike = new Map<string, Block[]>();
  for (const block of now) alike.set(keyOf(block), [...(alike.get(keyOf(block)) ?? []), block]);
  const changed = old.filter((block) => !alike.get(keyOf(block))?.shift());
  const free = new Set([...alike.values()].flat());
  const words = new Map(
    [...changed, ...free].map((block) => [block, new Set(textOf(block.lines).replace(block.title, "").match(/\w+/g))]),
  );
  const likeness = (before: Block, after: Block): number => {
    const [own = new Set(), others = new Set()] = [words.get(before), words.get(after)];
    return [...own].filter((word) => others.has(word)).length / Math.max(1, own.size, others.size / 2);
  };
  const pairs = new Map<Block, Block | undefined>(changed.map((block) => [block, undefined]));
  const pair = (mayPair: (before: Block, after: Block) => boolean, least = 0): void => {
    const candidates = changed
      .filter((before) => !pairs.get(before))
      .flatMap((before) =>
        [...free]
          .filter((after) => mayPair(before, after))
          .map((after) => ({ before, after, score: likeness(before, after) })),
      )
      .filter(({ score }) => score >= least);
    for (const { before, after } of candidates.sort((a, b) => b.score - a.score))
      if (!pairs.get(before) && free.delete(after)) pairs.set(before, after);
  };
  pair((before, after) => before.title === after.title && before.path === after.path);
  pair((before, after) => before.title !== "" && before.title === after.title);
  pair((before, after) => Boolean(before.title) === Boolean(after.title), LEAST_LIKENESS);
  return { pairs, added: [...free] };
}
