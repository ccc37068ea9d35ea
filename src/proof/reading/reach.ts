import { isCode } from "../files/roles.ts";
import { linesBeyond, linesOf, type Versions, withoutComments, withoutStrings } from "./lines.ts";
import { testsIn } from "./test-blocks.ts";

/** Matches what can outlast one test, such as `stats.median = …`, `beforeEach(`, `jest.mock(` and `func init(`. */
const OUTLASTS =
  /^\s*(?!(?:self|this|t|tt|tc)\.)[\w$)'"\]]+(?:\.\w+|\[.*\])+\s*=[^=]|\b(?:before|after)(?:Each|All)?\s*\(|\bautouse\b|\.(?:mock|doMock|only|chdir)\b|\bsetattr\(|\bdefineProperty\(|Object\.assign\(|func (?:init|TestMain)\(|\b[sS]et[uU]p\w*\(|pytest_\w+|\b[eE]xit\(/;

/** Whether what a file has gained may change how other tests run. A helper or a data file always may. */
export function reachesOtherTests({ path, before, after }: Versions): boolean {
  if (!isCode(path)) return before !== "";
  const added = linesBeyond(linesOf(withoutComments(after)), linesOf(withoutComments(before)));
  return testsIn(after).length === 0 || added.some(({ text }) => OUTLASTS.test(withoutStrings(text)));
}
