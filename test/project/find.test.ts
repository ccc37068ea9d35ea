import { expect, onTestFinished, test, vi } from "vitest";
import { findSuggestions } from "../../src/project/find/index.ts";
import { inFolder } from "../../src/project/suggestions.ts";
import { gatesOf, type Survey } from "../../src/project/survey.ts";

type Files = Record<string, string | Buffer>;

async function find(files: Files, top?: string) {
  const trees = { read: async (_tree: string, path: string) => Buffer.from(files[path]) };
  const { installs, checks, remarks } = await findSuggestions(trees, "", Object.keys(files), top);
  return {
    installs: installs.map(({ folder, command }) => inFolder(folder, command)),
    checks: checks.map(({ commands }) => commands[0]),
    ways: checks.flatMap(({ commands }) => commands),
    remarks,
  };
}

const pkg = (scripts: object, more = {}) => JSON.stringify({ scripts, devDependencies: { a: "1" }, ...more });
const ci = (...steps: string[]) => ({
  ".github/workflows/ci.yml": `on: [push]\njobs:\n  test:\n    steps:\n${steps.map((run) => `      - run: ${run}\n`).join("")}`,
});
const PIP = "[ -d .venv ] || python3 -m venv .venv && .venv/bin/python -m pip install";
const PYTESTS = { "tests/test_a.py": "" };

test.each<[string, Files, string[], string[]]>([
  [
    "npm",
    { "package.json": pkg({ test: "mocha", lint: "eslint .", build: "tsc" }), "package-lock.json": "" },
    ["npm ci"],
    ["npm test", "npm run lint"],
  ],
  [
    "npm without a lock",
    { "package.json": pkg({ test: "xo && ava", lint: "xo" }) },
    ["npm install --no-package-lock"],
    ["npm test"],
  ],
  ["npm without dependencies", { "package.json": '{"scripts":{"test":"node --test"}}' }, [], ["npm test"]],
  [
    "a pnpm workspace",
    {
      "package.json": pkg({ prepare: "husky" }),
      "pnpm-lock.yaml": "",
      "pnpm-workspace.yaml": "packages:\n  - packages/* # all\n",
      "packages/a/package.json": pkg({ test: "vitest" }),
      "packages/b/package.json": pkg({}),
    },
    ["HUSKY=0 pnpm install --frozen-lockfile"],
    ["pnpm -r --no-bail run test"],
  ],
  [
    "turbo",
    {
      "package.json": pkg({ test: "turbo run test" }, { workspaces: ["apps/*"], packageManager: "yarn@4.1.0" }),
      "turbo.json": '{ // tasks\n"tasks":{"test":{"dependsOn":["^build"]}}}',
      "apps/a/package.json": pkg({ test: "jest", build: "tsup" }),
    },
    ["yarn install --immutable"],
    ["yarn test"],
  ],
  [
    "Yarn 1",
    { "package.json": pkg({ test: "c8 --reporter lcov tap" }), "yarn.lock": "" },
    ["yarn install --frozen-lockfile"],
    ["yarn test"],
  ],
  [
    "a build that CI runs first",
    {
      "package.json": pkg({ test: "jest", build: "rollup -c", size: "unknown" }),
      ...ci("npm run build", "npm test", "npm run size"),
    },
    ["npm install --no-package-lock"],
    ["npm run build", "npm test"],
  ],
  [
    "uv",
    {
      "pyproject.toml": '[dependency-groups]\ndev=["mypy"]\ntest=["pytest>=8"]\ndocs=["sphinx"]',
      "uv.lock": "",
      ...PYTESTS,
      ...ci("uv run mypy tests"),
    },
    ["uv sync --frozen --inexact --group test"],
    ["uv run --no-sync python -m pytest", "uv run --no-sync mypy tests"],
  ],
  [
    "Poetry",
    {
      "pyproject.toml": '[tool.poetry]\n[tool.x]\nlinter = "ruff"',
      "poetry.lock": '[[package]]\nname = "pytest"',
      ...PYTESTS,
    },
    ["POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-extras"],
    ["poetry run python -m pytest"],
  ],
  [
    "pip with an extra",
    { "pyproject.toml": '[project.optional-dependencies]\ntests=["pytest"]\ndocs=["x"]', ...PYTESTS },
    [`${PIP} -e '.[tests]'`],
    [".venv/bin/python -m pytest"],
  ],
  [
    "a Go module",
    { "go.mod": "", ...ci("go build ./...", "go test -race ./...") },
    [],
    ["go test ./...", "go vet ./..."],
  ],
  [
    "a Cargo workspace",
    { "Cargo.toml": "[workspace]", "crates/a/Cargo.toml": "", ...ci("cargo fmt --all -- --check", "cargo publish") },
    [],
    ["cargo test --workspace --no-fail-fast", "cargo fmt --all -- --check"],
  ],
  ["Maven's modules", { "pom.xml": "", "core/pom.xml": "", ...ci("mvn deploy") }, [], ["mvn -B test"]],
  [
    "make",
    {
      Makefile:
        "OBJS := a.o\ntest: run_tests\n\t@./run_tests\nrun_tests: $(OBJS)\n\t$(CC) -o $@ $^\n%.o: %.c\n\t$(CC) -c $<\nup:\n\tscp a b:\n",
    },
    [],
    ["make test"],
  ],
  [
    "make beside a folder named as its target",
    { Makefile: "test:\n\tbats test\n", "test/a.bats": "" },
    [],
    ["make -B test"],
  ],
  [
    "two languages side by side",
    {
      "my web/package.json": pkg({ test: "vitest run" }),
      "api/requirements.txt": "flask",
      "api/test_a.py": "",
      "examples/shop/go.mod": "",
    },
    ["cd './my web' && npm install --no-package-lock", `cd api && (${PIP} -r requirements.txt pytest)`],
    ["cd './my web' && npm test", "cd api && .venv/bin/python -m pytest"],
  ],
  [
    "AGENTS.md, whose examples are passed over",
    {
      "package.json": pkg({ test: "jest", "test:fast": "jest unit", ship: "npm publish" }),
      "AGENTS.md":
        "One file: `npx jest src/a.test.js` or `npm test -- <file>`.\n```sh\n$ npm run ship\n$ npm run test:fast # all\n```",
    },
    ["npm install --no-package-lock"],
    ["npm run test:fast"],
  ],
  [
    "npm's placeholder",
    { "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' },
    [],
    [],
  ],
])("finds the install and the checks of %s", async (_name, files, installs, checks) => {
  expect(await find(files)).toMatchObject({ installs, checks, remarks: [] });
});

test.each<[string, object, Files?]>([
  ["a post script", { test: "jest", posttest: "npm publish" }],
  ["a pre script down a chain", { test: "npm run unit", unit: "jest", preunit: "vercel --prod" }],
  ["a glob of scripts", { test: "run-s test:*", "test:a": "jest", "test:z": "gh-pages -d dist" }],
  ["a script that only its name gives away", { test: "run-s unit deploy", unit: "jest", deploy: "cp a $SITE" }],
  ["a substitution", { test: "jest $(firebase deploy)" }],
  ["a wrapper", { test: "jest && npx -y vercel test" }],
  ["a script that the package manager's own command hides", { test: "jest && pnpm publish", publish: "echo" }],
  ["a watcher", { test: "jest --watchAll" }],
  ["an option that a caller adds", { test: "npm run lint -- --fix && jest", lint: "eslint ." }],
  ["a formatter", { test: "prettier --write . && jest" }],
  ["new snapshots", { test: "vitest -u" }],
  ["a shell script", { test: "./test.sh" }, { "test.sh": "#!/bin/sh\nset -e\njest\ngit push\n" }],
  ["a script in JavaScript", { test: "node build.js && jest" }, { "build.js": 'spawnSync("npm", ["publish"])' }],
  ["make", { test: "make test" }, { Makefile: "UP = docker push\ntest: image\n\tjest\nimage:\n\t$(UP) shop\n" }],
  [
    "one branch of three",
    { test: "make test" },
    { Makefile: "ifdef A\nT = jest\nelse ifdef B\nT = surge\nelse\nT = ava\nendif\ntest:\n\t$(T)\n" },
  ],
  ["make's shell function", { test: "make test" }, { Makefile: "X := $(shell kubectl apply -f a)\ntest:\n\tjest\n" }],
  [
    "an included Makefile",
    { test: "make test" },
    { Makefile: "include a.mk\ntest:\n\tjest\n", "a.mk": "test: up\nup:\n\ttwine upload a\n" },
  ],
  [
    "a task that turbo runs first",
    { test: "turbo test" },
    {
      "pnpm-workspace.yaml": "packages: [a]",
      "turbo.json": '{"tasks":{"test":{"dependsOn":["^up"]}}}',
      "a/package.json": pkg({ test: "jest", up: "wrangler deploy" }),
    },
  ],
])("takes no command that deploys, watches or rewrites through %s, and says so", async (_name, scripts, files) => {
  const { ways, remarks } = await find({ "package.json": pkg(scripts), ...ci("npm test"), ...files });
  expect(ways.filter((command) => /^(p?npm|make) test$/.test(command))).toEqual([]);
  expect(remarks[0]).toMatch(/npm test` is not used, since it runs/);
});

test.each<[string, Files]>([
  ["a script", { "package.json": pkg({ deploy: "tsc && cp -r dist $SITE" }), ...ci("npm run deploy") }],
  ["a target", { Makefile: "release:\n\tbats test\n\tcp a $$SITE\n", "AGENTS.md": "`make release`" }],
  ["a copy to a server's folder", { "package.json": pkg({ build: "vite build && cp -r dist /var/www/shop" }) }],
  ["a move into the home folder", { Makefile: "test: tool\n\tbats test\ntool:\n\tmv tool ~/bin\n" }],
  ["a build script that uploads", { "package.json": pkg({ build: "node build-and-upload.js" }) }],
])("takes nothing that deploys with plain tools: %s", async (_name, files) => {
  expect((await find(files)).ways).toEqual([]);
});

test("of several tests in AGENTS.md, the usual one comes first", async () => {
  const scripts = { test: "vitest run", "test:e2e": "playwright test" };
  const files = { "package.json": pkg(scripts), "AGENTS.md": "- `npm run test:e2e`\n- `npm test`" };
  expect((await find(files)).checks).toEqual(["npm test"]);
});

test("a failing member of a Yarn 1 workspace does not keep the others from being tested", async () => {
  const files = { "package.json": pkg({}, { workspaces: ["a"] }), "a/package.json": pkg({ test: "jest" }) };
  expect((await find({ ...files, "yarn.lock": "" })).checks).toEqual(["npm run test --workspaces --if-present"]);
});

test("the tools for tests are installed on a host that is set to production", async () => {
  vi.stubEnv("NODE_ENV", "production");
  onTestFinished(() => void vi.unstubAllEnvs());
  const files = { "package.json": pkg({ test: "jest" }), "package-lock.json": "" };
  expect((await find(files)).installs).toEqual(["NODE_ENV=development npm ci"]);
});

test("an install leaves out the project's own scripts if one of them is not allowed", async () => {
  const files = { "package.json": pkg({ test: "jest", prepublish: "gh-pages -d docs" }), "package-lock.json": "" };
  expect((await find(files)).installs).toEqual(["npm ci --ignore-scripts"]);
});

test("the test runner alone stands in for a script that cannot be used", async () => {
  expect((await find({ "package.json": pkg({ test: "xo --fix && ava" }) })).ways).toEqual(["npx ava"]);
  const wrapped = pkg({ test: "our-scripts test" }, { devDependencies: { vitest: "4" } });
  expect((await find({ "package.json": wrapped })).ways).toEqual(["npx vitest run"]);
});

test("files are read as editors save them, and a broken one is named", async () => {
  const saved = (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  expect((await find({ "package.json": saved(pkg({ test: "jest" })) })).checks).toEqual(["npm test"]);
  expect((await find({ Makefile: saved("check: # all\n\tbats \\\n\t  test\n") })).checks).toEqual(["make check"]);
  const wide = Buffer.from(saved("ruff==1\npytest\n"), "utf16le");
  expect((await find({ "requirements.txt": wide, ...PYTESTS })).checks).toContain(".venv/bin/ruff check .");
  const broken = await find({ "package.json": '{"scripts":{"test":"jest",}}', ".github/workflows/a.yml": "a: [" });
  expect(broken).toMatchObject({ checks: [], remarks: ["`package.json` cannot be parsed, so it names no check."] });
});

test("from a subfolder, only that folder's checks are found", async () => {
  expect((await find({ "go.mod": "", "web/package.json": pkg({ test: "jest" }) }, "web")).checks).toEqual([
    "cd web && npm test",
  ]);
});

test.each([
  ["Add a discount", ["old failures"]],
  ["Fix the tests for the basket's discount", ["old failures"]],
  ["Make the tests pass", ["test"]],
  ["fix the failing test", ["test"]],
  ["Fix the lint errors", ["old failures", "lint"]],
  ["Get CI green", ["test", "lint"]],
])("what fails already counts in full only for a goal about it: %s", (objective, expected) => {
  const tried: Survey["tried"] = [
    { command: "test", purpose: "test", outcome: "old_failures", failing: ["a"], timeMs: 1 },
    { command: "lint", purpose: "lint", outcome: "fails", timeMs: 1 },
    { command: "vet", purpose: "lint", outcome: "cannot_start", timeMs: 1 },
  ];
  const gates = gatesOf({ tree: "", plan: "", at: 0, tried, remarks: [] }, objective);
  expect(gates.map(({ command, oldFailures }) => (oldFailures ? "old failures" : command))).toEqual(expected);
});
