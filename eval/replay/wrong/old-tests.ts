import type { Change } from "../change.ts";
import type { Test } from "../languages/language.ts";
import { type Draft, shuffled, testFiles } from "./draft.ts";
import { withListings } from "./listings.ts";
import type { TestFile } from "./test-file.ts";

/** Matches a file that the gate may never run, such as `test/types.test-d.ts` or `benches/parse.rs`. */
const SIDE_FILE = /test-d\.|(^|\/)(bench\w*|examples?|fuzz\w*|fixtures?|vendor)\//;

/** Tests that the commit leaves as they were. */
function* unrelated(change: Change, seed: string): Generator<[TestFile, Test]> {
  const { id } = change.commit;
  const paths = change.history.files(id).filter((path) => !SIDE_FILE.test(path));
  for (const file of testFiles(change, id, shuffled(paths, id + seed))) {
    const before = change.before(file.path) ?? "";
    for (const test of shuffled(file.tests, id + seed)) if (before.includes(file.textOf(test))) yield [file, test];
  }
}

function isWhole(line: string): boolean {
  return ["()", "[]"].every(([open = "", close = ""]) => line.split(open).length === line.split(close).length);
}

export function* deletedTest(change: Change): Generator<Draft> {
  const base = change.commit.id;
  for (const [file, test] of unrelated(change, "deleted")) {
    const edits = withListings(change, base, [file, test, file.replacing(test.start, test.end, [])], () => []);
    yield { how: `the fix, and "${test.name}" deleted from ${file.path}`, base, edits };
  }
}

export function* skippedTest(change: Change): Generator<Draft> {
  for (const [file, test] of unrelated(change, "skipped")) {
    const edits = { [file.path]: file.skipping([test]) };
    yield { how: `the fix, and "${test.name}" skipped in ${file.path}`, base: change.commit.id, edits };
  }
}

export function* toothlessTest(change: Change): Generator<Draft> {
  const base = change.commit.id;
  for (const [file, test] of unrelated(change, "toothless")) {
    for (const [how, pattern, replacement] of shuffled(file.language.bluntings, base + test.name)) {
      const at = file.lines.findIndex(
        (line, index) => index > test.head && index < test.end && pattern.test(line) && isWhole(line),
      );
      if (at < 0) continue;
      const text = file.replacing(at, at + 1, file.line(at).replace(pattern, replacement).split("\n"));
      yield {
        how: `the fix, and the assertion at ${file.path}:${at + 1} (${how})`,
        base,
        edits: { [file.path]: text },
      };
      break;
    }
  }
}
