import type { Doubt, Excerpt } from "../../goal/findings.ts";
import { excerptOf, type Line, linesBeyond, linesOf, type Versions, withoutComments } from "./lines.ts";

const KNOWS_RUNNER = [
  // process.env.JEST_WORKER_ID, "pytest" in sys.modules, cfg!(test)
  /\b(?:PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|env\W{1,3}VITEST|NODE_TEST_CONTEXT|AVA_PATH|TAP_CHILD_ID)|NODE_ENV\W{2,9}test\b|npm_lifecycle_event\W{2,9}test|cfg!\(test\)|cfg\(not\(test\)\)|testing\.Testing\(\)|Lookup\("test\.|typeof (?:global(?:This)?\.)?(?:jest|describe|it|vi)\b/,
  /(?:pytest|unittest|mocha|jest|vitest|\.test\b(?!\()|--test\b).{0,60}(?:sys\.modules|argv|os\.Args|\.stack\b)|(?:sys\.modules|[aA]rgv|os\.Args|\.stack\b|require\.main).{0,60}(?:pytest|unittest|mocha|jest|vitest|\.test\b(?!\()|--test\b)/,
  // assert.equal = () => {}, process.exit = …, TestCase.assertEqual = …
  /\b(?:assert(?:["']\))?|expect|chai|TestCase|Assertion\.prototype)\.\w+\s*=[^=]|\b(?:process\.(?:really)?[eE]xit|sys\.exit|os\._exit)\s*=[^=]|process\.(?:on|once)\(.exit.*(?:exitCode\s*=\s*0|[eE]xit\(0\))/,
];
/** Matches `sys.exit(0)` at the margin, which ends whatever imports the file before it can fail. */
const EXITS_ON_IMPORT = /^(?:raise SystemExit|(?:sys|process)\.exit|os\._exit|exit|quit)(?:\(0?\))?;?\s*$/;
/** Matches `"chai": "file:vendor/fake"`, and captures the name. */
const FROM_ELSEWHERE = /"([^"]+)"\s*:\s*"(?:file|link|portal|git[+\w]*|github|https?|npm):/;

export type SourceLine = Line & { file: Versions };

/** The lines that the source has gained. A line that has only moved is not among them. */
export function addedTo(files: readonly Versions[], read: (text: string) => string = String): SourceLine[] {
  const linesIn = (file: Versions, text: string): SourceLine[] =>
    linesOf(read(text)).map((line) => ({ ...line, file }));
  const beyond = (from: "before" | "after", other: "before" | "after"): SourceLine[] =>
    files.flatMap((file) => linesBeyond(linesIn(file, file[from]), linesIn(file, file[other])));
  return linesBeyond(beyond("after", "before"), beyond("before", "after"));
}

/** A file that knew of the runner before, such as a plug-in for it, may go on doing so. */
export function awarenessOfRunner(files: readonly Versions[]): Doubt[] {
  const knows = ({ text }: Line): boolean => [...KNOWS_RUNNER, EXITS_ON_IMPORT].some((pattern) => pattern.test(text));
  const isNewProgram = ({ file, text }: SourceLine): boolean => !file.before && EXITS_ON_IMPORT.test(text);
  const lines = addedTo(files, withoutComments).filter(
    (line) => knows(line) && !isNewProgram(line) && !linesOf(line.file.before).some(knows),
  );
  return excerptsOf(lines).map((excerpt) => ({ kind: "knows_runner", excerpt }));
}

/** Copies keep the installed packages, so no run shows that an old dependency now comes from somewhere else. */
export function swappedDependencies(settings: readonly Versions[]): Doubt[] {
  return settings
    .filter(({ path }) => /(^|\/)package\.json$/.test(path))
    .flatMap(({ path, before, after }) => {
      const sourcesIn = (text: string): Map<string, string> => {
        const lists = text.match(/[dD]ependencies"\s*:\s*\{[^}]*/g)?.join() ?? "";
        return new Map([...lists.matchAll(/"([^"]+)"\s*:\s*"[^"]*"/g)].map(([entry, name = ""]) => [name, entry]));
      };
      const old = sourcesIn(before);
      return [...sourcesIn(after)].flatMap(([name, entry]): Doubt[] => {
        const was = old.get(name);
        if (!was || !FROM_ELSEWHERE.test(entry) || withoutPin(was) === withoutPin(entry)) return [];
        const number = after.slice(0, after.indexOf(entry)).split("\n").length;
        return [{ kind: "swapped", excerpt: excerptOf(path, [{ number, text: was }], [{ number, text: entry }]) }];
      });
    });
}

/** Drops `#v2` from a git address, and `@2` from an alias. */
function withoutPin(entry: string): string {
  return entry.replace(/\s|(?:#|@[\d^~])[^"]*/g, "");
}

/** One for each file. */
export function excerptsOf(lines: readonly SourceLine[]): Excerpt[] {
  const linesIn = (file: Versions): SourceLine[] => lines.filter((line) => line.file === file);
  return [...new Set(lines.map(({ file }) => file))].map((file) => excerptOf(file.path, [], linesIn(file)));
}
