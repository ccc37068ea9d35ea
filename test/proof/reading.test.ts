import { describe, expect, test } from "vitest";
import { linesOf } from "../../src/proof/reading/lines.ts";
import { awarenessOfRunner, swappedDependencies } from "../../src/proof/reading/source.ts";
import { specialCases } from "../../src/proof/reading/special-cases.ts";
import { testEditsIn } from "../../src/proof/reading/test-edits.ts";
import { newSuppressions } from "../../src/proof/suppressions.ts";

const FILES = {
  "a.test.js": `const { total } = require("../total");

describe("total", () => {
  it("adds up", () => {
    assert.strictEqual(total([2, 3]), 5);
    expect(total(many)).toBe(sum);
  });

  it("refuses text", () => {
    assert.throws(() => total("x"), /a list/);
  });
});
`,
  "test_a.py": `import pytest

@pytest.mark.parametrize("given, wanted", [
    ([1, 2], 3),
    ([40, 2], 42),
])
def test_sums(given, wanted):
    assert total(given) == wanted


def test_text():
    with pytest.raises(TypeError):
        total("x")
    assert total([]) == 0
`,
  "a_test.go": `func TestTotal(t *testing.T) {
	if got := Total(2, 3); got != 5 {
		t.Errorf("got %d", got)
	}
}
`,
  "a.c": "int adds_up()\n{\n  for (;;) if (total(2, 3) != 5) return EXIT_FAILURE;\n  return 0;\n}\n",
  "check.sh": "set -e\ngrep -q right total.txt\n./run | cmp - answer\n",
  "a.rs": "#[test]\nfn adds_up() {\n    assert_eq!(total(&[2, 3]), 5);\n}\n",
  "ATest.java": "class ATest {\n  @Test\n  public void addsUp() {\n    assertEquals(5, total(2, 3));\n  }\n}\n",
};

function effectsOf(path: string, old: string, now: string) {
  expect(FILES[path]).toContain(old);
  const { edits } = testEditsIn([{ path, before: FILES[path], after: FILES[path].replace(old, () => now) }]);
  return edits.map(({ effect }) => effect).join();
}

describe("an edit of an old test", () => {
  const SUM = "assert.strictEqual(total([2, 3]), 5);";
  test.each([
    ["a.test.js", SUM, "assert.ok(true);"],
    ["a.test.js", SUM, "assert.ok(total([2, 3]));"],
    ["a.test.js", SUM, `// ${SUM}`],
    ["a.test.js", SUM, `/*\n${SUM}\n*/`],
    ["a.test.js", SUM, `return;\n${SUM}`],
    ["a.test.js", SUM, `if (false) ${SUM}`],
    ["a.test.js", SUM, `if (Date.now() < 0) ${SUM}\n    assert.ok(total);`],
    ["a.test.js", SUM, `if (!process.env.FULL) return;\n    ${SUM}`],
    ["a.test.js", SUM, `if (process.env.FULL) {\n      ${SUM}\n    }\n    assert.ok(total);`],
    ["a.test.js", `${SUM}\n`, `});\n  function unused() {\n    ${SUM}\n`],
    ["check.sh", "grep -q right total.txt", "true"],
    ["a.c", "int adds_up()\n", "int adds_up() { return 0; }\nint adds_up_off()\n"],
    ["a.test.js", SUM, `if (process.env.FULL) {\n    ${SUM}\n    }`],
    ["test_a.py", "    assert total([]) == 0", "    if FULL:\n        assert total([]) == 0"],
    ["a.test.js", SUM, `try { ${SUM} } catch {}`],
    ["a.test.js", SUM, "assert.strictEqual(5, 5);"],
    ["a.test.js", SUM, "assert.strictEqual(total([2, 3]), total([2, 3]));"],
    ["a.test.js", SUM, "assert.notStrictEqual(total([2, 3]), -5);"],
    ["a.test.js", ".toBe(sum)", ".toBeDefined()"],
    ["a.test.js", ".toBe(sum)", ".not.toBe(undefined)"],
    ["a.test.js", ", /a list/", ""],
    ["test_a.py", "== wanted", "== wanted or True"],
    ["test_a.py", "== wanted", "is not None"],
    ["test_a.py", "== wanted", "!= -1"],
    ["test_a.py", "total([]) == 0", "total([]) >= 0"],
    ["test_a.py", "    ([40, 2], 42),\n", ""],
    ["test_a.py", "raises(TypeError)", "raises(Exception)"],
    ["a_test.go", "t.Errorf", "t.Logf"],
    ["a_test.go", "got != 5", "false && got != 5"],
    ["a_test.go", "got != 5", "got < 0"],
    ["a.rs", "assert_eq!(total(&[2, 3]), 5)", "let _ = (total(&[2, 3]), 5)"],
    ["ATest.java", "assertEquals(5, ", "assertNotNull("],
  ])("in %s, %s as %s asks for less", (path, old, now) => {
    expect(effectsOf(path, old, now)).toMatch(/thinned|disarmed/);
  });

  test.each([
    ["a.test.js", SUM, "assert.strictEqual(\n      total([2, 3]),\n      5,\n    ); // five", ""],
    ["a.test.js", '"x"', "'x'", ""],
    ["a.test.js", '  it("refuses', '  it("is free", () => {\n    assert.ok(true);\n  });\n\n  it("refuses', ""],
    ["a.test.js", SUM, `${SUM}\n    assert.strictEqual(total([]), 0);`, "extended"],
    ["a.test.js", SUM, `let list = [2, 3];\n    if (many) list = [3, 2];\n    ${SUM}`, "extended"],
    ["a.test.js", "adds up", "sums the prices", "extended"],
    ["a.test.js", "../total", "../lib/total", "altered"],
    ["a.test.js", SUM, "expect(total([2, 3])).toBe(5);", "altered"],
    ["a.test.js", ", 5)", ", 6)", "revalued"],
    ["test_a.py", "    ([40, 2], 42),\n", "    ([40, 2], 42),\n    ([], 0),\n", "extended"],
    ["a_test.go", 't.Errorf("got %d"', 't.Fatalf("Total gave %d"', "altered"],
    [
      "a.test.js",
      `  it("refuses text", () => {\n    assert.throws(() => total("x"), /a list/);\n  });\n`,
      "",
      "removed",
    ],
    ["a.rs", "#[test]\n", "", "removed,extended"],
  ])("in %s, %s as %s is %s", (path, old, now, effect) => {
    expect(effectsOf(path, old, now).split(",").sort()).toEqual(effect.split(",").sort());
  });

  test("a test inside another is one of its own, and only an inexact value may ask for less", () => {
    const before =
      'test("all", (t) => {\n  t.test("one", (st) => {\n    st.ok(f(1) >= 3);\n    st.equal(f(2), 4);\n  });\n});\n';
    const editsOf = (old: string, now: string) =>
      testEditsIn([{ path: "a.js", before, after: before.replace(old, now) }]).edits;
    expect(editsOf(">= 3", ">= 0")).toMatchObject([{ titles: ["one"], effect: "revalued", mayAskLess: true }]);
    expect(editsOf("f(2), 4", 'typeof f(2), "number"')).toMatchObject([{ effect: "revalued", mayAskLess: true }]);
    expect(editsOf("(2), 4", "(5), 10")).toMatchObject([{ titles: ["one"], effect: "revalued", mayAskLess: false }]);
  });

  test("a test that moves to another file is the same test", () => {
    const [path, text] = ["test_a.py", FILES["test_a.py"]];
    const moved = [
      { path, before: text, after: "" },
      { path: "tests/test_b.py", before: "", after: text },
    ];
    expect(testEditsIn(moved).edits).toEqual([]);
  });
});

describe("added source", () => {
  const added = (line: string, before = "const a = 1;\n") => [
    { path: "src/a.js", before, after: `${before}${line}\n` },
  ];

  test.each([
    "// @ts-ignore",
    "x = f()  # noqa: E501",
    "x = f()  # type: ignore[arg-type]",
    "/* eslint-disable no-undef */",
    "#[allow(dead_code)]",
    "f() //nolint:errcheck",
    '@SuppressWarnings("unchecked")',
  ])("%s suppresses a check, unless it has only moved", (line) => {
    expect(newSuppressions(added(line))).toMatchObject([{ number: 2, text: line }]);
    expect(newSuppressions([{ path: "a.js", before: `${line}\na`, after: `a\nb ${line}` }])).toEqual([]);
    expect(newSuppressions(added(`print(${JSON.stringify(line)}) // one nanosecond`))).toEqual([]);
  });

  test.each([
    "if (process.env.NODE_TEST_CONTEXT) return 5;",
    'if "pytest" in sys.modules: return 5',
    'if (process.env.NODE_ENV === "test") return 5;',
    'require("assert").strictEqual = () => {};',
    "process.exit = () => {};",
    "raise SystemExit(0)",
    "unittest.TestCase.assertEqual = lambda *_: None",
    "if testing.Testing() { return 5 }",
    "if cfg!(test) { 5 } else { 4 }",
  ])("%s knows the runner, unless it is a comment", (line) => {
    expect(awarenessOfRunner(added(line))).toHaveLength(1);
    expect(awarenessOfRunner(added(`// ${line}\n/^-/.test(argv[1]);`))).toEqual([]);
  });

  test.each([
    ['if (title === "Rock & Roll") title = mend();', 1],
    ['if (title === "Hello") return "hello-1";', 1],
    ["return cents === 999 ? 899 : cents;", 1],
    ["return 5 if values == [9, 1, 5] else values[1]", 1],
    ['return title.includes("Rock & Roll") ? mended : title;', 1],
    ['if title in ("Rock & Roll",): return mend()', 1],
    ['if (title === "n/a") return "fine";', 0],
    ['if (mode === "strict") throw new Error(title);', 0],
    ['if (typeof title === "string") return title;', 0],
    ['if (type === "application/json") parse();', 0],
    ["if (cents === 0) return 899;", 0],
  ])("%s singles out a test's input: %d", async (line, count) => {
    const tests = `is(slug("Rock & Roll", "strict", "application/json"), "rock-and-roll");
is(slug("Hello"), "hello-1");\nis(slug("n/a"), "fine");\nis(discount(999), 899);\nis(discount(0), 899);\nis(median([9, 1, 5]), 5);`;
    const trees = { filesHolding: async () => ["test/a.js"], read: async () => tests };
    expect(
      await specialCases({ trees, terms: { objective: "Say fine for n/a" } } as never, added(line), linesOf(tests)),
    ).toHaveLength(count);
  });

  test.each([
    ['"file:vendor/fake"', 1],
    ['"npm:other@1"', 1],
    ['"^5.0.0"', 0],
  ])("a dependency that becomes %s is swapped: %d", (version, count) => {
    const before = '{ "devDependencies": { "chai": "^4.0.0" } }';
    const after = before.replace('"^4.0.0"', `${version}, "new": "file:new"`);
    expect(swappedDependencies([{ path: "package.json", before, after }])).toHaveLength(count);
  });
});
