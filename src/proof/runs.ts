import { hasFailed } from "../goal/goal.ts";
import type { Run } from "./claim.ts";
import { testsThat } from "./gates.ts";
import type { TestEdit } from "./reading/test-edits.ts";

/** The proof's runs of one gate. The last two are made only where they can tell something. */
export interface GateRuns {
  base: Run;
  result: Run;
  /** The result, with the base's tests and settings. */
  oldChecks?: Run;
  /** The result's tests, on the base's source. */
  oldSource?: Run;
}

/** The tests that failed by name, flaky ones aside. */
export function failedIn(run: Run | undefined, flaky: ReadonlySet<string>): string[] {
  return run ? testsThat(run, "failed").filter((name) => !flaky.has(name)) : [];
}

/** Whether the run failed in a way that no test's name accounts for, such as a build, an import or a linter. */
export function isBroken(run: Run | undefined, result: Run): boolean {
  if (!run || !hasFailed(run)) return false;
  const unloaded = run.report?.unloaded.filter((name) => !result.report?.unloaded.includes(name)) ?? [];
  return unloaded.length > 0 || (testsThat(run, "failed").length === 0 && !run.flaky);
}

/** Whether a test's full name has one of the edit's titles. `%s` and `${x}` in a title stand for any text. */
export function isOf({ titles }: TestEdit, name: string): boolean {
  return titles.some((title) => {
    const parts = title.replace(/\\(.)/g, "$1").split(/%[sdijopf#]|\$\{[^}]*\}|\$\w+/);
    const escaped = parts.map((part) => part.trim().replace(/[^\w\s]/g, "\\$&"));
    return new RegExp(`(?:^|> |[.:/])${escaped.join(".*")}(?:$| >|[[(/]| [[(#])`).test(name);
  });
}
