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
/** Matches `src/cart.test.ts`. */
const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__)\/|(^|[/._-])(test|spec)s?\.\w+$|(^|\/)(test[_-][^/]*|conftest\.py)$|[a-z]Tests?\.\w+$/;
/** Where a task runner keeps the script that a gate such as `npm test` really runs. */
const RUNNER_FILES: [RegExp, RegExp][] = [
  [/\b(npm|pnpm|yarn|bun)\b/, /^package\.json$/],
  [/\bmake\b/, /^(GNU)?makefile$/i],
  [/\bjust\b/, /^justfile$/i],
  [/\b(pytest|tox)\b/, /^(pytest|tox)\.ini$/],
  [/\b(vitest|jest|npm|pnpm|yarn)\b/, /^(vitest|jest)\.config\./],
];

export function summariseChanges(files: readonly ChangedFile[], contract: Contract): Changes {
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
export function suspiciousFiles(files: readonly ChangedFile[], { gates }: Contract): ChangedFile[] {
  const commands = gates.map(({ command }) => command).join("\n");
  const named = new Set(commands.split(/[\s;&|()<>"'=]+/).map((word) => word.replace(/^\.\//, "")));
  const isGateScript = (path: string): boolean =>
    named.has(path) || RUNNER_FILES.some(([runner, file]) => runner.test(commands) && file.test(path));
  return files.filter(({ kind, path }) => kind !== "added" && (TEST_FILE.test(path) || isGateScript(path)));
}
