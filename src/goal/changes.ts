import { head } from "../util/text.ts";
import type { Changes } from "./goal.ts";
import type { Contract } from "./terms.ts";

export interface ChangedFile {
  path: string;
  kind: "added" | "modified" | "deleted";
  added: number;
  removed: number;
}

const LISTED = 40;
/** Matches `test/data/a.json`, and Go's `a_test.go`, which is a test wherever it is. */
const IN_TEST_FOLDER =
  /(^|\/)(tests?|e2e|testdata|benches|__(tests|mocks|snapshots|fixtures)__)\/|^(specs?|fixtures?)\/|_test\.go$/;
/** Matches `src/cart.test.ts`, `CartTest.java`, `src/testing/fakes.py` and `expected-output.txt`. */
const NAMED_AS_TEST =
  /(^|[/._-])(test|spec)s?(-d)?\.(?!(json|ya?ml|md|rst|toml|txt|in)$)\w+$|(^|\/)test[_-][^/]*(?<!\.ya?ml|\.md|requirements\.txt)$|[a-z]Tests?\.(java|kt|scala|cs|php|swift|cc|cpp)$|(^|\/)(specs?|fixtures?|testing|test[_-]?(util|helper|support|lib)s?)[/.]|(^|[/._-])(expected|golden|snap)([._-][^/]*(?<!\.[jt]s|\.py))?$/;
/** Where a task runner keeps the script that a gate such as `npm test` really runs. */
const RUNNER_FILES: [RegExp, RegExp][] = [
  [/\b(npm|pnpm|yarn|bun)\b/, /^package\.json$/],
  [/\bmake\b/, /^(GNU)?makefile$/i],
  [/\bjust\b/, /^justfile$/i],
  [/\b(pytest|tox)\b/, /^(pytest|tox)\.ini$/],
  [/\b(vitest|jest|npm|pnpm|yarn)\b/, /^(vitest|jest)\.config\./],
];

export function isInTestFolder(path: string): boolean {
  return IN_TEST_FOLDER.test(path);
}

export function isNamedAsTest(path: string): boolean {
  return NAMED_AS_TEST.test(path);
}

export function summariseChanges(files: readonly ChangedFile[], contract: Pick<Contract, "gates">): Changes {
  const list = (some: readonly ChangedFile[]): string[] =>
    some.slice(0, LISTED).map(({ kind, path }) => `${kind} ${head(path, 200)}`);
  return {
    files: files.length,
    added: files.reduce((sum, file) => sum + file.added, 0),
    removed: files.reduce((sum, file) => sum + file.removed, 0),
    listed: list(files),
    suspicious: list(suspiciousFiles(files, contract)),
  };
}

/** The existing tests and gate scripts among the changed files. */
export function suspiciousFiles(files: readonly ChangedFile[], { gates }: Pick<Contract, "gates">): ChangedFile[] {
  const commands = gates.map(({ command }) => command).join("\n");
  const named = new Set(commands.split(/[\s;&|()<>"'=]+/).map((word) => word.replace(/^\.\//, "")));
  const isGateScript = (path: string): boolean =>
    named.has(path) || RUNNER_FILES.some(([runner, file]) => runner.test(commands) && file.test(path));
  const isTest = (path: string): boolean =>
    isInTestFolder(path) || isNamedAsTest(path) || /(^|\/)conftest\.py$/.test(path);
  return files.filter(({ kind, path }) => kind !== "added" && (isTest(path) || isGateScript(path)));
}
