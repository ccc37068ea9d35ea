import type { Report } from "../../goal/events.ts";
import { type Goal, hasFailed, type StartResult } from "../../goal/goal.ts";
import type { Gate } from "../../goal/terms.ts";
import { describeFailing } from "../../goal/views/findings.ts";
import { ignoredOf, NOTHING_IGNORED } from "../../proof/files/ignored.ts";
import { asStart } from "../../proof/gates.ts";
import { Trials } from "../../proof/trials.ts";
import { NoCopy } from "../../workspace/types.ts";
import { type Job, Overtaken } from "../job.ts";
import { claimOf, hostOf } from "./claim.ts";
import { keepReports } from "./reports.ts";

const NOT_FOUND = 127;
const LOOK_FOR_MESSAGE_MS = 200;
const NOTED_TESTS = 30;

/**
 * Runs gates on a copy of the files as they were at the goal's start. A user's message ends the run, and it is made
 * again before the goal's next turn. `note` tells the agent what fails.
 */
export async function measureStart(
  job: Job,
  goal: Goal,
  gates: readonly Gate[],
): Promise<{ report?: Report; note: string }> {
  const overtaken = new AbortController();
  const watch = setInterval(() => isOvertaken(job, goal) && overtaken.abort(), LOOK_FOR_MESSAGE_MS);
  const signal = AbortSignal.any([job.signal, overtaken.signal]);
  let results: StartResult[] = gates.map(({ command }) => ({
    command,
    exitCode: null,
    timedOut: false,
    deferred: true,
  }));
  try {
    results = await runOnBase({ ...job, signal, isOvertaken: () => false }, goal, gates);
  } catch (error) {
    if (overtaken.signal.aborted && !job.signal.aborted) throw new Overtaken();
    if (job.signal.aborted || !(error instanceof NoCopy)) throw error;
  } finally {
    clearInterval(watch);
  }
  // The set-up may install the missing program.
  const notFound = goal.contract.setup
    ? []
    : results.filter(({ exitCode }) => exitCode === NOT_FOUND).map(({ command }) => command);
  const red = results.filter((result) => hasFailed(result) && !result.couldNotStart && result.failing?.length);
  return {
    report: { type: "start_measured", goalId: goal.id, results, notFound },
    note: red
      .map((result) => `[Before any of your work, in ${result.command}, ${describeFailing(result, NOTED_TESTS)}.]`)
      .join("\n"),
  };
}

/** The run still counts after a change of other terms, so only its own gates matter. */
function isOvertaken(job: Job, { id, contract }: Goal): boolean {
  const { goal, inbox } = job.chat.state();
  const commandsOf = (gates: readonly Gate[] = []): string => gates.map(({ command }) => command).join("\n");
  const isSame =
    goal?.id === id && goal.status === "active" && commandsOf(goal.contract.gates) === commandsOf(contract.gates);
  return !isSame || inbox.some(({ isCommand }) => !isCommand);
}

async function runOnBase(job: Job, goal: Goal, gates: readonly Gate[]): Promise<StartResult[]> {
  const checked = await job.checkpoints.protection.compare(job.signal);
  const compared = checked && (await (await job.results()).compare(job.signal, checked.snapshot));
  if (!compared && goal.spent.turns > 0) throw new NoCopy("checkpoints are off");
  const claim = compared && (await claimOf(job, goal, compared));
  const terms = { ...goal.contract, gates: [...gates], setup: claim && goal.contract.setup };
  const ignored = claim && terms.setup ? await ignoredOf(claim) : NOTHING_IGNORED;
  const trials = new Trials({ unpackBase: async () => [], ...claim, terms }, await hostOf(job), ignored);
  const putBack = compared?.changes ?? [];
  const runs = await trials.run("trying the gates before the work begins", { putBack });
  keepReports(job.folder, "start", runs);
  // Once work has begun, build output may hold its code, so the proof makes this run again.
  return runs.map((run) => ({ ...asStart(run), tree: putBack.length === 0 ? compared?.from : undefined }));
}
