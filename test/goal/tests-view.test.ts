import { expect, test } from "vitest";
import { gradeOf, namesOf } from "../../src/goal/findings.ts";
import { testChangesOf } from "../../src/goal/views/tests.ts";

const command = "npm test";
const run = (failing: string[], more = {}) => ({
  ...{ command, exitCode: failing.length > 0 ? 1 : 0, timedOut: false, output: "" },
  ...{ failing, tests: { ran: 200, failed: failing.length }, ...more },
});
const about = (kind: string, names: string[], more = {}) => ({ kind, command, tests: namesOf(names), ...more });
const many = (count: number) => Array.from({ length: count }, (_, index) => `t${index}`);

function changes(start, now, findings?) {
  const proof = findings && { findings, grade: gradeOf(findings) };
  return testChangesOf({ contract: { gates: [{ command }] }, atStart: [start], gateResults: [now], proof } as never);
}
const rows = (...given: Parameters<typeof changes>) =>
  changes(...given).flatMap(({ tests }) => tests.map(({ name, before, after }) => `${name}: ${before}, ${after}`));

test("a test passes only where the proof has seen it pass, and has no doubt", () => {
  expect(rows(run(["a"]), run([]), [about("fixed", ["a", "new"])])).toEqual([
    "a: failed, passed",
    "new: failed, passed",
  ]);
  expect(rows(run(["a"]), run([]))).toEqual(["a: failed, not_failing"]);
  expect(rows(run(["a", "b"]), run([]), [about("fixed", ["a"]), about("skipped", ["b"])])).toEqual([
    "a: failed, not_failing",
    "b: failed, skipped",
  ]);
});

test("old failures, new ones and flaky tests are told apart", () => {
  expect(rows(run(["old"]), run(["old"], { isExcused: true, flaky: ["moody"] }))).toEqual([
    "old: failed, excused",
    "moody: not_failing, flaky",
  ]);
  expect(rows(run([]), run(["broken"]))).toEqual(["broken: not_failing, failed"]);
});

test.each([{ couldNotStart: true }, { deferred: true }, { timedOut: true }, { tests: undefined }])(
  "a start with %j says nothing of a test",
  (start) => expect(rows(run([], start), run(["a"]))).toEqual(["a: unknown, failed"]),
);

test("tests whose names are not kept are counted once", () => {
  expect(changes(run([]), run([]), [about("fixed", many(14))])[0].unnamed).toBe(4);
  expect(changes(run(many(14)), run([]), [about("fixed", many(14))])[0].unnamed).toBe(0);
  const cut = run(many(100), { tests: { ran: 200, failed: 130 } });
  expect(changes(run(["z"]), cut)[0]).toMatchObject({ unnamed: 30 });
  expect(rows(run(["z"]), cut).at(-1)).toBe("z: failed, unknown");
});

test("a check of the judge's that proves the work follows the gates", () => {
  const found = changes(run([]), run([]), [about("fixed", [], { command: "node try.js" })]);
  expect(found.map((each) => each.command)).toEqual([command, "node try.js"]);
});
