import type { Outcome } from "../../src/proof/reports/report.ts";

/** A small project, and what its gate must report. */
export interface Project {
  files: Record<string, string>;
  command: string;
  tests: Record<string, Outcome>;
  unloaded?: string[];
  isCutShort?: true;
  /** Part of the output, which shows that the failure is still explained. */
  says?: string;
}

const manifest = (test: string, more = {}) => JSON.stringify({ name: "shop", scripts: { test }, ...more });
const usual = (prefix: string, [passes, fails, skipped] = ["adds", "rounds", "later"]): Project["tests"] => ({
  [prefix + passes]: "passed",
  [prefix + fails]: "failed",
  [prefix + skipped]: "skipped",
});
const BROKEN = 'require("./absent.js");';
/** Throws if a test's child process would inherit a hook. */
const UNHOOKED =
  'if (/goalpost-tests|go-test/.test(process.env.NODE_OPTIONS + " " + process.env.GOFLAGS) || process.env.PW_TEST_REPORTER) throw new Error("hooked");';
const cart = (group = "describe", test = "it") => `${group}("cart", () => {
  ${test}("adds", () => { ${UNHOOKED} });
  ${test}("rounds", () => { throw new Error("off by one"); });
  ${test}.skip("later", () => {});
});`;
const BROKEN_HOOK = (before: string) =>
  `describe("db", () => { ${before}(() => { throw new Error("no db"); }); it("reads", () => {}); });`;
const TAPE = `const test = require("tape");
test("adds", (t) => { t.equal(1, 1); t.ok(true, "second"); t.end(); });
test("rounds", (t) => { t.equal(1, 1); t.equal("ok 9 - x", 2, "off by one"); t.end(); });
test("later", { skip: true }, (t) => t.end());`;
const NODE_CART = `const { describe, it } = require("node:test"); ${cart()}`;
const NODE_DIRECT = `const { describe, it, before, test } = require("node:test"); ${cart().replace(UNHOOKED, "")}
test("a # b", async (t) => { await t.test("inner", { todo: true }, () => { throw new Error("x"); }); });
${BROKEN_HOOK("before")}`;

export const NODE_TEST: Record<string, Project> = {
  "node --test": {
    files: {
      "package.json": manifest("node --test"),
      "test/cart.test.js": NODE_CART,
      "test/db.test.js": `const { describe, it, before } = require("node:test"); ${BROKEN_HOOK("before")}`,
      "test/broken.test.js": BROKEN,
      "test/plain.test.js": "",
      "test/asserts.test.mjs": 'import assert from "node:assert"; assert.equal(1, 2);',
    },
    command: "npm test",
    tests: {
      ...usual("test/cart.test.js > cart > "),
      "test/plain.test.js": "passed",
      "test/db.test.js > db > reads": "failed",
      "test/asserts.test.mjs": "failed",
    },
    unloaded: ["test/broken.test.js", "test/db.test.js > db"],
    says: "off by one",
  },
  "a node:test file that is run directly": {
    files: { "cart.js": NODE_DIRECT },
    command: "node cart.js",
    tests: { ...usual("cart > "), "a # b > inner": "skipped", "db > reads": "failed" },
    unloaded: ["db"],
  },
  "the spec reporter, out of the hook's reach": {
    files: { "cart.test.js": NODE_DIRECT, "broken.test.js": BROKEN, "plain.test.js": "" },
    command: "env -u NODE_OPTIONS node --test --test-reporter=spec",
    tests: { ...usual("cart > "), "a # b > inner": "skipped", "db > reads": "failed", "plain.test.js": "passed" },
    unloaded: ["broken.test.js", "db"],
  },
};

const MOCHA = { "test/cart.js": cart(), "test/db.js": BROKEN_HOOK("before") };
const MOCHA_REPORT = { tests: usual("test/cart.js > cart > "), unloaded: ["test/db.js > db"], says: "off by one" };
const JEST = { "cart.test.js": cart(), "broken.test.js": BROKEN };
const JEST_REPORT = { tests: usual("cart.test.js > cart > "), unloaded: ["broken.test.js"], says: "off by one" };
const MONOREPO = {
  "pnpm-workspace.yaml": "packages:\n  - packages/*",
  "pnpm-lock.yaml":
    "lockfileVersion: '9.0'\nimporters:\n  .: {}\n  packages/a: {}\n  packages/b: {}\n  packages/c: {}\n",
  "package.json": manifest("turbo run test", { packageManager: "pnpm@10.34.10" }),
  "turbo.json": '{ "tasks": { "test": {} } }',
  ".gitignore": "node_modules\n.turbo",
  "packages/a/package.json": manifest("tape test.js", { name: "a" }),
  "packages/a/test.js": TAPE,
  "packages/b/package.json": manifest("node --test", { name: "b" }),
  "packages/b/test.js": NODE_CART,
  "packages/c/package.json": manifest("mocha test.js", { name: "c" }),
  "packages/c/test.js": 'it("adds", () => {});',
};
const HOOKED_PACKAGES = { ...usual("packages/b/test.js > cart > "), "packages/c/test.js > adds": "passed" } as const;

export const JAVASCRIPT: Record<string, Project> = {
  Vitest: {
    files: {
      "cart.test.js": `import { describe, it } from "vitest"; ${cart()} it.todo("some day");`,
      "db.test.js": `import { describe, it, beforeAll } from "vitest"; ${BROKEN_HOOK("beforeAll")}`,
      "broken.test.js": 'import "./absent.js";',
    },
    command: "npx vitest run",
    tests: { ...usual("cart.test.js > cart > "), "cart.test.js > some day": "skipped" },
    unloaded: ["broken.test.js", "db.test.js > db"],
    says: "off by one",
  },
  Jest: { files: { ...JEST, "package.json": manifest("jest") }, command: "npm test", ...JEST_REPORT },
  "Jest in a script that sets NODE_OPTIONS": {
    files: { ...JEST, "package.json": manifest("NODE_OPTIONS=--experimental-vm-modules jest") },
    command: "npm test",
    ...JEST_REPORT,
  },
  "Mocha behind nyc": {
    files: { ...MOCHA, "package.json": manifest("nyc mocha") },
    command: "npm test",
    ...MOCHA_REPORT,
  },
  "Mocha in parallel behind c8 and make": {
    files: {
      ...MOCHA,
      Makefile: "test:\n\tnode_modules/.bin/c8 node_modules/.bin/mocha --parallel --jobs 2 --no-warnings\n.PHONY: test",
    },
    command: "make test",
    ...MOCHA_REPORT,
  },
  "Mocha with a file that does not load": {
    files: { "test/a.js": cart(), "test/broken.js": BROKEN },
    command: "npx mocha",
    tests: {},
    unloaded: ["test/broken.js"],
  },
  tape: { files: { "test.js": TAPE, "package.json": manifest("tape test.js") }, command: "npm test", tests: usual("") },
  tap: {
    files: {
      "package.json": manifest("tap"),
      "test/cart.js": `require("tap").test("cart", async (t) => {
        t.test("adds", async (t) => { ${UNHOOKED} t.equal(1, 1); });
        t.test("rounds", async (t) => t.equal(1, 2));
        t.skip("later", async () => {});
      });`,
      "test/plain.js": 'require("tap").equal(1, 1);',
      "test/broken.js": BROKEN,
    },
    command: "npm test",
    tests: { ...usual("test/cart.js > cart > "), "test/plain.js": "passed" },
    unloaded: ["test/broken.js"],
  },
  ava: {
    files: {
      "package.json": manifest("ava"),
      "test/cart.js": `const test = require("ava");
        test("adds", (t) => { ${UNHOOKED} t.pass(); });
        test("rounds", (t) => t.fail("off by one"));
        test.skip("later", () => {});`,
      "test/broken.js": BROKEN,
    },
    command: "npm test",
    tests: usual("test/cart.js > "),
    unloaded: ["test/broken.js"],
    says: "off by one",
  },
  Playwright: {
    files: { "cart.spec.js": `const { test } = require("@playwright/test"); ${cart("test.describe", "test")}` },
    command: "npx playwright test",
    tests: usual("cart.spec.js > cart > "),
    says: "off by one",
  },
  "Playwright with a file that does not load": {
    files: { "broken.spec.js": BROKEN },
    command: "npx playwright test",
    tests: {},
    unloaded: ["broken.spec.js"],
  },
  "pnpm -r": {
    files: MONOREPO,
    command: "pnpm -r --no-bail test",
    tests: { ...usual("packages/a > "), ...HOOKED_PACKAGES },
  },
  // The run on the copy finds the first run's cache.
  turbo: { files: MONOREPO, command: "npm test -- --continue", tests: { ...usual("a > "), ...HOOKED_PACKAGES } },
  bats: {
    files: {
      "test/cart.bats": '@test "adds" {\n true\n}\n@test "rounds" {\n false\n}\n@test "later" {\n skip "not yet"\n}\n',
    },
    command: "node_modules/bats/bin/bats test",
    tests: usual(""),
  },
};

const PYTEST = {
  "tests/test_cart.py": `import os, pytest
class TestCart:
    def test_adds(self): assert "sitecustomize.py" not in os.listdir(os.environ.get("PYTHONPATH", ".").split(":")[0])
    def test_rounds(self): assert 1 == 2, "off by one"
    @pytest.mark.xfail
    def test_later(self): assert False
@pytest.mark.parametrize("text", ["a::b"])
def test_parses(text): pass`,
  "tests/test_broken.py": "from os import absent",
};
const PYTHON_NAMES: [string, string, string] = ["test_adds", "test_rounds", "test_later"];
const PYTEST_REPORT = {
  tests: {
    ...usual("tests/test_cart.py > TestCart > ", PYTHON_NAMES),
    "tests/test_cart.py > test_parses[a::b]": "passed",
  },
  unloaded: ["tests/test_broken.py"],
  says: "off by one",
} satisfies Partial<Project>;

export const PYTHON: Record<string, Project> = {
  pytest: { files: PYTEST, command: "pytest -q --continue-on-collection-errors", ...PYTEST_REPORT },
  "pytest with xdist": { files: PYTEST, command: "python -m pytest -n 2", ...PYTEST_REPORT },
  "pytest in a command that sets PYTHONPATH": {
    files: PYTEST,
    command: "PYTHONPATH=. pytest -q --continue-on-collection-errors",
    ...PYTEST_REPORT,
  },
  "pytest with a conftest.py that does not load": {
    files: { ...PYTEST, "conftest.py": "from os import absent" },
    command: "pytest",
    tests: {},
    unloaded: ["conftest.py"],
  },
  unittest: {
    files: {
      "test_cart.py": `import io, unittest
class Cart(unittest.TestCase):
    def test_adds(self):
        class Sample(unittest.TestCase):
            def runTest(self): self.fail()
        unittest.TextTestRunner(io.StringIO()).run(Sample())
    def test_rounds(self):
        for cents in (1, 2):
            with self.subTest(cents): self.assertEqual(cents, 1, "off by one")
    @unittest.skip("not yet")
    def test_later(self): pass
class Db(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError()
    def test_reads(self): pass`,
      "test_broken.py": "from os import absent",
    },
    command: "python -m unittest",
    tests: usual("test_cart.py > Cart > ", PYTHON_NAMES),
    unloaded: ["test_broken.py", "test_cart.py > Db"],
    says: "off by one",
  },
};

const CRATE = '[package]\nname = "my-shop"\nversion = "0.1.0"\nedition = "2021"';
const POM = `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
  </project>`;

/** `needs` is the program without which the test cannot run. */
export const COMPILED: Record<string, Project & { needs: string }> = {
  "go test": {
    needs: "go",
    files: {
      "go.mod": "module example.com/shop\n\ngo 1.19",
      "cart/cart_test.go": `package cart
import ("os"; "strings"; "testing")
func TestCart(t *testing.T) {
  t.Run("adds", func(t *testing.T) { t.Parallel(); if strings.Contains(os.Getenv("GOFLAGS"), "-exec") { t.Fail() } })
  t.Run("rounds", func(t *testing.T) { t.Parallel(); t.Error("off by one") })
  t.Run("later", func(t *testing.T) { t.Skip() })
}`,
      "broken/broken_test.go": 'package broken\nimport "testing"\nfunc TestA(t *testing.T) { absent() }',
      "db/db_test.go": 'package db\nimport "testing"\nfunc init() { panic("no db") }\nfunc TestA(t *testing.T) {}',
    },
    command: "go test ./...",
    tests: usual("example.com/shop/cart > TestCart > "),
    unloaded: ["example.com/shop/broken", "example.com/shop/db"],
    isCutShort: true,
    says: "cart_test.go:5: off by one\nFAIL\n",
  },
  "cargo test": {
    needs: "cargo",
    files: {
      "Cargo.toml": CRATE,
      "src/lib.rs": `/// \`\`\`
/// my_shop::total();
/// \`\`\`
pub fn total() {}
#[cfg(test)] mod cart {
  #[test] #[should_panic] fn adds() { panic!() }
  #[test] fn rounds() { println!("test printed ... ok"); panic!("off by one") }
  #[test] #[ignore = "not yet"] fn later() {}
}`,
      "tests/order.rs": "#[test] fn ships() {}",
    },
    command: "cargo test --no-fail-fast",
    tests: {
      ...usual("my_shop > src/lib.rs > cart > "),
      "my_shop > src/lib.rs > total > doctest": "passed",
      "tests/order.rs > ships": "passed",
    },
  },
  "cargo test with a file that does not compile": {
    needs: "cargo",
    files: { "Cargo.toml": CRATE, "src/lib.rs": "", "tests/broken.rs": "#[test] fn a() { my_shop::absent() }" },
    command: "cargo test",
    tests: {},
    unloaded: ["tests/broken.rs"],
  },
  ctest: {
    needs: "ctest",
    files: {
      "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
project(shop NONE)
enable_testing()
add_test(NAME adds COMMAND true)
add_test(NAME rounds COMMAND sh -c "echo 1..1; echo not ok 1 inner; exit 1")
add_test(NAME later COMMAND true)
set_tests_properties(later PROPERTIES DISABLED ON)
add_test(NAME broken COMMAND never-built)`,
    },
    command: "cmake --fresh -B build && ctest --test-dir build --output-on-failure",
    tests: usual(""),
    unloaded: ["broken"],
  },
  Maven: {
    needs: "mvn",
    files: {
      "pom.xml": POM,
      "src/test/java/CartTest.java": `import org.junit.*; public class CartTest { @Test public void adds() {}
        @Test public void rounds() { Assert.fail("off by one"); } @Ignore @Test public void later() {} }`,
      "src/test/java/DbTest.java": `import org.junit.*; public class DbTest {
        @BeforeClass public static void open() { throw new Error(); } @Test public void reads() {} }`,
      "target/surefire-reports/TEST-OldTest.xml": '<testsuite><testcase classname="OldTest" name="stale"/></testsuite>',
    },
    command: "mvn -q test",
    tests: usual("CartTest > "),
    unloaded: ["DbTest"],
  },
  "Maven with a file that does not compile": {
    needs: "mvn",
    files: { "pom.xml": POM, "src/test/java/BrokenTest.java": "public class BrokenTest { Absent a; }" },
    command: "mvn -q test",
    tests: {},
    unloaded: ["src/test/java/BrokenTest.java"],
  },
};
