import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { readGoLog } from "../../src/proof/reports/go-log.ts";
import { runReporting } from "../../src/proof/reports/index.ts";
import { toReport } from "../../src/proof/reports/merge.ts";
import { couldNotStart } from "../../src/proof/reports/missing.ts";
import { findProgram } from "../../src/workspace/paths.ts";
import type { Workspace } from "../../src/workspace/types.ts";
import { setUp, temporaryFolder, write } from "../workspace/setup.ts";

const OPTIONS = { timeoutMs: 30_000, signal: new AbortController().signal };
const ADDS = 'require("node:test")("adds", () => {});';

async function run(command: string, files: Record<string, string> = {}, root = temporaryFolder()) {
  const { workspace, folder } = await setUp({}, root);
  write(folder, files);
  return { workspace, ...(await runReporting(workspace, command, OPTIONS)) };
}

/** The report of a command that prints `text`, in pieces that split lines and characters. */
async function reportOf(text: string) {
  const { workspace } = await setUp();
  const bytes = Buffer.from(text);
  const size = Math.max(7, Math.ceil(bytes.length / 100));
  const replay: Workspace["run"] = async (_, { onOutput }) => {
    for (let at = 0; at < bytes.length; at += size) onOutput?.(bytes.subarray(at, at + size));
    return { exitCode: 1, timedOut: false, output: "" };
  };
  return (await runReporting({ ...workspace, run: replay }, "./check", OPTIONS)).report;
}

describe("node:test", () => {
  test("names hold the file, are the same on a copy, and take the worst outcome of a duplicate", async () => {
    const twice = `${ADDS} require("node:test")("adds", () => { throw new Error(); }); ${ADDS}`;
    const files = { "a.test.js": ADDS, "b.test.js": twice, "c.test.js": "(" };
    const { report, workspace } = await run("node --test", files);
    expect(report).toEqual({
      tests: { "a.test.js > adds": "passed", "b.test.js > adds": "failed" },
      unloaded: ["c.test.js"],
    });
    const onCopy = await workspace.withCopy(OPTIONS, (copy) => runReporting(copy, "node --test", OPTIONS));
    expect(onCopy.report).toEqual(report);
  });

  test("a test's child processes see the user's own variables, and their tests are not counted", async () => {
    vi.stubEnv("NODE_OPTIONS", "--no-deprecation");
    const outer = `require("node:test")("spawns", () => {
      const { NODE_TEST_CONTEXT, ...env } = process.env;
      const { stderr } = require("node:child_process").spawnSync("node", ["--test", "sample.js"], { env });
      require("node:assert").deepEqual([env.NODE_OPTIONS, process.noDeprecation, String(stderr)], ["--no-deprecation", true, ""]);
    });`;
    const files = { "a.test.js": outer, "sample.js": ADDS };
    const { report } = await run("node --test a.test.js", files, join(temporaryFolder(), "a space"));
    expect(report).toEqual({ tests: { "a.test.js > spawns": "passed" }, unloaded: [] });
  });

  test("a file that is killed is unloaded", async () => {
    const { report } = await run("node --test", { "a.test.js": 'process.kill(process.pid, "SIGKILL");' });
    expect(report).toEqual({ tests: {}, unloaded: ["a.test.js"] });
  });

  test("a command that sets NODE_OPTIONS itself keeps both its value and the names", async () => {
    const files = {
      "a.test.js": `${ADDS} require("node:assert").equal(process.env.NODE_OPTIONS, "--no-deprecation");`,
    };
    const { report } = await run("NODE_OPTIONS=--no-deprecation node --test", files);
    expect(report).toEqual({ tests: { "a.test.js > adds": "passed" }, unloaded: [] });
  });

  test("a command under the permission model still starts", async () => {
    const flag = process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission";
    expect((await run(`node ${flag} -e 0`)).exitCode).toBe(0);
  });
});

test.runIf(findProgram("python3"))("Python keeps the user's path and their own sitecustomize", async () => {
  vi.stubEnv("PYTHONPATH", "lib");
  const { report } = await run("python3 -m unittest", {
    "lib/sitecustomize.py": "has_run = True",
    "test_a.py": `import os, sitecustomize, unittest
class A(unittest.TestCase):
    def test_own(self): assert sitecustomize.has_run and os.environ["PYTHONPATH"] == "lib"
    def test_quits(self): os._exit(1)`,
  });
  expect(report?.tests).toEqual({ "test_a.py > A > test_own": "passed", "test_a.py > A > test_quits": "failed" });
});

describe("a run", () => {
  test("that starts no program gets no hooks, and no run leaves a file", async () => {
    const { workspace, exitCode, report } = await run('test -z "$GOFLAGS$PYTHONPATH"');
    expect([exitCode === 0, report]).toEqual([!process.env.GOFLAGS && !process.env.PYTHONPATH, undefined]);
    expect((await runReporting(workspace, "echo ok 1 of 2", OPTIONS)).report).toBeUndefined();
    expect([readdirSync(workspace.folder), readdirSync(workspace.scratchpad, { recursive: true })]).toEqual([
      [],
      ["output"],
    ]);
  });

  test("keeps the flags that `go env -w` has saved", async () => {
    const folder = temporaryFolder();
    write(folder, { env: "GOFLAGS=-tags=sqlite\n" });
    vi.stubEnv("GOENV", join(folder, "env"));
    vi.stubEnv("GOFLAGS", "");
    expect((await run("echo $GOFLAGS")).output).toMatch(/^-exec=\S+ -tags=sqlite$/m);
  });

  test("that is repeated forgets the first output, records, files and time", async () => {
    const { workspace, folder } = await setUp();
    write(folder, { "a.test.js": ADDS });
    let restartedAt = 0;
    const twice: Workspace["run"] = async (command, options) => {
      await workspace.run(`node --test; echo '<testsuite><testcase name="a"/></testsuite>' > a.xml`, options);
      restartedAt = Date.now();
      options.onRun?.();
      return workspace.run(command, options);
    };
    const { report, timeMs } = await runReporting({ ...workspace, run: twice }, "echo", OPTIONS);
    expect(report).toBeUndefined();
    expect(timeMs).toBeLessThanOrEqual(Date.now() - restartedAt);
  });

  const RECORD = '{"file":"a.js","titles":["adds"],"outcome":"passed"}';
  test.each([
    ["a link", 'ln -s "$PWD/other/a" "$records/a"'],
    ["a named pipe", 'mkfifo "$records/a"'],
    ["a link in the folder's place", 'rmdir "$records" && ln -s "$PWD/other" "$records"'],
    ["lines that are no records", `printf '{\\n{"file":1}\\nnull\\n' > "$records/a"`],
    ["too much", 'cp other/a "$records/a" && dd of="$records/a" bs=1048576 seek=65 count=0'],
  ])("that leaves %s among the records has no report", async (_, command) => {
    const { report, exitCode, workspace } = await run(`records=$(echo "$GOALPOST_SCRATCHPAD"/.tests-*); ${command}`, {
      "other/a": `${RECORD}\n`,
    });
    expect([exitCode, report, readdirSync(join(workspace.folder, "other"))]).toEqual([0, undefined, ["a"]]);
  });

  test("that prints too much has no report, rather than a part of one", async () => {
    expect(await reportOf(`1..2\nok 1 adds\n${"x".repeat(33 * 2 ** 20)}\nok 2 rounds\n`)).toBeUndefined();
  });
});

describe("JUnit XML", () => {
  test("is read if the run wrote it", async () => {
    const suite =
      'const { describe, it } = require("node:test"); describe("cart", () => { it("a < b", () => {}); it.skip("later"); });';
    const command = "node --test-reporter=junit --test-reporter-destination=new.xml cart.js";
    const { report } = await run(command, {
      "cart.js": suite,
      "old.xml": '<testsuite><testcase name="old"/></testsuite>',
    });
    expect(report).toEqual({ tests: { "cart > a < b": "passed", "cart > later": "skipped" }, unloaded: [] });
  });

  test.each([
    '<!DOCTYPE a [<!ENTITY b "c">]><testsuite><testcase name="&b;"/></testsuite>',
    "<testsuite><testcase name=",
    "<project/>",
  ])("is not read from %s", async (xml) => {
    expect((await run("cat sample > new.xml", { sample: xml })).report).toBeUndefined();
  });
});

describe("printed reports", () => {
  test("tape that crashes fails the test that it was in", async () => {
    const report = await reportOf("TAP version 13\n# adds\nok 1 (unnamed assert)\n# rounds\nTypeError: no\n");
    expect(report?.tests).toEqual({ adds: "passed", rounds: "failed" });
  });

  test("TAP documents in a row are read apart, and comments after a point are no tests", async () => {
    const bats = "1..2\nnot ok 1 adds\n# (in test file a.bats, line 2)\nok 2 later # skip not yet\n";
    const tape = "TAP version 13\n# ships\nok 1 a\n\n1..1\n# tests 1\n# pass  1\n\n# ok\n";
    const report = await reportOf(`${bats}${tape}ok 1 - __proto__\n1..1\n`);
    expect(Object.entries(report?.tests ?? {})).toEqual([
      ["__proto__", "passed"],
      ["adds", "failed"],
      ["later", "skipped"],
      ["ships", "passed"],
    ]);
  });

  test("the spec reporter is read through colours, and Mocha's marks are not taken for it", async () => {
    const mocha = "  cart\n    ✔ slow (52ms)\n\n  1 passing (60ms)\n";
    const spec = "▶ cart\n  \u001b[32m✔ adds \u001b[90m(0.5ms)\u001b[39m\n✔ cart (1.2ms)\nℹ tests 1\n";
    expect(await reportOf(mocha)).toBeUndefined();
    expect((await reportOf(mocha + spec))?.tests).toEqual({ "cart > adds": "passed" });
  });

  test("cargo's result may follow what the test printed, and a crash fails the running test", async () => {
    const report = await reportOf(`     Running tests/cart.rs (target/debug/deps/cart-0123456789abcdef)

running 2 tests
test adds ... hello
ok
test recurses ...
fatal runtime error: stack overflow, aborting
error: test failed, to rerun pass \`--test cart\`
`);
    expect(report?.tests).toEqual({ "tests/cart.rs > adds": "passed", "tests/cart.rs > recurses": "failed" });
  });

  test("in Go, a parent that fails by itself is unloaded, and a test that never resumed has no outcome", () => {
    const log = `shop
=== RUN   TestWaits
=== PAUSE TestWaits
=== RUN   TestCart
=== RUN   TestCart/adds
--- FAIL: TestCart (0.00s)
    --- PASS: TestCart/adds (0.00s)
=== RUN   TestHangs
panic: test timed out after 1s
exit 2`;
    expect(toReport(readGoLog(log), [])).toEqual({
      tests: { "shop > TestCart > adds": "passed", "shop > TestHangs": "failed" },
      unloaded: ["shop > TestCart"],
    });
  });
});

describe("couldNotStart", () => {
  const real = (command: string) => {
    const { status, stdout, stderr } = spawnSync("sh", ["-c", command], { cwd: temporaryFolder(), encoding: "utf8" });
    return { exitCode: status, output: stdout + stderr };
  };

  test.each([
    ["absent-program", true],
    ["sh -c absent-program || exit 1", true],
    [`node -e 'require("@absent/package")'`, true],
    [`node --input-type=module -e 'import "absent-package"'`, true],
    [`node -e 'require("./absent")'`, false],
    [`node --input-type=module -e 'import "./absent.js"'`, false],
    [`node -e 'assert.equal("user: not found", "")'`, false],
    ["absent-program; true", false],
  ])("%s: %s", (command, expected) => expect(couldNotStart(real(command))).toBe(expected));

  test.each([
    ["make: *** [Makefile:2: test] Error 127", true],
    ["E   ModuleNotFoundError: No module named 'yaml'", true],
    ["/usr/bin/python3: No module named pytest", true],
    ["a.go:2:8: no required module provides package example.com/cart; to add it:", true],
    ["error: no matching package named `itoa` found", true],
    ["error: failed to get `itoa` as a dependency of package `shop v0.1.0 (/shop)`", true],
    ["[ERROR] Failed to execute goal on project a: Could not resolve dependencies for project a:a:jar:1", true],
    ["make: *** [Makefile:2: test] Error 1", false],
    ["ModuleNotFoundError: No module named 'shop.cart'", false],
    ["Error: Cannot find package '@/cart' imported from /shop/a.test.ts", false],
    ["error[E0432]: unresolved import `shop::cart`", false],
  ])("%s: %s", (output, expected) => expect(couldNotStart({ exitCode: 1, output })).toBe(expected));
});
