import type { Finding } from "../findings.ts";
import { type Goal, MAX_FAILING, type StartResult } from "../goal.ts";
import { startOf } from "./gates.ts";

/** `not_failing` is all that is known of a test that is not among the failures: it may have passed, or not have run. */
export type TestState = "passed" | "failed" | "excused" | "flaky" | "skipped" | "not_run" | "not_failing" | "unknown";

export interface TestChange {
  name: string;
  before: TestState;
  after: TestState;
}

/** The tests of one command that have failed, or stopped running, on either side. `unnamed` counts further ones. */
export interface TestChanges {
  command: string;
  tests: TestChange[];
  unnamed: number;
}

type Runs = Pick<Goal, "contract" | "gateResults" | "atStart" | "proof">;

/** One for each gate, and then one for each check of the judge's that proves the work. */
export function testChangesOf(goal: Runs): TestChanges[] {
  const findings = goal.proof?.findings ?? [];
  // Evidence is left out once there is a doubt, since it may rest on the very thing in doubt.
  const believed = findings.filter(({ kind }) => kind !== "fixed" || goal.proof?.grade === "proven");
  const proving = believed.flatMap((finding) => (finding.kind === "fixed" ? finding.command : []));
  const commands = new Set([...goal.contract.gates.map(({ command }) => command), ...proving]);
  return [...commands].map((command) => changesIn(goal, command, believed));
}

function changesIn(goal: Runs, command: string, findings: readonly Finding[]): TestChanges {
  const [start, now] = [startOf(goal, command), goal.gateResults.find((each) => each.command === command)];
  const tests = new Map<string, TestChange>();
  const note = (name: string, states: Partial<TestChange>): void =>
    void tests.set(name, {
      name,
      before: stateIn(start && { ...start, isExcused: false }, name),
      after: stateIn(now, name),
      ...states,
    });
  for (const name of [...(now?.failing ?? []), ...(start?.failing ?? [])]) note(name, {});
  let unnamed = (now?.tests?.failed ?? 0) - (now?.failing?.length ?? 0);
  for (const finding of findings) {
    if (!("tests" in finding) || !("command" in finding) || finding.command !== command) continue;
    const { kind, tests: names } = finding;
    if (kind !== "fixed" && kind !== "skipped" && kind !== "not_run") continue;
    for (const name of names.first)
      note(name, kind === "fixed" ? { before: "failed", after: "passed" } : { after: kind });
    const others = kind === "fixed" ? (start?.failing ?? []).filter((name) => !names.first.includes(name)) : [];
    const rest = others.filter((name) => stateIn(now, name) === "not_failing").length;
    unnamed += Math.max(0, names.count - names.first.length - rest);
  }
  for (const name of now?.flaky ?? []) if (name !== command) note(name, { after: "flaky" });
  return { command, tests: [...tests.values()], unnamed: Math.max(0, unnamed) };
}

function stateIn(run: StartResult | undefined, name: string): TestState {
  const { failing = [], tests, isExcused, timedOut } = run ?? {};
  if (failing.includes(name)) return isExcused ? "excused" : "failed";
  return tests && !timedOut && failing.length < MAX_FAILING ? "not_failing" : "unknown";
}
