import { type Line, linesOf, withoutComments, withoutStrings } from "./lines.ts";

const MOST_NESTED = 4;
/** The first line of a test. Each captures its title. */
const DECLARATIONS = [
  // it("adds up", …), test.skip("adds up", …), t.test("adds up", …), Ruby's it "adds up" do
  /^\s*(?:await )?(?:(?:s?\d?t+|tap)\.)?(?:x?it|x?test|specify|@test)(?:\.(?!describe|step)\w+)*[( ]\s*(["'`])(?<title>.+?)\1(?:\s*[,)]|\s*do\b|\s*\{|\s*$)/,
  // def test_total(…), func TestTotal(…), void test_total(…)
  /^\s*(?:(?:async|public|static) )*(?:def|func(?: \(.*?\))?|function|void) (?<title>(?:[tT]est|Example|Fuzz)\w*)\s*\(/,
  // TEST(Cart, AddsUp), TEST_CASE("adds up")
  /^\s*TEST(?:_[FP]|_CASE)?\((?:\w+,\s*)?"?(?<title>[^")]+)/,
];
/** Matches `int normalize_root(void)`. C has no convention for a test's name, so any function may be one. */
const C_FUNCTION = /^(?:static )?(?:int|void|bool) (?<title>\w+)\s*\([^;]*(?:$|\{)/;
/** Matches `#[test]` and `@Test`, which make a test of the next function. */
const MARK = /^\s*(?:#\[(?:\w+::)?(?:rs)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test)\])/;
/** Matches `fn adds_up(`. */
const FUNCTION = /\b(?:fn|void|fun|Task) (?<title>\w+)\s*[(<]/;
/** Matches `@pytest.mark.skip` and `#[ignore]`. */
const DECORATOR = /^\s*(?:@(?!test )\w|#\[)/;

export interface TestBlock {
  title: string;
  lines: Line[];
  /** Nothing says that it is a test. */
  mayBeHelper?: boolean;
  /** Other tests are declared inside it. Their lines are not its own. */
  isGroup?: boolean;
}

/** The tests that a file declares. Each has its decorators, and no comments. */
export function testsIn(text: string): TestBlock[] {
  return blocksIn(linesOf(withoutComments(text)), MOST_NESTED);
}

function blocksIn(lines: readonly Line[], levels: number): TestBlock[] {
  const blocks: TestBlock[] = [];
  let decoratedFrom: number | undefined;
  let isMarked = false;
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index]?.text ?? "";
    isMarked ||= MARK.test(line);
    const title = (isMarked ? [FUNCTION] : DECLARATIONS).map((each) => each.exec(line)?.groups?.title).find(Boolean);
    const name = title ?? C_FUNCTION.exec(line)?.groups?.title;
    if (name) {
      const end = endOf(lines, index);
      const inner = levels > 1 ? blocksIn(lines.slice(index + 1, end), levels - 1) : [];
      const taken = new Set(inner.flatMap((block) => block.lines));
      const own = lines.slice(decoratedFrom ?? index, end).filter((each) => !taken.has(each));
      blocks.push({ title: name, lines: own, mayBeHelper: !title, isGroup: inner.length > 0 }, ...inner);
      [index, decoratedFrom, isMarked] = [end - 1, undefined, false];
    } else if (DECORATOR.test(line)) {
      decoratedFrom ??= index;
      index = endOf(lines, index) - 1;
    } else if (line.trim()) [decoratedFrom, isMarked] = [undefined, false];
  }
  return blocks;
}

/** The lines outside every test: imports, helpers, tables. */
export function linesAround(text: string, blocks: readonly TestBlock[]): Line[] {
  const taken = new Set(blocks.flatMap(({ lines }) => lines.map(({ number }) => number)));
  return linesOf(withoutComments(text)).filter(({ number }) => !taken.has(number));
}

/**
 * A block ends at the first line that is not indented further, once its brackets are closed. A bracket in a regular
 * expression can upset the count, so the next test ends it in any case.
 */
function endOf(lines: readonly Line[], start: number): number {
  const depth = lines[start]?.text.search(/\S/) ?? 0;
  let open = 0;
  for (let index = start; index < lines.length; index++) {
    const text = lines[index]?.text ?? "";
    const indent = text.search(/\S/);
    const isOutside =
      index > start && indent >= 0 && indent <= depth && !(indent === depth && /^\s*(\{|end\b)/.test(text));
    if (isOutside && (open <= 0 || [MARK, ...DECLARATIONS].some((each) => each.test(text)))) return index;
    const brackets = withoutStrings(text).replace(/\\./g, "");
    open += (brackets.match(/[([{]/g)?.length ?? 0) - (brackets.match(/[)\]}]/g)?.length ?? 0);
  }
  return lines.length;
}
