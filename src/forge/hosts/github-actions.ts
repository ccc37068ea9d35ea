import { z } from "zod";
import { isRefusal, unlessMissing } from "./failures.ts";
import { type Check, ForgeError } from "./forge.ts";
import type { HostedRepository } from "./repository.ts";
import { text } from "./shapes.ts";

const PASSED = ["success", "neutral", "skipped"];
const FAILED = ["failure", "timed_out", "cancelled", "startup_failure", "stale"];
const NEEDS_PERSON = "It waits for a person to approve it or to act on it. No change to the code helps.";
/** By conclusion, or by status where there is none yet. */
const SUMMARIES: Record<string, string> = {
  cancelled: "It was cancelled, as happens to a job that runs over its time limit.",
  timed_out: "It ran over its time limit.",
  stale: "It never finished.",
  action_required: NEEDS_PERSON,
  waiting: NEEDS_PERSON,
};

export const outcomeSchema = z.object({ id: z.number(), status: text, conclusion: text, html_url: text });
type Outcome = z.infer<typeof outcomeSchema>;

const runSchema = outcomeSchema.extend({
  name: text,
  path: text,
  workflow_id: z.number(),
  event: z.string(),
  check_suite_id: z.number().optional(),
  run_attempt: z.number().default(1),
});
type Run = z.infer<typeof runSchema>;

const jobSchema = outcomeSchema.extend({
  name: z.string(),
  run_attempt: z.number().default(1),
  steps: z.array(z.object({ name: z.string(), conclusion: text })).nullish(),
});
type Job = z.infer<typeof jobSchema>;

export interface Actions {
  checks: Check[];
  /** Whether a check run is one of these jobs, or belongs to a run that a newer one has replaced. */
  covers(suite: number | undefined, name: string): boolean;
}

export function stateOf({ conclusion }: Outcome): Check["state"] {
  return PASSED.includes(conclusion ?? "") ? "passed" : FAILED.includes(conclusion ?? "") ? "failed" : "pending";
}

export function summaryOf({ conclusion, status }: Outcome): string | undefined {
  return SUMMARIES[conclusion ?? status ?? ""];
}

/** The jobs of the newest run of each workflow and event. Undefined if the token may not read them. */
export async function actionsOf({ client, route }: HostedRepository, commit: string): Promise<Actions | undefined> {
  const runs = await client
    .list(`${route}/actions/runs?head_sha=${commit}`, runSchema, "workflow_runs")
    .catch((error) => {
      // An Enterprise Server without Actions has no such route.
      return isRefusal(error, 404) ? [] : unlessMissing(error);
    });
  if (!runs) return undefined;
  const newest = new Map(runs.sort((a, b) => a.id - b.id).map((run) => [`${run.workflow_id} ${run.event}`, run]));
  const checks: Check[] = [];
  const jobsBySuite = new Map<number | undefined, Job[]>();
  for (const run of newest.values()) {
    const jobs = await client.list(`${route}/actions/runs/${run.id}/jobs`, jobSchema, "jobs");
    jobsBySuite.set(run.check_suite_id, jobs);
    checks.push(...checksOfRun(run, jobs));
  }
  const covers: Actions["covers"] = (suite, name) =>
    jobsBySuite.get(suite)?.some((job) => job.name === name) ?? runs.some((run) => run.check_suite_id === suite);
  return { checks, covers };
}

function checksOfRun(run: Run, listed: Job[]): Check[] {
  // Just after a re-run starts, the jobs that it replaces may still be listed.
  const isReplaced = (job: Job): boolean =>
    !run.conclusion && job.run_attempt < run.run_attempt && stateOf(job) === "failed";
  const jobs = listed.filter((job) => !isReplaced(job));
  // One failure in a matrix cancels its siblings, whose logs say nothing.
  const hasFailure = jobs.some(({ conclusion }) => conclusion === "failure");
  const checks = jobs.filter((job) => !hasFailure || job.conclusion !== "cancelled").map((job) => checkOfJob(run, job));
  const state = stateOf(run);
  if (state === "passed" || checks.some((check) => check.state === state)) return checks;
  // The run says more than its jobs: it could not start, waits for approval, or has jobs that are yet to be made.
  const failure = `The workflow failed outside any job. Its file ${run.path ?? ""} may be invalid.`;
  const whole: Check = {
    id: `run ${run.id} ${run.run_attempt}`,
    name: run.name || run.path || "workflow",
    state,
    summary: summaryOf(run) ?? (state === "failed" ? failure : ""),
    url: run.html_url ?? undefined,
    job: { run: run.id },
  };
  return [...checks, whole];
}

function checkOfJob(run: Run, job: Job): Check {
  const step = job.steps?.find(({ conclusion }) => conclusion === "failure");
  return {
    id: `check ${job.id}`,
    name: job.name,
    source: `${run.workflow_id} ${run.event}`,
    state: stateOf(job),
    summary: summaryOf(job) ?? (step ? `The step "${step.name}" of ${run.path ?? run.name} failed.` : ""),
    url: job.html_url ?? undefined,
    job: { run: run.id, id: job.id },
  };
}

/** GitHub runs all the failed jobs of a run again together, so a second job of that run needs nothing more. */
export async function rerunFailedJobs(
  { client, route }: HostedRepository,
  job: NonNullable<Check["job"]>,
): Promise<boolean> {
  const runRoute = `${route}/actions/runs/${job.run}`;
  try {
    const run = await client.get(runRoute, runSchema);
    const { run_attempt: attempt } = job.id ? await client.get(`${route}/actions/jobs/${job.id}`, jobSchema) : run;
    if (run.run_attempt > attempt) return true;
    if (run.status !== "completed")
      throw new ForgeError("GitHub runs a job again only once the rest of its workflow has ended. Try again later.");
    await client.send("POST", `${runRoute}/rerun-failed-jobs`, {}, z.unknown()).catch(async (error) => {
      if (!isRefusal(error, 403, 409) || (await client.get(runRoute, runSchema)).run_attempt === attempt) throw error;
    });
    return true;
  } catch (error) {
    if (isRefusal(error, 403, 404, 409, 410, 422)) return false;
    throw error;
  }
}
