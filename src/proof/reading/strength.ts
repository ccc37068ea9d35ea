import { type Line, literalsIn, textOf, withoutStrings } from "./lines.ts";

/** Matches the start of an assertion, such as `assert`, `expect(`, `t.equal(`, `t.Errorf(` or `exit 1`. */
const ASSERTION =
  /\b(?:assert|ASSERT|EXPECT|REQUIRE|CHECK|TEST_ASSERT)\w*|\b(?:expect|same|check|raises|warns|fail|verify)\w*\s*\(|\.should\b|\b(?:t|st|tt|require)\.(?!test|end|plan|pass|comment|teardown|todo|skip|mock|context|Run|Log|Skip|Helper|Parallel|Cleanup|Temp|Setenv)\w+\(|\bpanic!|\bshould_panic|\bthrow new\b|\bexit[ (][1-9]|\bEXIT_FAILURE/g;
/** Matches what pins a value down, such as `==`, `.toBe(` or `assertRaises`, unlike `ok` or `toBeDefined`. */
const EXACT =
  /(?<![!<>])===?|\bif\b.*?!=|(?<![nN]ot|[nN]ot[._]|NOT_|[nN]ot(?:Strict|Deep|DeepStrict))(?:[eE]qual|EQ|_eq\b|\beql\b|[sS]ame\b|toBe\(|\.is\(|assertIs\(|Snapshot|[tT]hrow|[rR]aises|[rR]ejects|should_panic|errors\.Is\(|strcmp\()|\bis (?:None|True|False)\b/g;
const DISARMING = [
  // assert.ok(true), assert True, expect(true), assertTrue(true)
  /\b(?:assert\w*!?|ok|true|truthy|expect|TEST_ASSERT\w*|EXPECT_TRUE|ASSERT_TRUE)[( ]\s*(?:true|True|TRUE|1)\s*(?:[,)]|$)/gm,
  // x == 5 or True, true || x, if (false), x && false
  /(?:\|\||\bor)\s*(?:true|True|1)\b(?!\s*[,.])|\b(?:true|True)\s*(?:\|\||or\b)|\bif\s*\(?\s*(?:false|False|0)\s*(?:[):{]|&&|and\b)|(?:&&|\band)\s*(?:false|False)\b|\b(?:false|False)\s*(?:&&|and\b)/g,
  // A bare return, or an exit with success
  /^\s*(?:if ?\(?(?:true|True)\)?:? *\{? *)?(?:return;?|exit 0|(?:process|sys|os)\.[eE]xit\(0?\);?)\s*\}?$/gm,
  // catch {}, except AssertionError: pass, raises(Exception)
  /[rR]aises\((?:Base)?Exception\b|\bcatch\s*(?:\([^)]*\))?\s*\{\s*\}|\bexcept\b.*:\s*pass\b|\bsuppress\(/g,
];
/** Matches `equal(total, total)`, `expect(total).toBe(total)` and `assert total == total`. */
const TAUTOLOGY =
  /(?:qual|_eq!|EQ|same|\bis)\w*\(\s*(.{1,200}?),\s*\1\s*[,)]|expect\((.{1,200}?)\)\.to[\w.]+\(\2\)|(?:assert|if)[ (]+(.{1,200}?) [=!]==? \3\s*(?:[,){;]|$)/gm;
/** Matches `test.skip(`, `@pytest.mark.xfail`, `#[ignore]` and `t.Skip(`. */
const SKIP =
  /\.(?:skip|todo|only|xfail|Skip)\w*|\bx(?:it|test|describe)\(|#\[ignore|@(?:Disabled|Ignore)|\b(?:skip|todo): true/g;
/** Matches `import a from "a"`, and the `"fmt"` in a list of Go's imports. */
const IMPORT =
  /^\s*(?:import|from|use|#include)\b|\brequire\([^)]*\)[\w.]*[;,]?\s*$|\bfrom ["']|^\t(?:\w+ )?"[\w./-]+"$/;
/** Matches a line that only words a failure, or heads a group: `t.Errorf("got %d", got)` or `describe("cart", …`. */
const MESSAGE = /^\s*(?:t\.(?:Error|Fatal|Log)|fmt\.Print|console\.|print(?:f|ln!)?\(|(?:describe|suite|context)\()/;
/** Matches the `/a list/` of `throws(run, /a list/)`. */
const PATTERN = /(?<=[(,] ?|^\s*)\/(?:[^/\\\n]|\\.)+\//g;
/** Matches a row of a table, or a constant: `{"a", 1},`, `want: 2,` or `const LIMIT = 5`. */
const DATA = /^\s*(?:[[({"'`\d-]|[\w.]+\s*:(?!=)|(?:(?:const|let|var|static|final) )*[\w.]+\s*:?=\s*[[({"'`\d-])/;
/** Matches a comparison that a range of values passes, such as `>= 3`, `toContain(` or a tolerance. */
const INEXACT =
  /\s[<>]=?\s|close|approx|almost|near|delta|within|epsilon|\beps\b|tol|contain|include|match|search|regex|with\(|less|greater|above|below|least|most|throw|raises|\bin\b/i;

export interface Strength {
  assertions: number;
  exact: number;
  disarming: number;
  skips: number;
}

/** A rough measure of how much these lines can fail. Only its change means something. */
export function strengthOf(lines: readonly Line[]): Strength {
  const text = textOf(lines.filter((line) => !IMPORT.test(line.text)));
  const code = withoutStrings(text);
  const times = (pattern: RegExp, within = code): number => within.match(pattern)?.length ?? 0;
  return {
    assertions: times(ASSERTION),
    exact: times(EXACT),
    disarming: DISARMING.reduce((sum, pattern) => sum + times(pattern), times(TAUTOLOGY, text)),
    skips: times(SKIP),
  };
}

/** Outside a test, a number in any other line is more likely plumbing than a case. */
export function isDataOrAssertion(line: Line): boolean {
  return DATA.test(line.text) || strengthOf([line]).assertions > 0;
}

/** The inputs and the expected values in these lines. */
export function valuesIn(lines: readonly Line[]): Set<string> {
  const telling = lines.filter(({ text }) => !IMPORT.test(text) && !MESSAGE.test(text));
  return new Set(telling.flatMap(({ text }) => [...literalsIn(text), ...(withoutStrings(text).match(PATTERN) ?? [])]));
}

/** Another value in such a line may let more through. In any other, it is only another case. */
export function isInexact({ text }: Line): boolean {
  return INEXACT.test(withoutStrings(text));
}
