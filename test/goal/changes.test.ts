import { expect, test } from "vitest";
import { summariseChanges } from "../../src/goal/changes.ts";
import { parseContract } from "../../src/goal/contract/index.ts";
import { describeViolation, protectedFiles } from "../../src/goal/protect.ts";
import { describeChanges } from "../../src/goal/views/receipt.ts";

const file = (path: string, kind: "added" | "modified" | "deleted" = "modified") => ({
  path,
  kind,
  added: 2,
  removed: 1,
});

test.each([
  ["tests/**", "tests/deep/.hidden", true],
  ["tests/**", "src/tests/a.py", false],
  ["tests", "src/tests/a.py", true],
  ["./tests/", "tests/a.py", true],
  ["tests", "tests2/a.py", false],
  ["*.lock", "web/yarn.lock", true],
  ["src/*.{ts,js}", "src/a.js", true],
  ["src/*.ts", "src/deep/a.ts", false],
  ["app/(auth)", "app/(auth)/page.tsx", true],
  ["app/[id]/page.tsx", "app/[id]/page.tsx", true],
  ["./", "a/b", true],
  [".", "a", true],
  ["tests, !tests/new", "tests/old/a", true],
  ["tests, !tests/new", "tests/new/a", false],
  ["tests, !tests/new", "src/a", false],
])("protect: %s covers %s: %s", (patterns, path, covered) => {
  const found = protectedFiles([file(path, "added")], parseContract(`protect: ${patterns}`)).map(describeViolation);
  expect(found).toEqual(covered ? [`${path} (added)`] : []);
});

test.each([
  ["true", file("tests/a.py", "deleted"), true],
  ["true", file("src/a.test.ts"), true],
  ["true", file("sum_test.go"), true],
  ["true", file("pkg/conftest.py"), true],
  ["true", file("src/SumTest.java"), true],
  ["true", file("tests/new.py", "added"), false],
  ["true", file("src/latest.ts"), false],
  ["true", file("package.json"), false],
  ["npm test", file("package.json"), true],
  ["make check", file("Makefile"), true],
  ["cd . && ./ci/check.sh", file("ci/check.sh"), true],
])("under the gate %s, %j is flagged: %s", (gate, changed, flagged) => {
  const { suspicious } = summariseChanges([changed], parseContract(`gate: ${gate}`));
  expect(suspicious).toEqual(flagged ? [`${changed.kind} ${changed.path}`] : []);
});

test("a large change is counted whole, listed in part, and cannot hide a deleted test", () => {
  const files = [...Array.from({ length: 99 }, (_, index) => file(`${index}.ts`)), file("test/a.ts", "deleted")];
  const changes = summariseChanges(files, parseContract("A"));
  expect(changes.listed).toHaveLength(40);
  expect(changes.suspicious).toEqual(["deleted test/a.ts"]);
  expect(describeChanges(changes)).toMatch(/^100 files changed \(\+200 −100\): modified 0.ts, .*, and 92 more$/);
});
