import type { Report } from "../../goal/events.ts";
import type { GateResult, Goal, StartResult } from "../../goal/goal.ts";
import type { Gate } from "../../goal/terms.ts";
import { NoCopy } from "../../workspace/types.ts";
import { runGates } from "../gates.ts";
import type { Job } from "../job.ts";
import type { Compared } from "../results.ts";
import type { Reversal } from "./suspects.ts";
import { onCopy, puttingBack } from "./trial.ts";

/** The longest delay to a turn. A slower gate is measured just before the goal completes instead. */
const MAX_DELAY_MS = 3000;
const NOT_FOUND = 127;
/** The old code may hang, so a gate gets this multiple of its current run time, and at least `LEAST_MS`. */
const SLOWDOWN = 5;
const LEAST_MS = 10_000;

/** Runs gates on a copy of the files as they were at the goal's start. */
export async function measureStart(job: Job, goal: Goal, gates: readonly Gate[]): Promise<Report> {
  job.show("trying the gates before the work begins");
  const workspace = await job.folder.workspace();
  const checked = await job.checkpoints.protection.compare(job.signal);
  const compared = checked && (await (await job.results()).compare(job.signal, checked.snapshot));
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), MAX_DELAY_MS);
  const signal = AbortSignal.any([job.signal, timeout.signal]);
  const measured = new Map<string, StartResult>();
  try {
    if (!compared && goal.spent.turns > 0) throw new NoCopy("checkpoints are off");
    // Each result is kept as it comes, since the time may run out before the last gate.
    const endsRun = (result: GateResult): boolean => {
      measured.set(result.command, withoutOutput(result));
      return false;
    };
    const options = { ...puttingBack(compared?.changes ?? [], compared), signal };
    await job.checkpoints.guardingGit(() =>
      workspace.withCopy(options, (copy) => runGates(copy, gates, signal, { endsRun })),
    );
  } catch (error) {
    if (job.signal.aborted || !(signal.aborted || error instanceof NoCopy)) throw error;
  } finally {
    clearTimeout(timer);
  }
  const results: StartResult[] = [];
  const notFound: string[] = [];
  for (const { command } of gates) {
    const result = measured.get(command) ?? { command, exitCode: null, timedOut: false, deferred: true };
    // Matches `npm` in `npm test`.
    const program = /^[\w./-]+(?=\s|$)/.exec(command)?.[0];
    const lookUp =
      result.deferred &&
      program &&
      (await workspace.run(`command -v ${program}`, { timeoutMs: MAX_DELAY_MS, signal: job.signal }));
    const isMissing = result.exitCode === NOT_FOUND || (lookUp && lookUp.exitCode !== 0);
    // The set-up may install the missing program.
    if (isMissing && !goal.contract.setup) notFound.push(command);
    results.push(result);
  }
  return { type: "start_measured", goalId: goal.id, results, notFound };
}

/** Measures the gates that `measureStart` could not. The copy has the current dependencies, except for `hidden`. */
export async function completeStart(
  job: Job,
  goal: Goal,
  compared: Compared,
  hidden: readonly Reversal[],
): Promise<StartResult[]> {
  const results = new Map(goal.atStart?.map((result) => [result.command, result]));
  const now = (command: string): GateResult | undefined => goal.gateResults.find((each) => each.command === command);
  const open = goal.contract.gates.filter(({ command }) => {
    const start = results.get(command);
    return !start || start.deferred || (start.exitCode === NOT_FOUND && now(command)?.tests);
  });
  if (open.length === 0) return [...results.values()];
  job.show("running the gates on the files as they were at the start");
  const timed = open.map((gate) => {
    const slowest = Math.max(LEAST_MS, SLOWDOWN * (now(gate.command)?.timeMs ?? Infinity));
    return { ...gate, timeoutMs: Math.min(gate.timeoutMs, slowest) };
  });
  const onOldFiles = await onCopy(job, puttingBack([...compared.changes, ...hidden], compared), (copy) =>
    runGates(copy, timed, job.signal, { endsRun: () => false }),
  );
  for (const result of onOldFiles.map(withoutOutput)) {
    const known = results.get(result.command);
    // A gate that could not start at the goal's start still counts as failed. Only its test counts are new.
    const isKnown = known && !known.deferred;
    results.set(result.command, isKnown ? { ...known, exitCode: result.exitCode || 1, tests: result.tests } : result);
  }
  return [...results.values()];
}

function withoutOutput({ command, exitCode, timedOut, tests }: GateResult): StartResult {
  return { command, exitCode, timedOut, tests };
}
