import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Goal, hasFailed } from "../goal/goal.ts";
import { lastingGates } from "../goal/plan.ts";
import type { Gate } from "../goal/terms.ts";
import { installCommand, isDue, isOfUse, runInstall } from "../project/install.ts";
import type { Install, Suggestions } from "../project/suggestions.ts";
import { gatesOf } from "../project/survey.ts";
import { surveyOnce, type Trial, triedOf } from "../project/trial.ts";
import { keepingUsersPackages } from "../project/users-packages.ts";
import { describeSurvey, describeTried, HOW_TO_CHANGE } from "../project/wording.ts";
import type { ProofHost, Run } from "../proof/claim.ts";
import { asStart } from "../proof/gates.ts";
import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { fingerprint, tail } from "../util/text.ts";
import { claimAround } from "../workspace/checkout-claims.ts";
import { inspect, realPath } from "../workspace/paths.ts";
import { type Job, Overtaken } from "./job.ts";
import { claimOf, hostOf } from "./proof/claim.ts";
import { keepReports } from "./proof/reports.ts";

const LOOK_FOR_MESSAGE_MS = 200;
const NOTED_OUTPUT_LENGTH = 1000;

/** A user's message ends the trial or the install, and that is made again before the goal goes on. */
export async function equipWith(job: Job, goal: Goal, suggested: Suggestions): Promise<string> {
  const ending = new AbortController();
  const watch = setInterval(() => job.isOvertaken() && ending.abort(), LOOK_FOR_MESSAGE_MS);
  const host = { ...(await hostOf(job)), signal: AbortSignal.any([job.signal, ending.signal]) };
  try {
    return await tryAndInstall(job, goal, sparingUsersInstalls(job, suggested), host);
  } catch (error) {
    if (job.signal.aborted || !(ending.signal.aborted || error instanceof Refusal)) throw error;
    if (job.isOvertaken() || !(error instanceof Refusal)) throw new Overtaken();
    const news = `⚠ The project's install and checks were not tried, so this goal has only the gates that you give it: ${literal(error.withoutChatFix)}`;
    await job.chat.report({ type: "equipped", goalId: goal.id, gates: [], news });
    return "";
  } finally {
    clearInterval(watch);
  }
}

/**
 * A lock file's time changes with every switch of branch. So in the user's own folder, only a missing dependency is
 * reason enough for an install.
 */
function sparingUsersInstalls(job: Job, suggested: Suggestions): Suggestions {
  if (isInClone(job)) return suggested;
  return { ...suggested, installs: suggested.installs.map((install) => ({ ...install, inputs: [] })) };
}

function isInClone({ settings, folder }: Job): boolean {
  return claimAround(realPath(settings.dataDir), realPath(folder.path))?.isClone === true;
}

async function tryAndInstall(job: Job, goal: Goal, suggested: Suggestions, host: ProofHost): Promise<string> {
  const { contract, id: goalId } = goal;
  const hasOwn = lastingGates(contract).length > 0;
  const trial =
    hasOwn || suggested.checks.length + suggested.remarks.length === 0
      ? undefined
      : await trialFor(job, goal, suggested, host);
  // The user may have dropped or replaced the checks meanwhile.
  if (await job.checks.areOff()) return "";
  const stored = trial && (await job.defaults.read())?.gates;
  const asked = [contract.objective, contract.outcome, contract.verify].join("\n");
  const gates = stored?.length ? stored : trial ? gatesOf(trial.survey, asked) : [];
  if (trial?.isNews && !stored?.length)
    await job.chat.report({
      type: "checks_found",
      goalId,
      markdown: describeSurvey(trial.survey),
      advice: HOW_TO_CHANGE,
    });

  const wanted = suggested.installs.filter((install) => (hasOwn ? isOfUse(install, contract.gates) : gates.length > 0));
  const due = wanted.filter((install) => isDue(install, job.folder.path) || inspect(unfinishedMark(job, install)));
  if (!trial && due.length === 0) return "";
  const isUntouched = (await job.checkpoints.protection.compare(job.signal))?.changes.length === 0;
  // A set-up is the user's own way to install, and never runs in their folder unasked.
  const failed = contract.setup || due.length === 0 ? [] : await installInFolder(job, due, host);
  await job.chat.report({
    ...{ type: "equipped", goalId, gates, isAnnounced: trial?.isNews, hasFailedInstall: failed.length > 0 },
    installedAt: isUntouched && due.length > 0 ? Date.now() : undefined,
    news: failed.map((run) => describeTried(triedOf(run, "install"))).join("\n"),
  });
  // Once work has begun, build output on the trial's copy may have held its code.
  if (trial && isUntouched) await keepAsStart(job, goalId, gates, trial);
  return [
    ...failed.map(({ command, output }) => `[The install failed: ${command}\n${tail(output, NOTED_OUTPUT_LENGTH)}]`),
    ...(contract.setup && due.length > 0
      ? [`[The dependencies are not installed yet. Run: ${contract.setup.command}]`]
      : []),
    ...gates.flatMap(({ command, oldFailures }) =>
      oldFailures
        ? `[Before any of your work, these tests failed in ${command}: ${tail(oldFailures.join(", "), NOTED_OUTPUT_LENGTH)}]`
        : [],
    ),
  ].join("\n");
}

async function trialFor(job: Job, goal: Goal, suggested: Suggestions, host: ProofHost): Promise<Trial | undefined> {
  const checked = await job.checkpoints.protection.compare(job.signal);
  const compared = checked && (await (await job.results()).compare(job.signal, checked.snapshot));
  if (!compared) return undefined;
  job.show("finding the project's checks");
  const base = { tree: compared.from, setup: goal.contract.setup, claimOf: () => claimOf(job, goal, compared) };
  // Waiting for another chat's trial is like waiting for a command, so the slot may be lent meanwhile.
  job.setInCommand(true);
  return surveyOnce(job.checks, suggested, base, host).finally(() => job.setInCommand(false));
}

/** Resolves to the installs that have failed. What they write counts as a gate's, so /undo can take it back. */
async function installInFolder(
  job: Job,
  installs: readonly Install[],
  { workspace, signal }: ProofHost,
): Promise<Run[]> {
  const failed: Run[] = [];
  await job.approve(installs.map((install) => installCommand(install, workspace.folder)).join("\n"), undefined);
  try {
    await job.checkpoints.beginWork({ id: "install", kind: "gate", turn: 0 }, job.signal);
    job.setInCommand(true);
    for (const install of installs) {
      job.show(`installing: ${installCommand(install, workspace.folder)}`);
      writeFileSync(unfinishedMark(job, install), "");
      const work = (): Promise<Run | undefined> => runInstall(workspace, install, signal);
      const run = await (isInClone(job) ? work() : keepingUsersPackages(workspace, install, work));
      if (run && hasFailed(run)) failed.push(run);
      else rmSync(unfinishedMark(job, install));
    }
  } finally {
    job.setInCommand(false);
    await job.checkpoints.endWork();
  }
  return failed;
}

/** An install that was cut short can look complete, so this file stands until it has succeeded. */
function unfinishedMark({ folder }: Job, install: Install): string {
  return join(folder.home, `installing-${fingerprint(join(folder.path, install.folder, install.into))}`);
}

/** The trial has run the gates on the base, so they need not run there again. */
async function keepAsStart(job: Job, goalId: string, gates: readonly Gate[], { survey, runs }: Trial): Promise<void> {
  const known = gates.flatMap(({ command, oldFailures }) => {
    const run = runs.find((each) => each.command === command);
    return run ? { ...run, ...(oldFailures && { isExcused: true }) } : [];
  });
  if (known.length === 0) return;
  keepReports(job.folder, "start", known);
  const results = known.map((run) => ({ ...asStart(run), tree: survey.tree }));
  await job.chat.report({ type: "start_measured", goalId, results, notFound: [] });
}
