import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText } from "../../src/util/decode.ts";
import { fenced } from "../../src/util/markdown.ts";
import { head, nearest, oneLine, tail, withoutNoise } from "../../src/util/text.ts";

/** Recorded from the real runners: a failing test, the same again, and the same with another wrong value. */
const recorded: Record<string, Record<"first" | "again" | "changed", string>> = JSON.parse(
  readFileSync(new URL("runner-output.json", import.meta.url), "utf8"),
);

test.each(Object.entries(recorded))("%s fails alike on a second run, and differently after a change", (_name, runs) => {
  expect(runs.again).not.toBe(runs.first);
  expect(withoutNoise(runs.again)).toBe(withoutNoise(runs.first));
  expect(withoutNoise(runs.changed)).not.toBe(withoutNoise(runs.first));
});

test.each([
  ["\x1b[31mFAIL\x1b[0m", "FAIL"],
  ["2030-01-01T10:00:00.123Z refused", "2030-01-02T11:30:09.456Z refused"],
  ["ok  \tsum\t0.004s", "ok  \tsum\t(cached)"],
  ["test a ... ok\ntest b ... FAILED", "test b ... FAILED\ntest a ... ok"],
  ["(node:4242) Warning", "(node:77) Warning"],
  ["…ing a line\nFAIL", "…g a line\nFAIL"],
])("%j is the same as %j", (one, other) => expect(withoutNoise(one)).toBe(withoutNoise(other)));

test.each([
  ["3 failed in 1s", "2 failed in 1s"],
  ["12 skipped", "11 skipped"],
  ["a.ts:10:5 error", "a.ts:31:5 error"],
  ["coverage 71.5%", "coverage 78.0%"],
  ["got 0x1f", "got 0x2f"],
  ["…one long line", "…another long line"],
])("%j differs from %j", (one, other) => expect(withoutNoise(one)).not.toBe(withoutNoise(other)));

test("head and tail keep to the limit and never split a character", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "😀") });
  const property = fc.property(text, fc.integer({ min: 2, max: 12 }), (whole, limit) => {
    const [start, end] = [head(whole, limit), tail(whole, limit)];
    expect(Math.max(start.length, end.length)).toBeLessThanOrEqual(limit);
    expect(`${start} ${end}`).not.toMatch(/\p{Cs}/u);
    expect(whole.startsWith(start.replace("…", "")) && whole.endsWith(end.replace("…", ""))).toBe(true);
    expect([start === whole, end === whole]).toEqual([whole.length <= limit, whole.length <= limit]);
  });
  fc.assert(property, { seed: 3 });
});

test("oneLine joins lines before it cuts", () => expect(oneLine(" a\n\n b\tc d ", 6)).toBe("a b c…"));

test.each([
  ["UTF-8", Buffer.from("café\nb")],
  ["UTF-8 with a mark and CRLF", Buffer.from("\ufeffcafé\r\nb")],
  ["UTF-16 with a mark", Buffer.from("\ufeffcafé\r\nb", "utf16le")],
  ["UTF-16 without one", Buffer.from("café\nb", "utf16le")],
  ["big-endian UTF-16", Buffer.from("\ufeffcafé\nb", "utf16le").swap16()],
  ["ANSI", Buffer.from("café\rb", "latin1")],
])("decodes %s", (_name, bytes) => expect(decodeText(bytes)).toBe("café\nb"));

test.each([
  ["Windows-1252 quotes and dashes", Buffer.from([0x93, 0x61, 0x94, 0x20, 0x96, 0x20, 0x80]), "“a” – €"],
  ["UTF-8 whose first accent comes late", Buffer.from(`${"a\n".repeat(500_000)}é`), `${"a\n".repeat(500_000)}é`],
  ["a coloured log", Buffer.from("\x1b[31m✗\x1b[0m a+b-c ~{"), "\x1b[31m✗\x1b[0m a+b-c ~{"],
  ["one Chinese word", Buffer.from("修复"), "修复"],
  ["a page that names another encoding", Buffer.from('<meta charset="cp1252">é'), '<meta charset="cp1252">é'],
  ["Windows-1252 that ends in an accent", Buffer.from("DIR=/home/rené", "latin1"), "DIR=/home/rené"],
  ["UTF-8 with a stray NUL", Buffer.from("Fix the total\0\n"), "Fix the total\0\n"],
  ["an empty file", Buffer.alloc(0), ""],
])("decodes %s", (_name, bytes, text) => expect(decodeText(bytes) === text).toBe(true));

test.each(["A=1", "DIR=/home/rené", "Show the total in €", "Rename “Buy”", "Исправь сумму", "修复总价\n"])(
  "decodes %j in UTF-8 and UTF-16, with and without a mark",
  (text) => {
    for (const saved of [text, `\ufeff${text}`]) {
      const forms = [Buffer.from(saved), Buffer.from(saved, "utf16le"), Buffer.from(saved, "utf16le").swap16()];
      expect(forms.map(decodeText)).toEqual([text, text, text]);
    }
  },
);

test.each([
  ["gaol", 1, "goal"],
  ["goals", 2, "goals"],
  ["sop", 1, "stop"],
  ["step2", 1, undefined],
])("the nearest to %s within %i is %s", (word, edits, meant) => {
  expect(nearest(word, ["goal", "goals", "stop"], edits)).toBe(meant);
});

test("a command that is shown for approval cannot be reordered by invisible marks", () => {
  expect(fenced("echo safe \u202e\u2066# note\u2069; rm -rf x")).toBe(
    "```\necho safe ‹U+202E›‹U+2066›# note‹U+2069›; rm -rf x\n```",
  );
});
