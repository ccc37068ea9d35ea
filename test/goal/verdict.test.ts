import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { verdictSchema } from "../../src/goal/terms.ts";
import { DRAFT_FORMAT, readDraft, readVerdict, VERDICT_FORMAT } from "../../src/goal/verdict.ts";

const done = '{"verdict": "done", "reason": "ok"}';
const more = '{"verdict": "continue", "reason": "a } \\" </think> {"}';
const echo = '{"verdict": "done|continue|blocked|wait", "reason": "…"}';

test.each([
  [`Here {is} "it":\n\`\`\`json\n${done}\n\`\`\``, "done"],
  [`<think>${done}</think>${more}`, "continue"],
  [`${done} On reflection: ${more} ${echo}`, "continue"],
  ['{"Verdict": " DONE ", "reason": "a\nb", "criteria": null, "sure": True,}', "done"],
  [`<think>${done}`, undefined],
  [`${done}</think>Unsure.`, undefined],
  [echo, undefined],
  ['{"verdict": "done", "reason": "…"}', undefined],
  [`{"quoted": ${done}}`, undefined],
  [`{"a": oops, "quoted": ${done}}`, undefined],
  [`${done} {"verdict": "continue", "reason": "cut sh`, undefined],
  ["done", undefined],
])("%j gives %s", (answer, verdict) => expect(readVerdict(answer)?.verdict).toBe(verdict));

test.each([false, "false", null, "partly"])("met: %j overrules done, even past the last criterion kept", (met) => {
  const criteria = [...Array(70).fill({ criterion: "c".repeat(400), met: "True" }), { criterion: "docs", met }];
  const verdict = readVerdict(JSON.stringify({ verdict: "done", reason: "ok", criteria }));
  expect(verdict).toMatchObject({ verdict: "continue", reason: "Not met: docs" });
  expect(verdict.criteria.map(({ criterion }) => criterion.length)).toEqual(Array(60).fill(300));
});

test.each([
  [{ process: "42", seconds: null }, { process: 42 }],
  [{ seconds: 1.5 }, { seconds: 2 }],
  [{ process: -1, seconds: "soon" }, undefined],
])("reads the wait %j", (wait, expected) => {
  expect(readVerdict(JSON.stringify({ verdict: "wait", wait })).wait).toEqual(expected);
});

test.each(["{", '{"a":', '{"a" x', "<think></think>", '" '])("finds a verdict after a flood of %j", (noise) => {
  expect(readVerdict(`${noise.repeat(50_000)}\nSo: ${done}`)?.verdict).toBe("done");
});

test("any JSON in any field gives a valid, bounded verdict", () => {
  const json = fc.oneof(fc.jsonValue(), fc.constant("x".repeat(700)));
  const criteria = fc.oneof(json, fc.array(fc.record({ criterion: json, met: json, evidence: json })));
  fc.assert(
    fc.property(
      fc.record({ verdict: fc.constantFrom("done", "wait"), reason: json, wait: json, criteria }),
      (fields) => {
        const verdict = verdictSchema.parse(readVerdict(`${done} ${JSON.stringify(fields)}`));
        expect(verdict.reason.length).toBeLessThanOrEqual(600);
        if (verdict.verdict === "done") expect(verdict.criteria.filter(({ met }) => !met)).toEqual([]);
      },
    ),
    { seed: 3, numRuns: 200 },
  );
});

test("a draft keeps what is usable", () => {
  const fields = {
    outcome: "o".repeat(2000),
    Verification: ["a", "b"],
    constraints: "None",
    boundaries: null,
    stop_when: "c",
    gate: ["x", "y"],
  };
  expect(readDraft(`Sure: ${JSON.stringify(fields)}`)).toStrictEqual({
    outcome: `${"o".repeat(999)}…`,
    verify: "a; b",
    stopWhen: "c",
    gate: "x && y",
  });
  expect(readDraft(JSON.stringify({ outcome: "…", gate: "x".repeat(1001) }))).toBeUndefined();
});

test("answers in the requested formats are read", () => {
  const verdict = { criteria: [{ criterion: "a", evidence: "b", met: true }], reason: "ok", verdict: "done" };
  const draft = { outcome: "a", verify: "b", constraints: null, boundaries: null, stop_when: null, gate: null };
  const conforming = (format, value) => JSON.stringify(z.fromJSONSchema(format.schema).parse(value));
  expect(readVerdict(conforming(VERDICT_FORMAT, { ...verdict, checks: [], withdrawn: [], wait: null }))).toStrictEqual(
    verdict,
  );
  expect(readDraft(conforming(DRAFT_FORMAT, draft))).toStrictEqual({ outcome: "a", verify: "b" });
});

test("a backslash that the judge did not double is kept", () => {
  const answer = String.raw`{"verdict": "continue", "reason": "\d+ misses C:\users and \"1\\2\""}`;
  expect(readVerdict(answer)?.reason).toBe(String.raw`\d+ misses C:\users and "1\2"`);
});

test("checks are whole commands, few, and withdrawn only with a reason", () => {
  const checks = ["a", { command: "b" }, "a", "", "…", "x".repeat(3000), "c", "d"];
  const withdrawn = [{ check: "e", reason: "wrong" }, { check: "f" }, "g"];
  expect(readVerdict(JSON.stringify({ verdict: "continue", reason: "no", checks, withdrawn }))).toMatchObject({
    checks: ["a", "b", "c"],
    withdrawn: [{ check: "e", reason: "wrong" }],
  });
});
