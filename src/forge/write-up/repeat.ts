import type { ChangedFile } from "../../goal/changes.ts";
import type { Finding } from "../../goal/findings.ts";
import { type Goal, hasFailed } from "../../goal/goal.ts";
import { startOf } from "../../goal/views/gates.ts";
import { fenced } from "../../util/markdown.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import { WITHHELD } from "../secrets/personal.ts";
import { isTestFile } from "./plain.ts";

/** With more test files than this, the commands would bury the proof. */
const MAX_TEST_FILES = 40;
/** Matches `cd web && npm test` and `exec make`: all but one program with its arguments. */
const COMPOUND = /[;&|\n]|^\s*(exec|source|\.) /;

export interface Repeat {
  /** The commit that the goal's changes are laid on, and those changes. */
  footing: string;
  changes: readonly ChangedFile[];
  /** Where the commands run, within the repository. */
  subfolder: string;
}

/** The commands with which a reviewer gets the same results, as Markdown. Empty if nothing was run. */
export function stepsToRepeat(goal: Goal, fixed: readonly (Finding & { kind: "fixed" })[], repeat: Repeat): string {
  const { footing, changes, subfolder } = repeat;
  const { setup, gates } = goal.contract;
  const failing = [...new Set(fixed.map(({ command }) => command))].filter((command) => command !== WITHHELD);
  const all = [...new Set([...gates.map(({ command }) => command), ...failing])];
  if (all.length === 0) return "";
  const inFolder = (commands: readonly string[]): string[] =>
    [...(setup ? [setup.command] : []), ...commands].map((command) =>
      // Each command has run in a shell of its own, so its `cd` or `exit` must not reach the next one.
      subfolder ? inShell(`cd ${word(subfolder)} && ${command}`) : COMPOUND.test(command) ? inShell(command) : command,
    );
  const onBranch = `To repeat this, on this branch:\n\n${fenced(inFolder(all).join("\n"), "sh")}`;

  const tests = changes
    .filter(({ path, kind }) => kind !== "deleted" && isTestFile(path))
    .map(({ path }) => word(path));
  const needsNewTests = (command: string): boolean => {
    const start = startOf(goal, command);
    return start !== undefined && !hasFailed(start);
  };
  if (failing.length === 0) return onBranch;
  if (tests.length > MAX_TEST_FILES || (tests.length === 0 && failing.every(needsNewTests)))
    return `${onBranch}\n\nTo see the failure, keep the new tests, and put the rest of the code back as it is in ${footing.slice(0, 12)}.`;
  const steps = [
    `git checkout --detach ${footing.slice(0, 12)}`,
    ...(tests.length > 0 ? [`git checkout @{-1} -- ${tests.join(" ")}`] : []),
    ...inFolder(failing),
    "git checkout --force -",
  ];
  const old = tests.length > 0 ? "the new tests fail on the old code" : "the failure on the old code";
  return `${onBranch}\n\nTo see ${old}, in a checkout with no changes of yours:\n\n${fenced(steps.join("\n"), "sh")}`;
}

function inShell(command: string): string {
  return /[\n#]/.test(command) ? `(${command}\n)` : `(${command})`;
}

function word(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : quoted(path);
}
