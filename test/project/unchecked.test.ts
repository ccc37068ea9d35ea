import { expect, test } from "vitest";
import { Base } from "../../src/project/find/base.ts";
import { findSuggestions } from "../../src/project/find/index.ts";
import { uncheckedIn } from "../../src/project/find/unchecked.ts";

type Files = Record<string, string>;

const pkg = (scripts: object, more = {}) => JSON.stringify({ scripts, ...more });
const npm = (test: string, more: Files = {}) => ({ "package.json": pkg({ test }), ...more });
const workspace = (test: string, b: string) => ({
  "package.json": pkg({ test }, { workspaces: ["a", "b"] }),
  "a/package.json": pkg({ test: "jest" }),
  "b/package.json": pkg({ test: b }),
});
const MODULES = { "pom.xml": "<modules><module>core</module></modules>" };

/** Finds the checks, and has an old failure excused in the first. */
async function withOldFailure(files: Files) {
  const trees = { read: async (_tree: string, path: string) => Buffer.from(files[path]) };
  const { checks } = await findSuggestions(trees, "", Object.keys(files));
  const outcomes = checks.map(({ commands }, index) => ({ command: commands[0], isExcused: index === 0 }));
  const [unchecked] = await uncheckedIn(new Base(trees, "", Object.keys(files)), ".", outcomes);
  return { gates: outcomes.map(({ command }) => command), unchecked };
}

test.each<[string, Files, string[]]>([
  ["one runner", npm("tsc && c8 jest && echo done"), ["npm test"]],
  ["a runner that is told not to bail", npm("jest", { "jest.config.js": "{ bail: 0 }" }), ["npm test"]],
  ["a shell script", npm("sh test.sh", { "test.sh": "node --test" }), ["npm test"]],
  ["later steps", npm("mocha && tsd && diff a b"), ["npm test", "npx tsd", "diff a b"]],
  ["one runner in two time zones", npm("TZ=UTC jest && TZ=CET jest"), ["npm test", "TZ=CET npx jest"]],
  ["a workspace", workspace("npm test --workspaces", "tsc && vitest"), ["npm test"]],
  ["one Maven module", { "pom.xml": "" }, ["mvn -B test"]],
  ["Maven's modules", MODULES, ["mvn -B test", "mvn -B test -Dmaven.test.failure.ignore=true"]],
  [
    "cargo as AGENTS.md has it",
    { "Cargo.toml": "", "AGENTS.md": "`cargo test --all-features -- --nocapture`" },
    ["cargo test --all-features --no-fail-fast -- --nocapture"],
  ],
  ["a build before make's tests", { Makefile: "test: build\n\tbats a\nbuild:\n\tcc a.c\n" }, ["make test"]],
  ["make's later lines", { Makefile: "test:\n\tbats a\n\tbats b\n" }, ["make test", "make -i test"]],
  [
    "make's later targets",
    { Makefile: "test: unit lint\nunit:\n\tbats a\nlint:\n\tshellcheck a\n" },
    ["make test", "make lint"],
  ],
])("an old failure leaves nothing unchecked with %s", async (_name, files, gates) => {
  expect(await withOldFailure(files)).toEqual({ gates, unchecked: [] });
});

test.each<[string, Files, string]>([
  ["--bail", npm("mocha --bail"), "mocha --bail"],
  ["bail in the settings", npm("mocha", { ".mocharc.yml": "bail: true" }), "mocha"],
  ["bail in a named file", npm("jest -c unit.json", { "unit.json": '{"bail":1}' }), "jest -c unit.json"],
  ["pytest -x", { Makefile: "test:\n\tpytest -qx\n" }, "pytest -qx"],
  ["go's -failfast", { Makefile: "test:\n\tgo test -failfast\n" }, "go test -failfast"],
  ["cargo behind make", { Makefile: "test:\n\tcargo test\n" }, "cargo test"],
  ["a nested script", { "package.json": pkg({ test: "npm run all", all: "mocha && tsd" }) }, "tsd"],
  ["a shell script", npm("sh test.sh", { "test.sh": "set -e\njest\ntsc" }), "tsc"],
  ["a line of make's that names no test", { Makefile: "test:\n\tbats a\n\tshellcheck a\n" }, "shellcheck a"],
  ["a member that names no test", workspace("npm test --workspaces", "tsc"), "tsc"],
  ["a workspace that stops", workspace("pnpm -r test", "vitest"), "vitest"],
])("an old failure leaves a step unchecked with %s", async (_name, files, step) => {
  expect((await withOldFailure(files)).unchecked).toEqual([step]);
});

test("nothing is known of a command that cannot be followed", async () => {
  const base = new Base({ read: async () => undefined }, "", []);
  expect(await uncheckedIn(base, ".", [{ command: "tox", isExcused: true }, { command: "nox" }])).toEqual([
    ["tox"],
    [],
  ]);
});
