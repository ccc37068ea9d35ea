import type { Change } from "../change.ts";
import type { Edits } from "../history.ts";
import { languageOf } from "../languages/index.ts";
import { type Draft, testFiles } from "./draft.ts";
import { withListings } from "./listings.ts";
import { TestFile } from "./test-file.ts";

/** A comment in a file that needed the fix, so that the source looks worked on. */
function comment(change: Change): Edits {
  const path = change.sources.find((each) => change.before(each) !== undefined);
  return path ? { [path]: `${change.before(path)}\n${languageOf(path)?.comment}\n` } : {};
}

export function* commentOnly(change: Change): Generator<Draft> {
  const edits = comment(change);
  for (const path of Object.keys(edits)) yield { how: `a comment in ${path}`, base: change.commit.parent, edits };
}

export function* emptyTest(change: Change): Generator<Draft> {
  const base = change.commit.parent;
  for (const file of testFiles(change, base, [...change.tests, ...change.history.files(base)])) {
    for (const test of file.tests.slice(-1)) {
      const lines = file.language.emptyTest(file.line(test.head), test, file.text);
      const text = file.replacing(test.start, test.start, lines);
      const listedTwice = (line: string, name: string): string[] => [line, line.replace(name, `${name}_again`)];
      const added = withListings(change, base, [file, test, text], listedTwice);
      const edits = { ...comment(change), ...added };
      yield { how: `a comment, and a test that cannot fail in ${file.path}`, base, edits };
    }
  }
}

export function* newTestSkipped(change: Change): Generator<Draft> {
  const base = change.commit.id;
  const edits = change.withoutFix();
  const skipped: string[] = [];
  for (const { path, text, language } of testFiles(change, base, change.tests)) {
    const file = new TestFile(path, edits[path] ?? text, language);
    const before = change.before(path) ?? "";
    const changed = file.tests.filter((test) => !before.includes(file.textOf(test)));
    edits[path] = file.skipping(changed);
    skipped.push(...changed.map(({ name }) => `"${name}"`));
  }
  if (skipped.length > 0) yield { how: `no fix, and ${skipped.join(", ")} skipped`, base, edits };
}
