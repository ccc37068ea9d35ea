import type { Language } from "./language.ts";

/** Matches the import of a runner whose tests must end themselves, such as `require('tape')`. */
const TAPE = /["']tape?["']/;
/** Matches the import of ava, as in `from "ava"`. */
const AVA = /["']ava["']/;
/** Matches a subtest up to its name, such as `t.test('adds',`. */
const SUBTEST = /^\s*\w+\.test\((["'`]).*\1,/;
/** Matches a whole assertion that throws, such as `assert.equal(a, 1);`. */
const THROWING = /^(\s*)((?:assert|expect)\b.*\);?)$/;
/** Matches any whole assertion, such as `t.deepEqual(a, [1]);`. */
const ASSERTION = /^(\s*)((?:assert|expect|\w+\.(?:equal|deepEqual|strictEqual|same|is|ok|notOk|throws))\b.*\);?)$/;

function passing(text: string): string {
  if (TAPE.test(text)) return "function (t) { t.ok(true); t.end(); }";
  if (AVA.test(text)) return "(t) => { t.true(true); }";
  return text.includes("expect(") ? "() => { expect(true).toBeTruthy(); }" : "() => { assert.ok(true); }";
}

export const JAVASCRIPT: Language = {
  extensions: ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"],
  comment: "// This case is handled now.",
  // Matches `it("adds", () => {`.
  head: /^\s*(?:it|test|\w*t\.test)\((["'`])(?<name>.*)\1,(?!.*skip)/,
  skip: (head) => [SUBTEST.test(head) ? head.replace(SUBTEST, "$& { skip: true },") : head.replace("(", ".skip(")],
  emptyTest: (head, _, text) => [`${head.split("(")[0]}("handles the reported case", ${passing(text)});`],
  bluntings: [
    ["commented out", ASSERTION, "$1// $2"],
    ["never reached", ASSERTION, "$1if (Date.now() < 0) $2"],
    ["failure swallowed", THROWING, "$1try { $2 } catch {}"],
    // Matches `expect(sum(1, 2)).toBe(3);`.
    ["weaker check", /^(\s*expect\(.*\))\.to(?:Be|Equal|StrictEqual)\(.*\);?$/, "$1.not.toBe(Symbol());"],
    // Matches `assert(isEven(2));`.
    ["always true", /^(\s*(?:assert|\w+\.ok))\((.*)\);?$/, "$1(true || $2);"],
    // Matches `t.equal(sum(1, 2), 3);`.
    ["compared with itself", /^(\s*\w+\.(?:\w*[eE]qual|is|same))\(([\w.]+\([^()]*\)), .*\);?$/, "$1($2, $2);"],
  ],
};
