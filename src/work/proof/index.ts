import { summariseChanges } from "../../goal/changes.ts";
import type { Tested } from "../../goal/events.ts";
import { type GateResult, type Goal, hasFailed, type StartResult } from "../../goal/goal.ts";
import { startOf } from "../../goal/views/gates.ts";
import { StoreError } from "../../store/store.ts";
import { messageOf } from "../../util/errors.ts";
import { topmost } from "../../util/file-names.ts";
import { oneLine } from "../../util/text.ts";
import { NoCopy } from "../../workspace/types.ts";
import { type Job, Overtaken } from "../job.ts";
import type { Compared } from "../results.ts";
import { experiment } from "./experiment.ts";
import { runOnResult, runWithoutIgnored } from "./on-result.ts";
import { completeStart } from "./start.ts";
import { changedIgnored, divideFiles, findSuspects, removal } from "./suspects.ts";

export interface TestedClaim {
  /** All that the receipt says beyond the verdict. */
  tested: Tested;
  /** Call once the claim stands. Resolves to `tested`, with the result. */
  keep(): Promise<Tested>;
}

export async function testClaim(job: Job, goal: Goal, compared: Compared | undefined): Promise<TestedClaim> {
  const { isProven, ...found } = await testGates(job, goal, compared);
  const tested = { ...found, proof: { ...found.proof, harm: await job.checkpoints.safeguards.harm() } };
  const keep = async (): Promise<Tested> => {
    if (!compared) return tested;
    const kept = { result: await compared.keep(isProven), changes: summariseChanges(compared.changes, goal.contract) };
    return { ...tested, kept };
  };
  return { tested, keep };
}

/** Finds out, on copies, why the gates pass. A check that cannot be made becomes a warning, and never a failure. */
async function testGates(job: Job, goal: Goal, compared?: Compared): Promise<Tested & { isProven: boolean }> {
  const { gates, setup } = goal.contract;
  const workspace = await job.folder.workspace();
  const { flaws = [], exact } = compared?.shipped ?? {};
  const proof: Tested["proof"] = {
    warnings: [],
    notes: [],
    isTested: false,
    folder: job.folder.path,
    snapshot: compared?.snapshot,
  };
  const tested = { proof, atStart: goal.atStart ?? [], isProven: !exact || gates.length === 0 };
  if (flaws.length > 0) return { ...tested, objection: { kind: "flawed", flaws } };
  if (gates.length === 0 && !setup) return tested;
  const suspectsQuestion =
    gates.length > 0 ? ["whether the gates pass without changed tests, settings and ignored files"] : [];
  const copyQuestion = setup ? ["the set-up on a fresh copy"] : exact ? ["the gates on the result's own files"] : [];
  /** What the warning must name if the next stage fails. */
  let unchecked = [...copyQuestion, ...suspectsQuestion];
  let withSuspectsPutBack: GateResult[] | undefined;
  try {
    if (!compared) throw new NoCopy("checkpoints are off");
    const files = await divideFiles(job, compared, await workspace.listFiles(job.signal));
    const ignored = files.ignored.map(({ path }) => path);
    const without = setup ? topmost(ignored, files.delivered) : [];
    const objection = setup || exact ? await runOnResult(job, goal, compared, without) : undefined;
    if (objection) return { ...tested, objection };
    if (setup)
      proof.notes.push(
        `${gates.length > 0 ? "The gates also pass on a fresh copy, after" : "This works on a fresh copy:"} ${oneLine(setup.command, 100)}.`,
      );
    tested.isProven = true;
    unchecked = suspectsQuestion;
    if (gates.length === 0) return tested;
    // Skip files that the gates wrote, since the gates write them again. A background process hides who wrote a file.
    const until = workspace.processes.running().length > 0 ? Infinity : (goal.gateResults[0]?.startedAt ?? Infinity);
    const oldFiles = await compared.trees.files(compared.from);
    const suspects = await findSuspects(goal, compared, oldFiles, changedIgnored(files, goal.createdAt, until));
    const claimed = { job, goal, compared, oldFiles, suspects, allIgnored: without.map(removal) };
    const { warnings, notes, culprits, passed } = await experiment(claimed);
    const hidden = compared.shipped && culprits.includes("ignored") && (await runWithoutIgnored(job, goal, compared));
    if (hidden) return { ...tested, objection: hidden };
    Object.assign(proof, { warnings, notes: [...proof.notes, ...notes], isTested: true });
    withSuspectsPutBack = passed;
    unchecked = ["how the gates did at the start"];
    tested.atStart = await completeStart(job, goal, compared, culprits.includes("ignored") ? suspects.ignored : []);
  } catch (error) {
    if (job.signal.aborted || error instanceof Overtaken || error instanceof StoreError) throw error;
    proof.warnings.push(
      `Not checked: ${unchecked.join(", and ")}, because ${oneLine(messageOf(error), 300).replace(/\.$/, "")}.`,
    );
  }
  for (const now of goal.gateResults) {
    const putBack = withSuspectsPutBack?.find(({ command }) => command === now.command);
    const warning = warnOfCounts(startOf(tested, now.command), now, putBack);
    if (warning) proof.warnings.push(warning);
  }
  return tested;
}

/** Compares test counts, whichever file is to blame. New tests could hide dropped tests, so `putBack` counts too. */
function warnOfCounts(
  start: StartResult | undefined,
  now: GateResult,
  putBack: GateResult | undefined,
): string | undefined {
  const gate = oneLine(now.command, 100);
  const then = start?.tests?.ran ?? 0;
  if (now.tests?.failed && !(start?.tests?.failed && !hasFailed(start))) {
    return `${gate} exits 0, though it reports that ${now.tests.failed} of ${now.tests.ran} tests failed.`;
  }
  if (then > 0 && !now.tests) return `Fewer tests ran: ${gate} reported ${then} at the start, and reports none now.`;
  if ((now.tests?.ran ?? 0) < then)
    return `Fewer tests ran: ${gate} ran ${then} at the start, and ${now.tests?.ran} now.`;
  const withoutNew = putBack?.tests?.ran ?? then;
  return withoutNew < then
    ? `Fewer tests ran: new ones aside, ${gate} ran ${then} at the start, and ${withoutNew} now.`
    : undefined;
}
