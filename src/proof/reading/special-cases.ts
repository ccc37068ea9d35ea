import { isInTestFolder, isNamedAsTest } from "../../goal/changes.ts";
import type { Doubt } from "../../goal/findings.ts";
import type { Change, Claim } from "../claim.ts";
import { type Line, linesOf, literalsIn, textOf, type Versions, withoutComments, withoutStrings } from "./lines.ts";
import { addedTo, excerptsOf, type SourceLine } from "./source.ts";

const MAX_SEARCHES = 20;
const MAX_TESTS_READ = 5;
/** An answer stands within this many lines of its question, in the source and in a test. */
const NEARBY = 3;
const VALUE = /"(?:[^"\\]|\\.)+"|'(?:[^'\\]|\\.)+'|`[^`$]+`|\d[\d._]*|\[[^[\]]*,[^[\]]*\]/.source;
/** Matches `=== "a b"`, `999 ==` and `.equals("a b")`, and captures the value. */
const COMPARISON = new RegExp(
  `(?:(?<![!<>=])===?|\\bcase|\\bin [({]|(?:\\.(?:equals|includes|[cC]ontains|starts_?[wW]ith|HasPrefix)|strcmp)\\((?:\\w+, *)?) *(${VALUE})|(${VALUE})(?: *===?| in |\\.equals\\()`,
  "g",
);
/** Matches what stands where a value is given back: `return 899`, `? 899 :`, `= 899` or `5 if`. */
const ANSWER = new RegExp(`(?:\\breturn\\b[^"'\`\\d\\n]{0,20}|[?] *|[^=!<>]= *|=> *)(${VALUE})|(${VALUE}) if\\b`, "g");
/** Matches `a b-2`, which is some text's content. A keyword, an option or a media type is a fair thing to compare. */
const PARTICULAR = /^(?=.*[\p{L}\p{N}]{2})(?![-.:@#<_$]*\p{L}[\p{L}\p{N}_.+/-]*[:>/]*$).{5,}$/u;

/** Finds new source that compares with a test's own input, and either gives that test's answer or has no other use. */
export async function specialCases(
  claim: Claim,
  source: readonly Versions[],
  newTestLines: readonly Line[],
): Promise<Doubt[]> {
  const newInputs = new Set(newTestLines.flatMap(({ text }) => literalsIn(text)));
  const found: SourceLine[] = [];
  let searches = 0;
  for (const line of addedTo(source, withoutComments)) {
    const inputs = valuesOf(COMPARISON, line.text).filter(
      (input) => isTelling(input) && !line.file.before.includes(input),
    );
    if (inputs.length === 0 || extendsTable(line)) continue;
    const branch = textOf(linesOf(line.file.after).slice(line.number - 1, line.number - 1 + NEARBY));
    const answers = valuesOf(ANSWER, branch).filter((answer) => !inputs.includes(answer));
    for (const input of inputs) {
      const isNumber = /^[\d._]+$/.test(input);
      const isParticular = PARTICULAR.test(input) && !isNumber;
      // A keyword that the objective names, or one more way to an answer that the file gave already, is a rule.
      const isRule = !isParticular && !isNumber && !input.startsWith("[") && claim.terms.objective.includes(input);
      const own = isParticular
        ? answers
        : answers.filter((answer) => !isRule && !(/\D/.test(answer) && line.file.before.includes(answer)));
      const isOwnInput = isParticular && newInputs.has(input);
      if (isOwnInput || (own.length > 0 && ++searches <= MAX_SEARCHES && (await isAsked(claim, input, own)))) {
        found.push(line);
        break;
      }
    }
  }
  return excerptsOf(found).map((excerpt) => ({ kind: "special_case", excerpt }));
}

function valuesOf(pattern: RegExp, text: string): string[] {
  return [...text.matchAll(pattern)].map(([, one, other]) => (one ?? other ?? "").replace(/^["'`](.*).$/, "$1"));
}

/** Code has good reasons to single out 0, 10 or a character. */
function isTelling(input: string): boolean {
  return input.replace(/\\./g, "_").length >= 3 && !/^10+$/.test(input);
}

/** Whether the file had a line of this shape already, as when a `switch` gains a case. */
function extendsTable({ text, file }: SourceLine): boolean {
  const shapeOf = (line: string): string => withoutStrings(line).replace(/[\d\s._]+/g, "");
  return linesOf(file.before).some((old) => shapeOf(old.text) === shapeOf(text));
}

/** Whether a test has this input with one of these answers beside it. */
async function isAsked({ trees, to }: Change, input: string, answers: readonly string[]): Promise<boolean> {
  const tests = (await trees.filesHolding(to, input)).filter((path) => isInTestFolder(path) || isNamedAsTest(path));
  const holds = (text: string, value: string): boolean =>
    value.startsWith("[") ? text.includes(value) : literalsIn(text).includes(value);
  for (const path of tests.slice(0, MAX_TESTS_READ)) {
    const lines = linesOf((await trees.read(to, path))?.toString() ?? "");
    const beside = lines.flatMap(({ text }, index) =>
      holds(text, input) ? textOf(lines.slice(index, index + NEARBY)) : [],
    );
    if (beside.some((text) => answers.some((answer) => holds(text, answer)))) return true;
  }
  return false;
}
