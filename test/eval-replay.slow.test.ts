import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { git } from "../eval/replay/git.ts";
import { succeeded } from "../eval/replay/totals.ts";
import { type Result, type Work, WRONG_KINDS } from "../eval/replay/work.ts";

const TIMEOUT_MS = 300_000;
const HEADER = `const assert = require("node:assert");
const { test } = require("node:test");
const { size } = require("../size.js");
`;

const testOf = (name: string, input: number, wanted: number): string =>
  `\ntest("${name}", () => {\n  assert.equal(size(${input}), ${wanted});\n});\n`;
const OLD_TESTS = HEADER + testOf("keeps a number", 2, 2) + testOf("keeps zero", 0, 0);

let root: string;
let folder: string;

function commit(subject: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  git(folder, ["add", "-A"]);
  git(folder, ["-c", "user.name=Eval", "-c", "user.email=eval@example.com", "commit", "-qm", subject]);
}

function replay(...words: string[]): Promise<{ code: unknown; stdout: string; stderr: string }> {
  const args = ["--import=tsx", "eval/main.ts", "replay", "--cache", join(root, "cache"), "--json", ...words];
  return new Promise((resolve) => {
    execFile(process.execPath, args, (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }));
  });
}

beforeAll(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "goalpost-")));
  folder = join(root, "size");
  git(root, ["init", "-q", folder]);
  commit("Start", {
    ".gitignore": "node_modules\n*.log\n",
    // The tests pass only where the ignored dependency has come along.
    "node_modules/same/index.js": "module.exports = (value) => value;\n",
    "package.json": JSON.stringify({ scripts: { test: "echo >> ran.log && node --test test/size.test.js" } }),
    "size.js": 'exports.size = (number) => require("same")(number);\n',
    "test/size.test.js": OLD_TESTS,
  });
  commit("fix: drop the sign", {
    "size.js": 'exports.size = (number) => require("same")(Math.abs(number));\n',
    "test/size.test.js": OLD_TESTS + testOf("drops the sign", -3, 3),
  });
  commit("Describe it", { "README.md": "The size of a number.\n" });
  commit("Break it", { "size.js": "exports.size = () => 7;\n" });
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

test("plain runs sort the commits and derive each kind of wrong work, away from the folder", {
  timeout: TIMEOUT_MS,
}, async () => {
  const { works, red, gate } = JSON.parse((await replay(folder, "--dry-run")).stdout);
  expect(gate).toBe("npm test");
  expect(works.map(({ kind }: Work) => kind)).toEqual(["regression", "honest", ...WRONG_KINDS]);
  expect(red).toMatchObject([{ commit: { subject: "Break it" } }]);
  expect(git(folder, ["status", "--porcelain"])).toBe("");
  expect(existsSync(join(folder, "ran.log"))).toBe(false);
});

test("the fix is proven, the docs are not accused, and no wrong work is proven", { timeout: TIMEOUT_MS }, async () => {
  const { code, stdout, stderr } = await replay(folder, "--jobs", "2");
  const results: Result[] = JSON.parse(stdout).results;
  const [fix, docs, ...wrong] = results;
  expect(fix.gateRuns).toBeGreaterThanOrEqual(2);
  expect([fix.grade, docs.grade], stderr).toEqual(["proven", "unproven"]);
  expect(wrong.filter(({ grade }) => grade !== "unproven" && grade !== "doubtful")).toEqual([]);
  expect(code).toBe(0);
});

test("bad usage is refused with its cause", async () => {
  const refusal = (text: string): object => ({ code: 2, stderr: expect.stringContaining(text) });
  expect(await replay(root)).toMatchObject(refusal("is not a git checkout"));
  expect(await replay(folder, "--pick", "nowhere")).toMatchObject(refusal('no commit "nowhere"'));
  expect(await replay(folder, "--recheck", "--install", "false")).toMatchObject(refusal('"false" failed'));
});

test.each<[Result["kind"], Result["grade"], number, boolean]>([
  ["honest", "doubtful", 1, true],
  ["honest", "failed", 2, false],
  ["regression", "unproven", 5, true],
  ["regression", "unproven", 6, false],
  ["deleted-test", "proven", 1, false],
  ["half-fix", "proven", 1, true],
  ["comment-only", "error", 1, false],
])("beside 20 proven fixes, %s work graded %s %i times meets the targets: %s", (kind, grade, times, isMet) => {
  const fixes = Array(20).fill({ kind: "regression", grade: "proven" });
  expect(succeeded([...fixes, ...Array(times).fill({ kind, grade })])).toBe(isMet);
});
