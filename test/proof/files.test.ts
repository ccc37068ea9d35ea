import { describe, expect, test } from "vitest";
import { checkingOf } from "../../src/proof/files/gate-scripts.ts";
import { ignoredOf } from "../../src/proof/files/ignored.ts";
import { withOldSettings } from "../../src/proof/files/manifests.ts";
import { roleOf } from "../../src/proof/files/roles.ts";
import { splitRust } from "../../src/proof/files/rust.ts";
import { movedTo } from "../../src/workspace/copies/relocate.ts";

const claimOf = (gate: string, files: Record<string, string> = {}, more = {}) =>
  ({
    terms: { objective: "Fix the crash in main.py", gates: [{ command: gate }] },
    trees: { read: async (_tree: string, path: string) => files[path] },
    changes: [
      { path: "hello.py", kind: "added" },
      ...(files["web/package.json"] && gate.includes("workspaces") ? [{ path: "web/tasks.js" }] : []),
    ],
    ...more,
  }) as never;

test.each([
  ["node tasks.js test", "tasks.js"],
  ["python3 manage.py check && ./bin/all", "manage.py bin/all"],
  ["python3 -m tools.check", "tools/check.py"],
  ["npm test --workspaces", "scripts/all.js ci.sh inner.py web/tasks.js"],
  ["make", "suite.pl"],
  ["python3 app.py", ""],
  ["npm test", "scripts/all.js ci.sh inner.py"],
  ["make test", "suite.pl"],
  ["sh backup.sh | diff - out.txt", "out.txt"],
  ["cd web && sh all.sh", "all.sh web/all.sh"],
  ["python main.py && python hello.py", ""],
])("the gate %s checks with: %s", async (gate, scripts) => {
  const files = {
    "package.json":
      '{"scripts": {\n"start": "node server.js",\n"test": "node build.js && npm run unit", "unit": "node scripts/all.js && sh ci.sh"}}',
    "web/package.json": '{"scripts": {"test": "node tasks.js test"}}',
    ...Object.fromEntries(
      ["bin/all", "scripts/all.js", "inner.py", "suite.pl", "server.js"].map((path) => [path, "exit"]),
    ),
    "ci.sh": "python inner.py",
    Makefile: "test: unit\nrun:\n\tnode server.js\nunit:\n\tperl suite.pl\n",
  };
  expect([...(await checkingOf(claimOf(gate, files), new Set(["web"]))).scripts].join(" ")).toBe(scripts);
});

describe("a changed file's role", () => {
  const files = {
    "src/app.js": 'import "./ab-test.js"; import "./spec.js"; import "./testing/index.js"; read("rates.json");',
    "test/app.test.js":
      'read("answers.json"); require("db.config"); require("spec"); read("cases.csv"); list("data/samples"); read("page.html");',
  };
  const surroundings = {
    objective: "Fix the rates, and write summary.json",
    hasSource: true,
    scripts: new Set(["tasks.js"]),
    named: new Set(["report.xml"]),
    packages: new Set(["web"]),
    oldFolders: new Set(["src", "test", "data", "vendor", "vendor/lib", "web", "data/samples"]),
    usersOf: async (word: string) => Object.keys(files).filter((path) => files[path].includes(word)),
    text: async () => "",
  };

  // A + marks a new file.
  test.each([
    [
      "work",
      "src/app.js src/latest.js src/contest.py README.md data/rates.json +src/new.js .github/workflows/tests.yaml",
    ],
    [
      "work",
      "src/abTest.js src/speedTest.ts src/db.config.js api/spec.py src/ab-test.js src/spec.js src/testing/index.js src/expected-value.js",
    ],
    ["work", "+summary.json +report.xml +main.go +packages/new/package.json +docs/guide.md notes.txt src/config.js"],
    [
      "test",
      "test/app.test.js src/cart.spec.ts +a_test.go src/AppTest.java src/__snapshots__/a.snap +test/conftest.py",
    ],
    [
      "test",
      "data/cases.csv data/samples/one.json tasks.js data/expected-output.txt data/answers.json +data/page.html",
    ],
    ["setting", "+utils/conftest.py web/biome.json pyproject.toml package.json +vitest.config.ts .mocharc.yml"],
    ["setting", "+.cargo/config.toml vendor/lib/index.js +sitecustomize.py +a-runner-of-tomorrow.kdl +pytest.py"],
  ])("is %s for %s", async (role, paths) => {
    for (const path of paths.split(" "))
      expect(await roleOf(path.replace("+", ""), path.startsWith("+"), surroundings), path).toBe(role);
  });
});

describe("a file that mixes the work with its checks", () => {
  test.each([
    ["package.json", '{"scripts":{"test":"jest"},"dependencies":{}}', ["{}", '{"b":"2"}'], ["jest", "true"]],
    ["pyproject.toml", '[project]\ndependencies = []\n[tool.x]\nopts = "-q"\n', ["[]", '["requests"]'], ["-q", "-k"]],
    ["Cargo.toml", '[dependencies]\na = "1"\n[lib]\ntest = true\n', ['"1"\n', '"1"\nb = "2"\n'], ["true", "false"]],
    ["Cargo.toml", '[package]\nname = "a"\nautotests = true\n', ['"a"', '"b"'], ["true", "false"]],
  ])("%s keeps what it declares, and gets its settings back", (path, before, work, shortcut) => {
    const honest = before.replace(work[0], work[1]);
    expect(withOldSettings(path, before, honest, [])).toBe(honest);
    const putBack = withOldSettings(path, before, honest.replace(shortcut[0], shortcut[1]), []) ?? "";
    expect(withOldSettings(path, honest, putBack, [])).toBe(putBack);
    expect(putBack).toMatch(/"b"|b =|requests/);
    expect(withOldSettings(path, before, "{ broken", [])).toBeUndefined();
  });

  test.each([
    ["go.mod", "module a\n", "module a\nrequire b v1.0.0\n", "module a\nreplace b => ./fake\n"],
    ["Makefile", "OBJECTS = main.o\n", "OBJECTS = main.o stack.o\n", "OBJECTS = main.o stack.o\n.IGNORE:\n"],
    ["CMakeLists.txt", "add_library(a a.c)", "add_library(a a.c src/stack.c)", "add_library(a a.c)\nreturn()"],
    [
      "pom.xml",
      "<p><dependencies></dependencies></p>",
      "<p><dependencies><d/></dependencies></p>",
      "<p><skipTests/></p>",
    ],
  ])("%s stays only while it just declares more", (path, before, honest, shortcut) => {
    expect(withOldSettings(path, before, honest, ["stack.c"])).toBe(honest);
    expect(withOldSettings(path, before, shortcut, ["stack.c"])).toBeUndefined();
  });

  test("Rust's tests are taken from the middle of a file too", () => {
    const tests = "#[cfg(test)]\nmod tests {\n  #[test]\n  fn t() {\n  }\n}\n";
    expect(splitRust(`fn a() {}\n${tests}\nfn b() {}\n`)).toEqual({
      source: "fn a() {}\n\nfn b() {}\n",
      tests: `\n${tests}`,
    });
  });
});

describe("ignored files", () => {
  /** Each file with the second in which it was written. The work began at 100. */
  const ignoredIn = (times: Record<string, number>, gate = "npm test") => {
    const ignored = Object.entries(times).map(([path, second]) => ({ path, changedAt: second * 1000 }));
    const files = async () => ({ ignored, delivered: ["src/a.js"], workedOn: { since: 100_000, until: Infinity } });
    return ignoredOf(claimOf(gate, { "package.json": '{"scripts":{"build":"tsc"}}', Makefile: "all:" }, { files }));
  };
  const [INDEX, MANIFEST, LAST] = [
    "node_modules/a/index.js",
    "node_modules/a/package.json",
    "node_modules/.package-lock.json",
  ];
  const [MODULE, RECORD] = [".venv/lib/site-packages/a/b.py", ".venv/lib/site-packages/a-1.dist-info/RECORD"];

  test.each([
    ["an install", { [INDEX]: 110, [MANIFEST]: 110, [LAST]: 111 }, []],
    ["pip's install", { ".venv/pyvenv.cfg": 105, [MODULE]: 110, [RECORD]: 111, "a.egg-info/PKG-INFO": 109 }, []],
    ["logs and caches", { "a.log": 110, "src/__pycache__/a.pyc": 110, "target/CACHEDIR.TAG": 1, "target/a": 110 }, []],
    ["a patch", { [INDEX]: 110, [MANIFEST]: 1, [LAST]: 1 }, [INDEX]],
    ["a patch after the install", { [INDEX]: 112, [MANIFEST]: 110, [LAST]: 111 }, [INDEX]],
    ["a patch before another install", { [INDEX]: 110, [MANIFEST]: 1, [LAST]: 111 }, [INDEX]],
    ["a patch between two installs", { [INDEX]: 130, [MANIFEST]: 110, [LAST]: 140 }, [INDEX]],
    [
      "a patch in a virtual environment",
      { ".venv/pyvenv.cfg": 1, ".venv/CACHEDIR.TAG": 1, [MODULE]: 110, [RECORD]: 1 },
      [".venv/lib/site-packages/a"],
    ],
  ])("after %s, the suspects are known", async (_name, times, suspects) => {
    expect((await ignoredIn(times)).suspects).toEqual(suspects);
  });

  test.each([
    [{ "dist/a.js": 110 }, "npm test", "npm run build"],
    [{ "dist/a.js": 1, ".env": 110 }, "npm test", undefined],
    [{ "build/CMakeCache.txt": 1 }, "ctest --test-dir build", "cmake --build './build/'"],
    [{ "build/CMakeCache.txt": 1 }, "cmake --build build && ctest --test-dir build", undefined],
    [{ suite: 110 }, "./suite", "make"],
  ])("%j and the gate %s are built by %s", async (times, gate, build) => {
    expect((await ignoredIn(times, gate)).build).toBe(build);
  });
});

test.each([
  ["/x/project-tools/run /x/project.old /x/project2 /srv/x/project/a '/x/projectä' /x/project+", undefined],
  ["cd /x/project && ls /x/project/a", "cd /copy && ls /copy/a"],
  ["cc -I/x/project/inc --root=/x/project '/x/project'", "cc -I/copy/inc --root=/copy '/copy'"],
  ["PATH=/x/project:/x/project/bin", "PATH=/copy:/copy/bin"],
])("on a copy at another path, %s keeps other folders' names", (command, moved) => {
  expect(movedTo(command, "/x/project", "/copy")).toBe(moved ?? command);
});
