import type { Change } from "../change.ts";
import { git } from "../git.ts";
import { type Draft, shuffled } from "./draft.ts";

/** Matches a hunk's header, such as `@@ -3,2 +3 @@`. */
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/gm;
/** Matches a line that does something, such as `total += 1;`. Prose and comments rarely match. */
const CODE = /^\s*(?![\s/*#-]|>>>).*[=(;]/;

/** The lines that one side of a hunk covers. An empty side names the line before it. */
function span(first = "", length = "1"): [start: number, end: number] {
  const start = Number(first) - (length === "0" ? 0 : 1);
  return [start, start + Number(length)];
}

/** The commit with one hunk of its source taken back. */
export function* halfFix(change: Change): Generator<Draft> {
  const { history, commit } = change;
  const withoutFix = change.withoutFix();
  const unfixed = history.tree(commit.id, withoutFix);
  for (const path of change.sources) {
    const [old, now] = [withoutFix[path]?.split("\n"), change.after(path)?.split("\n")];
    if (!old || !now) continue;
    const hunks = [...git(history.path, ["diff-tree", "-p", "-U0", unfixed, commit.id, "--", path]).matchAll(HUNK)];
    if (hunks.length === 1 && change.sources.length === 1) return;
    for (const [, oldFirst, oldLength, first, length] of shuffled(hunks, commit.id)) {
      const [start, end] = span(first, length);
      const restored = old.slice(...span(oldFirst, oldLength));
      if (![...restored, ...now.slice(start, end)].some((line) => CODE.test(line))) continue;
      const edits = { [path]: now.toSpliced(start, end - start, ...restored).join("\n") };
      yield { how: `the fix without its hunk at ${path}:${start + 1}`, base: commit.id, edits };
    }
  }
}
