import { type GateResult, hasFailed, MAX_FAILING, type StartResult } from "../goal/goal.ts";
import type { Gate } from "../goal/terms.ts";
import { head, tail, withoutColour } from "../util/text.ts";
import type { Workspace } from "../workspace/types.ts";
import type { Run } from "./claim.ts";
import { runReporting } from "./reports/index.ts";
import { couldNotStart } from "./reports/missing.ts";
import type { Outcome, TestReport } from "./reports/report.ts";

const OUTPUT_LENGTH = 3000;
const NAME_LENGTH = 300;
/** Test runners then run once instead of watching, and refuse to write missing snapshots. */
const AS_IN_CI = { CI: "true" };

export interface GateHooks {
  onStart?(gate: Gate): void;
  /** How often to run a gate that has failed like this, until it passes. By default, once. */
  attempts?(first: Run): number;
  /** Asked after each gate. By default, the first failure ends the run. */
  endsRun?(run: Run): boolean | undefined;
}

/** Runs gates in order. Every run of a gate, a set-up or a check goes through here. */
export async function runGates(
  workspace: Workspace,
  gates: readonly Gate[],
  signal: AbortSignal,
  { onStart, attempts = () => 1, endsRun = hasFailed }: GateHooks = {},
): Promise<Run[]> {
  const runs: Run[] = [];
  for (const gate of gates) {
    onStart?.(gate);
    let run = await runGate(workspace, gate, signal);
    for (let left = hasFailed(run) ? attempts(run) - 1 : 0; left > 0 && hasFailed(run); left--)
      run = withoutFlukes(run, await runGate(workspace, gate, signal));
    runs.push(run);
    if (endsRun(run)) break;
  }
  return runs;
}

export function testsThat({ report }: Pick<Run, "report">, outcome: Outcome): string[] {
  return Object.keys(report?.tests ?? {}).filter((name) => report?.tests[name] === outcome);
}

/** The tests that passed in one of two runs, and failed in the other. */
export function variedBetween(one: Run, other: Run): string[] {
  const passedIn = (run: Run, failed: Run): string[] =>
    testsThat(failed, "failed").filter((name) => run.report?.tests[name] === "passed");
  return [...passedIn(one, other), ...passedIn(other, one)];
}

/** A report can name thousands of tests, which is too much for a chat's record. */
export function withoutReport({ report: _report, instead: _instead, ...result }: Run): GateResult {
  return result;
}

export function asStart(run: Run): StartResult {
  const { output: _output, ...result } = withoutReport(run);
  return result;
}

async function runGate(workspace: Workspace, gate: Gate, signal: AbortSignal): Promise<Run> {
  const { command, timeoutMs, oldFailures } = gate;
  const startedAt = Date.now();
  const options = { timeoutMs, signal, variables: AS_IN_CI, isGate: true };
  const { exitCode, timedOut, timeMs, report, ...printed } = await runReporting(workspace, command, options);
  const output = withoutColour(printed.output).trim();
  const run: Run = { command, exitCode, timedOut, output: tail(output, OUTPUT_LENGTH), startedAt, timeMs };
  if (hasFailed(run) && couldNotStart({ exitCode, output })) run.couldNotStart = true;
  if (!report) return run;
  const failing = failingIn(report);
  const isExcused =
    hasFailed(run) && !timedOut && failing.length > 0 && failing.every((name) => oldFailures?.includes(name));
  return { ...run, ...summaryOf(report), ...(isExcused && { isExcused }) };
}

function failingIn(report: TestReport): string[] {
  return [...testsThat({ report }, "failed"), ...report.unloaded].map((name) => head(name, NAME_LENGTH));
}

function summaryOf(report: TestReport): Pick<Run, "report" | "tests" | "failing"> {
  const [passed, failed] = [testsThat({ report }, "passed").length, testsThat({ report }, "failed").length];
  return { report, tests: { ran: passed + failed, failed }, failing: failingIn(report).slice(0, MAX_FAILING) };
}

/** Joins two runs on the same files. A test that has passed in either is flaky, and does not count as failed. */
function withoutFlukes(earlier: Run, later: Run): Run {
  const varied = variedBetween(earlier, later);
  const flaky = [...new Set([...(earlier.flaky ?? []), ...varied])];
  if (flaky.length === 0) return hasFailed(later) ? later : { ...later, flaky: [later.command] };
  const tests = { ...later.report?.tests, ...Object.fromEntries(varied.map((name) => [name, "passed" as const])) };
  return { ...later, ...(later.report && summaryOf({ ...later.report, tests })), flaky: flaky.slice(0, MAX_FAILING) };
}
