import type { Report } from "../../goal/events.ts";
import { type Goal, hasFailingTests, type StartResult } from "../../goal/goal.ts";
import type { Gate } from "../../goal/terms.ts";
import { describeFailing } from "../../goal/views/findings.ts";
import type { Run } from "../../proof/claim.ts";
import { ignoredOf, NOTHING_IGNORED } from "../../proof/files/ignored.ts";
import { withoutInstalls } from "../../proof/files/installed.ts";
import { asStart } from "../../proof/gates.ts";
import { Trials } from "../../proof/trials.ts";
import { Refusal } from "../../util/errors.ts";
import { type Job, Overtaken } from "../job.ts";
import { claimOf, hostOf } from "./claim.ts";
import { keepReports } from "./reports.ts";

/** The longest delay to the first turn. A slower gate is measured when it first fails, or else in the proof. */
const MAX_DELAY_MS = 15_000;
const LOOK_UP_MS = 3000;
const LOOK_FOR_MESSAGE_MS = 200;
const NOT_FOUND = 127;
const NOTED_TESTS = 30;

/**
 * Runs gates on a copy of the files as they were at the goal's start. A user's message ends the run, and it is made
 * again before the goal's next turn. `note` tells the agent what fails.
 */
export async function measureStart(
  job: Job,
  goal: Goal,
  gates: readonly Gate[],
): Promise<{ report: Report; note: string }> {
  const isSecondTry = gates.every(({ command }) => goal.atStart?.some((start) => start.command === command));
  const [ending, lastAt] = [new AbortController(), isSecondTry ? Infinity : Date.now() + MAX_DELAY_MS];
  const watch = setInterval(() => (job.isOvertaken() || Date.now() > lastAt) && ending.abort(), LOOK_FOR_MESSAGE_MS);
  const signal = AbortSignal.any([job.signal, ending.signal]);
  const runs: Run[] = [];
  let tree: string | undefined;
  try {
    // Each run is kept as it comes, since the time may be up before the last gate.
    await runOnBase(job, signal, goal, { gates, isSecondTry }, (run, base) => {
      runs.push(run);
      tree = base;
    });
  } catch (error) {
    if (job.signal.aborted || !(signal.aborted || error instanceof Refusal)) throw error;
    if (job.isOvertaken()) throw new Overtaken();
  } finally {
    clearInterval(watch);
  }
  keepReports(job.folder, "start", runs);
  const results = gates.map(({ command }): StartResult => {
    const run = runs.find((each) => each.command === command);
    return {
      ...(run ? { ...asStart(run), tree } : { command, exitCode: null, timedOut: false, deferred: true }),
      isSecondTry,
    };
  });
  const notFound: string[] = [];
  // The set-up may install the missing program, and a failed install has been reported already.
  for (const result of goal.contract.setup || goal.equipped?.hasFailedInstall || isSecondTry ? [] : results)
    if (await isMissing(job, result)) notFound.push(result.command);
  const red = results.filter(hasFailingTests);
  return {
    report: { type: "start_measured", goalId: goal.id, results, notFound },
    note: red
      .map((result) => `[Before any of your work, in ${result.command}, ${describeFailing(result, NOTED_TESTS)}.]`)
      .join("\n"),
  };
}

async function runOnBase(
  job: Job,
  signal: AbortSignal,
  goal: Goal,
  { gates, isSecondTry }: { gates: readonly Gate[]; isSecondTry: boolean },
  onRun: (run: Run, tree: string | undefined) => void,
): Promise<void> {
  const checked = await job.checkpoints.protection.compare(job.signal);
  const compared = checked && (await (await job.results()).compare(job.signal, checked.snapshot));
  if (!compared && goal.spent.turns > 0) return;
  const claim = compared && (await claimOf(job, goal, compared));
  const isThorough = claim && isSecondTry;
  const terms = { ...goal.contract, gates: [...gates], setup: isThorough ? goal.contract.setup : undefined };
  const host = { ...(await hostOf(job)), signal };
  const trials = new Trials(
    { unpackBase: async () => [], ...claim, terms },
    host,
    isThorough ? await ignoredOf(claim) : NOTHING_IGNORED,
  );
  const putBack = withoutInstalls(compared?.changes ?? []);
  // Once work has begun, build output may hold its code, so the proof makes a hasty run again.
  const tree = isThorough || putBack.length === 0 ? compared?.from : undefined;
  await trials.run("trying the gates on the files as they were at the start", {
    putBack,
    onRun: (run) => onRun(run, tree),
  });
}

async function isMissing(job: Job, { command, deferred, exitCode }: StartResult): Promise<boolean> {
  // Matches `npm` in `npm test`.
  const program = /^[\w./-]+(?=\s|$)/.exec(command)?.[0];
  if (!deferred || !program) return exitCode === NOT_FOUND;
  const workspace = await job.folder.workspace();
  return (await workspace.run(`command -v ${program}`, { timeoutMs: LOOK_UP_MS, signal: job.signal })).exitCode !== 0;
}
