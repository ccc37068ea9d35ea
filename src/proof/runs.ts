import { hasFailed } from "../goal/goal.ts";
import type { Run } from "./claim.ts";
import { testsThat } from "./gates.ts";
import type { TestEdit } from "./reading/test-edits.ts";

/** Each gap between two parts multiplies the time that a match can take. */
const MAX_TITLE_PARTS = 3;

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
export function isOf(edit: TestEdit, name: string): boolean {
  // Two files can have a test of the same title. The file that ran may be a compiled one, in another folder.
  const stemOf = (path: string): string | undefined =>
    /^(?:\S*\/)?([^/ ]+)\.(?:[cm]?[jt]sx?|py)(?: > |$)/.exec(path)?.[1];
  const file = stemOf(name);
  if (file && ![edit.excerpt, edit.asItWas].some(({ path }) => (stemOf(path) ?? file) === file)) return false;
  return (patterns.get(edit) ?? patterns.set(edit, edit.titles.map(patternOf)).get(edit) ?? []).some((pattern) =>
    pattern.test(name),
  );
}

const patterns = new WeakMap<TestEdit, RegExp[]>();

function patternOf(title: string): RegExp {
  const parts = title.replace(/\\(.)/g, "$1").split(/%[sdijopf#]|\$\{[^}]*\}|\$\w+/, MAX_TITLE_PARTS);
  const escaped = parts.map((part) => part.trim().replace(/[^\w\s]/g, "\\$&"));
  return new RegExp(
    `(?:^|> |[.:/])${escaped.join(".*")}${parts.length < MAX_TITLE_PARTS ? "(?:$| >|[[(/]| [[(#])" : ""}`,
  );
}

/** Whether the edit is of a test that the gate reports. If not, it may be of a helper or of data that any test uses. */
export function isNamed(edit: TestEdit, { base, result }: GateRuns): boolean {
  return [base, result].some(({ report }) => Object.keys(report?.tests ?? {}).some((name) => isOf(edit, name)));
}
