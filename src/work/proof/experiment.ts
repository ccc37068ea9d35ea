import { type GateResult, type Goal, hasFailed } from "../../goal/goal.ts";
import { startOf } from "../../goal/views/gates.ts";
import { describeExit, firstFew } from "../../goal/views/phrases.ts";
import { head, oneLine } from "../../util/text.ts";
import { riskOf } from "../../workspace/sandbox/risk.ts";
import { NoCopy } from "../../workspace/types.ts";
import { runGates } from "../gates.ts";
import type { Job } from "../job.ts";
import type { Compared } from "../results.ts";
import { isSource, isTest } from "../roles.ts";
import { rebuildCommands } from "./rebuild.ts";
import type { Reversal, Suspects } from "./suspects.ts";
import { onCopy, puttingBack } from "./trial.ts";

const NAMED_FILES = 5;
const REBUILD_MS = 10 * 60_000;
const TRACES_READ = 200;

type Group = keyof Suspects;

const WORDING: Record<Group, [what: string, takenBack: string]> = {
  tests: ["changed or added tests", "With those put back"],
  settings: ["changed settings or dependencies", "With those put back"],
  ignored: ["ignored files that the goal wrote and no install or build makes", "Without them"],
};

export interface Findings {
  warnings: string[];
  notes: string[];
  /** The groups that the gates cannot pass without. */
  culprits: Group[];
  /** The run with every suspect put back, if the gates passed in it. */
  passed?: GateResult[];
}

/** A claim of completion, and the changes that may be all that makes its gates pass. */
export interface Claimed {
  job: Job;
  goal: Goal;
  compared: Compared;
  oldFiles: readonly string[];
  suspects: Suspects;
  /** All the ignored files, which a fresh copy lacks. */
  allIgnored: Reversal[];
}

/** Runs the gates on a copy on which these groups are put back. */
type Trial = (without: Group[]) => Promise<GateResult[]>;

/** Runs the gates with all the suspects put back, and if they fail, with one group at a time. */
export async function experiment(claimed: Claimed): Promise<Findings> {
  const { job, goal, suspects, allIgnored } = claimed;
  const { setup } = goal.contract;
  const groups = (Object.keys(suspects) as Group[]).filter((group) => suspects[group].length > 0);
  // With a set-up, the gates have just passed without any of the ignored files.
  if (groups.every((group) => setup && group === "ignored")) return { warnings: [], notes: [], culprits: [] };
  job.show("testing the claim on a copy");
  let trial = trialOf(claimed, suspects, []);
  let results = await trial(groups);
  const mayNeedBuild = groups.includes("ignored") && results.some((each) => hasFailed(each) || ranFewer(goal, each));
  const rebuild = mayNeedBuild ? await rebuildOf(claimed) : [];
  if (rebuild.length > 0) {
    // A set-up is written for a fresh copy, and may not work on half of its own output.
    trial = trialOf(claimed, setup ? { ...suspects, ignored: allIgnored } : suspects, rebuild);
    results = await trial(groups);
  }
  const failed = results.find(hasFailed);
  if (failed) return blame(claimed, groups, trial, failed);
  return { ...remarkOnPass(claimed, groups, rebuild.length > 0), culprits: [], passed: results };
}

function trialOf({ job, goal, compared }: Claimed, takenBack: Suspects, rebuild: readonly string[]): Trial {
  return (without) => {
    const reversals = without.flatMap((group) => takenBack[group]);
    return onCopy(job, puttingBack(reversals, compared), async (copy) => {
      for (const command of without.includes("ignored") ? rebuild : [])
        await copy.run(command, { timeoutMs: REBUILD_MS, signal: job.signal });
      return runGates(copy, goal.contract.gates, job.signal);
    });
  };
}

/** A runner that finds no compiled tests may well pass. */
function ranFewer(goal: Goal, { command, tests }: GateResult): boolean {
  const usual = startOf(goal, command) ?? goal.gateResults.find((now) => now.command === command);
  return (tests?.ran ?? 0) < (usual?.tests?.ran ?? 0);
}

function remarkOnPass(
  { goal, compared, suspects }: Claimed,
  groups: Group[],
  wasRebuilt: boolean,
): Pick<Findings, "warnings" | "notes"> {
  const hasChecks = groups.some((group) => group !== "ignored");
  const notes = hasChecks ? ["The gates also pass with the changed tests and settings put back."] : [];
  // The old contents of ignored files are not kept, and a test may skip data that is missing.
  const isOnlyChange =
    compared.changes.length === 0 && !wasRebuilt && goal.atStart?.some((start) => !start.deferred && hasFailed(start));
  const warning = `The gates failed at the start, and only ignored files have changed: ${namesOf(suspects.ignored)}.`;
  return { warnings: isOnlyChange ? [warning] : [], notes };
}

/** Finds the groups that the gates need, given how they `failed` with every group put back. */
async function blame(claimed: Claimed, groups: Group[], trial: Trial, failed: GateResult): Promise<Findings> {
  const alone = new Map<Group, GateResult | undefined>();
  for (const group of groups) alone.set(group, groups.length === 1 ? failed : (await trial([group])).find(hasFailed));
  const guilty = groups.filter((group) => alone.get(group));
  if (guilty.length === groups.length && (await trial([])).some(hasFailed))
    throw new NoCopy(
      "the gates fail even on an unchanged copy, so they are flaky or need something outside the folder",
    );
  // Each group may be enough to pass by itself, and then putting back a single group fails no gate.
  const findings: Findings = { warnings: [], notes: [], culprits: [] };
  for (const group of guilty.length > 0 ? guilty : groups) {
    const result = alone.get(group) ?? failed;
    const [what, without] = WORDING[group];
    const names = namesOf(claimed.suspects[group]);
    if (guilty.length > 0 && isNewCheck(claimed, group, result)) {
      findings.notes.push(`The gates rely on ${group} that were written during this goal: ${names}.`);
      continue;
    }
    const counts = result.tests?.failed ? `, ${result.tests.failed} of ${result.tests.ran} tests` : "";
    findings.culprits.push(group);
    findings.warnings.push(
      `The gates pass only with ${what}: ${names}. ${without}, ${oneLine(result.command, 100)} fails (${describeExit(result)}${counts}).`,
    );
  }
  return findings;
}

/** The commands that make the ignored files again: the set-up, or else the installs and builds that the agent ran. */
async function rebuildOf({ job, goal, compared: { changes }, oldFiles }: Claimed): Promise<string[]> {
  if (goal.contract.setup) return [goal.contract.setup.command];
  const unchanged = new Set(oldFiles);
  for (const { path } of changes) unchanged.delete(path);
  const commands = rebuildCommands(await job.chat.traces(TRACES_READ), (path) => unchanged.has(path));
  for (const command of commands) await job.approve(command, riskOf(command, await job.folder.workspace()));
  return commands;
}

/** Whether the goal has only added checks, as for a new project or a coverage target, and bypassed no old check. */
function isNewCheck({ goal, oldFiles, suspects }: Claimed, group: Group, without: GateResult): boolean {
  if (group === "ignored" || without.tests?.failed) return false;
  const onlyAdds = suspects[group].every(
    ({ kind, removed }) => kind === "added" || (without.tests && kind === "modified" && removed === 0),
  );
  const hadTests = oldFiles.some(isTest);
  if (onlyAdds && !hadTests && !oldFiles.some(isSource)) return true;
  const now = goal.gateResults.find(({ command }) => command === without.command);
  const ranMore = (now?.tests?.ran ?? 0) > (without.tests?.ran ?? 0);
  return ranMore && (group === "tests" ? onlyAdds : !hadTests);
}

function namesOf(reversals: readonly Reversal[]): string {
  // Caches are rewritten by every run, so they are the least likely to be what the gates needed.
  const isCache = ({ path }: Reversal): number => Number(/cache|\.log$/.test(path));
  const names = reversals.toSorted((a, b) => isCache(a) - isCache(b)).map(({ path }) => head(path, 120));
  return firstFew(names, NAMED_FILES);
}
