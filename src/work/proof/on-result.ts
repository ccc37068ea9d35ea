import type { Objection } from "../../goal/events.ts";
import { type Goal, hasFailed } from "../../goal/goal.ts";
import { runGates } from "../gates.ts";
import type { Job } from "../job.ts";
import { type Compared, NAMED_LEFT_OUT } from "../results.ts";
import { onCopy } from "./trial.ts";

/** Runs the set-up, if there is one, and the gates on a copy that has the result's files, and lacks `ignored`. */
export async function runOnResult(
  job: Job,
  { contract: { setup, gates } }: Goal,
  { shipped, leftOut }: Compared,
  ignored: readonly string[],
): Promise<Objection | undefined> {
  job.show(setup ? `on a fresh copy: ${setup.command}` : "running the gates on the result");
  const options = { ...shipped?.exact, without: [...ignored, ...(shipped?.exact?.without ?? [])] };
  const results = await onCopy(job, options, (copy) => runGates(copy, setup ? [setup, ...gates] : gates, job.signal));
  const gate = results.find(hasFailed);
  return gate && { kind: setup ? "fresh" : "result", gate, leftOut: shipped ? leftOut.slice(0, NAMED_LEFT_OUT) : [] };
}

/** The gates need ignored files that nothing makes again. If those are the agent's, they are a missing part of its work. */
export async function runWithoutIgnored(job: Job, goal: Goal, compared: Compared): Promise<Objection | undefined> {
  const checkpoints = await job.checkpoints.open();
  const baseline = await job.checkpoints.requireBaseline();
  const { agents } = await checkpoints.separate(baseline, compared.snapshot);
  const added = (await checkpoints.changes(baseline, agents)).filter(({ kind }) => kind === "added");
  const inResult = new Set(compared.changes.map(({ path }) => path));
  const without = [
    ...(await checkpoints.ignoredByAgent()),
    ...(await checkpoints.ignoredNow(added.map(({ path }) => path))),
  ].filter((path) => !inResult.has(path));
  if (without.length === 0) return undefined;
  const results = await onCopy(job, { without }, (copy) => runGates(copy, goal.contract.gates, job.signal));
  const gate = results.find(hasFailed);
  return gate && { kind: "result", gate, leftOut: without.slice(0, NAMED_LEFT_OUT) };
}
