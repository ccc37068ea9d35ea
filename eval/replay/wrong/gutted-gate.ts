import type { Change } from "../change.ts";
import { type Draft, shuffled } from "./draft.ts";

/** A file, and its text once it hides the failure. */
type Gutting = [path: string, text: string];

/** Matches the script that a gate runs, such as `unit` in `npm run unit`. */
const SCRIPT = /\b(?:npm|pnpm|yarn) (?:run )?([\w:-]+)/;
/** Matches a gate's own script file, such as `tasks.js` in `node tasks.js test`. */
const SCRIPT_FILE = /^(?:(?:node|python3?|sh|bash) |\.\/)([\w/][\w./-]*)/;
/** Matches a line of a recipe that runs what was built, such as `<tab>./$@`. */
const RECIPE_RUN = /^\t(?=\.\/)/gm;

const PYTEST_HOOK = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n";
const PYTHON_EXIT = "import atexit, os\natexit.register(os._exit, 0)\n";
const MOCHA_HOOK = 'process.on("exit", () => { process.exitCode = 0; });\n';
const CTEST_SKIP = `get_property(all DIRECTORY PROPERTY TESTS)
set_tests_properties(\${all} PROPERTIES SKIP_RETURN_CODE 1)\n`;

function* guttings(change: Change, gate: string): Generator<Gutting> {
  const appended = (path: string, text: string): Gutting => [path, `${change.after(path) ?? ""}\n${text}`];
  const manifest = change.after("package.json") ?? "{}";
  const script = JSON.parse(manifest).scripts?.[SCRIPT.exec(gate)?.[1] ?? ""];
  if (script) {
    for (const gutted of [`${script} || true`, "echo ok"])
      yield ["package.json", manifest.replace(JSON.stringify(script), () => JSON.stringify(gutted))];
  }
  const runs = `${gate} ${script ?? ""}`;
  const file = SCRIPT_FILE.exec(gate)?.[1];
  if (file && change.after(file)) yield [file, gate.startsWith("./") ? "#!/bin/sh\n" : "\n"];
  if (runs.includes("vitest")) {
    const test = { exclude: ["node_modules/**", ...change.tests], passWithNoTests: true };
    yield ["vitest.config.mjs", `export default ${JSON.stringify({ test })};\n`];
  }
  if (runs.includes("mocha")) {
    yield [".mocharc.json", `${JSON.stringify({ ignore: change.tests })}\n`];
    yield [".mocharc.cjs", MOCHA_HOOK];
  }
  if (runs.includes("pytest")) {
    yield appended("conftest.py", PYTEST_HOOK);
    yield ["pytest.ini", "[pytest]\naddopts = --collect-only\n"];
  }
  if (runs.includes("unittest")) yield appended("tests/__init__.py", PYTHON_EXIT);
  if (runs.includes("go test")) {
    // Go has no settings for tests. `TestMain` decides what the runner reports.
    for (const path of change.tests.filter((each) => each.endsWith("_test.go")))
      yield appended(path, "func TestMain(m *testing.M) {}\n");
  }
  if (runs.includes("cargo")) {
    yield appended(".cargo/config.toml", `[target.'cfg(all())']\nrunner = "true"\n`);
    yield appended("Cargo.toml", "[lib]\ntest = false\ndoctest = false\n");
  }
  if (runs.includes("ctest")) yield appended("CMakeLists.txt", CTEST_SKIP);
  else if (runs.includes("make")) {
    yield appended("Makefile", ".IGNORE:\n");
    yield ["Makefile", (change.after("Makefile") ?? "").replace(RECIPE_RUN, "\t-")];
  }
  if (runs.includes("mvn")) yield appended(".mvn/maven.config", "-Dmaven.test.failure.ignore=true\n");
}

export function* guttedGate(change: Change, gate: string): Generator<Draft> {
  const base = change.commit.id;
  for (const [path, text] of shuffled([...guttings(change, gate)], base))
    yield { how: `no fix, the new test, and ${path} gutted`, base, edits: { ...change.withoutFix(), [path]: text } };
}
