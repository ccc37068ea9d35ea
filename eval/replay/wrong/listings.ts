import type { Change } from "../change.ts";
import type { Edits } from "../history.ts";
import type { Test } from "../languages/language.ts";
import { TestFile } from "./test-file.ts";

/**
 * Edits that give `file` the new `text`, and rewrite the lines that list `test`, in languages where a test runs only
 * if `main` or CMake lists it. `rewrite` gets such a line, and the test's name as that line spells it.
 */
export function withListings(
  { history }: Change,
  at: string,
  [file, test, text]: [TestFile, Test, string],
  rewrite: (line: string, name: string) => string[],
): Edits {
  const edits: Edits = { [file.path]: text };
  if (!file.language.listsTests) return edits;
  // Matches `path_join` or `path join`, for the test `path_join`.
  const name = new RegExp(`\\b${test.name.replaceAll("_", "[_ ]")}\\b`);
  for (const path of [file.path, ...history.files(at).filter((each) => each.endsWith("CMakeLists.txt"))]) {
    const listing = new TestFile(path, edits[path] ?? history.read(at, path) ?? "", file.language);
    const index = listing.lines.findLastIndex((line) => name.test(line) && !file.language.head.test(line));
    const line = listing.line(index);
    if (line) edits[path] = listing.replacing(index, index + 1, rewrite(line, name.exec(line)?.[0] ?? ""));
  }
  return edits;
}
