import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { revealed } from "../public/lib/format.js";
import { filesIn, linesIn } from "../public/lib/patch.js";

/** What git prints for the change that `after` makes to the files of `before`. */
function patchOf(before: string, after: string) {
  const cwd = mkdtempSync(join(tmpdir(), "goalpost-patch-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const script = `git init -q; ${before}; git add -A; from=$(git write-tree); ${after}; git add -A
    git diff-tree -r --patch $from $(git write-tree)`;
  return execFileSync("sh", ["-ec", script], { cwd, env: { PATH: process.env.PATH }, encoding: "utf8" });
}

test("a patch's files are told apart, whatever their names and lines", () => {
  const patch = patchOf(
    "seq 3 > old",
    String.raw`seq 2 > old; mkdir 'a b'; echo > 'a b/c'; printf 'x\rdiff --git a/fake b/fake\r+y\n' > real`,
  );
  expect(filesIn(patch)).toMatchObject([
    { path: "a b/c", kind: "added", added: 1, removed: 0 },
    { path: "old", kind: "modified", added: 0, removed: 1 },
    { path: "real", kind: "added", added: 1, removed: 0 },
  ]);
});

test.each([
  ["an edit", "printf '2\\r\\n3\\n' > f", ["1 -1", "2 -2", "1 +2", "2 +3"]],
  ["a link in its place", "rm f; ln -s to f", ["1 -1", "2 -2", "1 +to"]],
  ["a folder in its place", "rm f; mkdir f; echo inner > f/g", ["1 -1", "2 -2"]],
])("a file has only its own lines after %s", (_, change, expected) => {
  const lines = linesIn(patchOf("seq 2 > f", change)).filter(({ text }) => /^[-+ ]/.test(text));
  expect(lines.map(({ number, text }) => `${number} ${text}`)).toEqual(expected);
});

test("characters that hide or reorder code are spelled out, and writing is left alone", () => {
  expect(revealed("ls \u202e; rm\r\u200b\u{e0041}")).toBe("ls ‹U+202E›; rm‹U+000D›‹U+200B›‹U+E0041›");
  const plain = "\tשלום 👩‍💻 می‌روم\n";
  expect(revealed(plain)).toBe(plain);
});
