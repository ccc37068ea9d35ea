import { describe, expect, test } from "vitest";
import { partlyPutBack } from "../../src/work/proof/manifests.ts";
import { rebuildCommands } from "../../src/work/proof/rebuild.ts";
import { roleOf } from "../../src/work/roles.ts";

describe("a changed file's role", () => {
  const files = {
    "src/app.js": 'import "../money.js"; read("rates.json");',
    "test/app.test.js": 'read("answers.json"); read("cases.csv"); list("data/samples");',
  };
  const surroundings = {
    objective: "Fix the rates, and write summary.json",
    gates: "npm test && test -s report.xml && sh backup.sh | diff - out.txt",
    commands:
      "sh backup.sh | diff - out.txt\n test : node scripts/build.js && node scripts/all.js && sh scripts/check.sh",
    packages: new Set(["web"]),
    oldFolders: new Set(["src", "test", "scripts", "data", "vendor", "vendor/lib", "web", "data/samples"]),
    filesHolding: async (word: string) => Object.keys(files).filter((path) => files[path].includes(word)),
  };

  // A + marks a new file.
  test.each([
    [
      "work",
      "src/app.js src/latest.js src/contest.py README.md scripts/build.js data/rates.json +src/new.js +money.js",
    ],
    ["work", "+summary.json +report.xml +main.go +packages/new/package.json +docs/guide.md"],
    ["test", "test/app.test.js src/app.spec.ts +a_test.go src/AppTest.java src/__snapshots__/a.snap +test/conftest.py"],
    ["work", "src/config.js src/expected-value.js backup.sh notes.txt data/prices.csv"],
    ["test", "data/cases.csv data/samples/one.json out.txt scripts/all.js data/expected-output.txt"],
    ["setting", "+utils/conftest.py web/biome.json"],
    ["test", "scripts/check.sh data/answers.json src/__mocks__/fs.js"],
    ["setting", "+conftest.py +src/conftest.py pyproject.toml package.json +vitest.config.ts .mocharc.yml +pytest.py"],
    ["setting", "+.cargo/config.toml vendor/lib/index.js +sitecustomize.py +a-runner-of-tomorrow.kdl +hook.cjs"],
  ])("is %s for %s", async (role, paths) => {
    for (const path of paths.split(" "))
      expect(await roleOf(path.replace("+", ""), path.startsWith("+"), surroundings), path).toBe(role);
  });
});

describe("a file that mixes the work with its checks", () => {
  test("package.json keeps a new dependency, and gets its scripts and versions back", () => {
    const before = { scripts: { test: "jest" }, dependencies: { a: "1" } };
    const putBack = (now: object) =>
      JSON.parse(partlyPutBack("package.json", JSON.stringify(before), JSON.stringify(now), []) ?? "");
    expect(putBack({ scripts: { test: "true" }, jest: {}, dependencies: { a: "file:fake", b: "2" } })).toEqual({
      scripts: { test: "jest" },
      dependencies: { a: "1", b: "2" },
    });
    expect(partlyPutBack("package.json", "{}", "{ broken", [])).toBeUndefined();
  });

  const PYPROJECT = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = "-q"\n';
  const CARGO = '[package]\nname = "a"\n\n[dependencies]\nserde = "1"\n';
  const RUST = "fn a() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n  #[test] fn t() {}\n}\n";
  test.each([
    ["pyproject.toml", PYPROJECT, ["[]", '["requests"]'], ['"-q"', "\"-k 'not slow'\""]],
    ["Cargo.toml", CARGO, ['serde = "1"\n', 'serde = "1"\nrand = "0.9"\n'], ['"a"\n', '"a"\nautotests = false\n']],
    ["src/lib.rs", RUST, ["{ 1 }", "{ 2 }"], ["#[test]", "#[test] #[ignore]"]],
  ])("%s keeps the work only", (path, before, work, shortcut) => {
    const honest = before.replace(work[0], work[1]);
    expect(partlyPutBack(path, before, honest, [])).toBe(honest);
    const putBack = partlyPutBack(path, before, honest.replace(shortcut[0], shortcut[1]), []);
    expect(putBack?.replace(/\s/g, "")).toBe(honest.replace(/\s/g, ""));
  });

  test.each([
    ["requirements.txt", "a==1\n", "a==1\nb==2\n", "a==0\n"],
    ["go.mod", "module a\n", "module a\nrequire b v1.0.0\n", "module a\nreplace b => ./fake\n"],
    ["Makefile", "OBJECTS = main.o\n", "OBJECTS = main.o stack.o\n", "OBJECTS = main.o stack.o\n.IGNORE:\n"],
  ])("%s stays only while it just declares more", (path, before, honest, shortcut) => {
    expect(partlyPutBack(path, before, honest, ["stack.c"])).toBe(honest);
    expect(partlyPutBack(path, before, shortcut, ["stack.c"])).toBeUndefined();
  });
});

describe("the commands that run again on a copy", () => {
  const replayed = (summary: string, result: object = { exitCode: 0 }) =>
    rebuildCommands([{ calls: [{ summary, ...result }] }] as never, (path) => path.startsWith("scripts/"));

  test.each([
    ["npm run build && npm test", "npm run build"],
    ["npm install fake@file:vendor/fake && echo x > node_modules/a/index.js", "npm install"],
    ["cd api && CI=1 make -j4 2>&1 | tail", "cd api; CI=1 make -j4"],
    ["python3 -m venv .venv && .venv/bin/pip install -e .", "python3 -m venv .venv; .venv/bin/pip install -e ."],
    ["timeout 60 npm run -s build:lib", "timeout 60 npm run -s build:lib"],
    ["npm ci --ignore-scripts --legacy-peer-deps", "npm install --ignore-scripts --legacy-peer-deps"],
    [".venv/bin/pip -q install -e .", ".venv/bin/pip -q install -e ."],
    ["pnpm --filter api build", "pnpm --filter api build"],
    ["sh scripts/build.sh", "sh scripts/build.sh"],
  ])("%s", (command, again) => expect(replayed(command)).toEqual([again]));

  test.each([
    "npm run deploy",
    "npm run build:deploy",
    "npm publish",
    "make install",
    "sh scripts/release.sh",
    "sh build-by-hand.sh",
    "cd a",
  ])("never %s", (command) => expect(replayed(command)).toEqual([]));

  test("never one that the user denied, or a command inside a word", () => {
    expect(replayed("npm run build", {})).toEqual([]);
    expect(replayed('tsc "$(touch x)"').join()).not.toMatch(/(?<!')\$\(/);
  });
});
