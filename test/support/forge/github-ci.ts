import type { IncomingMessage, ServerResponse } from "node:http";
import type { Json } from "../model/types.ts";
import type { FakeGitHub } from "./fake-github.ts";
import { type Answer, NOT_ACCESSIBLE, NOT_FOUND, page, type Routes } from "./github-http.ts";

export interface Job {
  name: string;
  /** Absent or null while it runs. */
  conclusion?: string | null;
  /** What its step printed. The log adds timestamps, the runner's own lines and, for a failure, `##[error]`. */
  log?: string;
}

interface RunOptions {
  workflow?: string;
  event?: string;
  /** For a run that says more than its jobs, such as `startup_failure` or `action_required`. */
  conclusion?: string | null;
}

type StoredJob = Job & { id: number; attempt: number };
type Run = RunOptions & { id: number; sha: string; attempt: number; jobs: StoredJob[] };

const PASSED = ["success", "neutral", "skipped"];

/** Actions, the check runs of other apps, and commit statuses. */
export class FakeCi {
  readonly runs: Run[] = [];
  /** The names of the jobs that were run again. */
  readonly reruns: string[] = [];
  /** What becomes of a job that is run again. By default it ends as before. `{ conclusion: null }` leaves it running. */
  onRerun?: (job: Job, sha: string) => Partial<Job> | undefined;
  /** The other origin, which has the logs. */
  storageUrl = "";
  private readonly statuses: Json[] = [];
  private readonly jobs = new Map<number, { job: StoredJob; run: Run }>();
  private readonly workflows: string[] = [];
  /** Real ids are past 32 bits. */
  private lastId = 30_000_000_000;

  constructor(private readonly github: FakeGitHub) {}

  /**
   * Adds a run. Its workflow is named after its first job, so a job of the same name replaces it and another one does
   * not. To end a running job, set `run.jobs[0].conclusion`.
   */
  run(sha: string, jobs: Job | Job[], options: RunOptions = {}) {
    const listed = [jobs].flat();
    const workflow = options.workflow ?? listed[0]?.name ?? "ci";
    if (!this.workflows.includes(workflow)) this.workflows.push(workflow);
    const run: Run = { event: "pull_request", ...options, workflow, id: ++this.lastId, sha, attempt: 1, jobs: [] };
    run.jobs = listed.map((job) => this.start(job, run));
    this.runs.push(run);
    return run;
  }

  status(sha: string, context: string, state: "pending" | "success" | "failure" | "error", description = "") {
    this.statuses.push({ id: ++this.lastId, sha, context, state, description, target_url: null });
  }

  /** Whether the newest check of each name has passed, or undefined while it runs. */
  results(sha: string) {
    const runs = this.checkRunsOf(sha).sort((a, b) => a.id - b.id);
    return new Map<string, boolean | undefined>([
      ...runs.map(({ name, conclusion }) => [name, conclusion ? PASSED.includes(conclusion) : undefined] as const),
      ...this.statusesOf(sha).map(
        ({ context, state }) => [context, state === "pending" ? undefined : state === "success"] as const,
      ),
    ]);
  }

  get routes(): Routes {
    const { rights } = this.github;
    const withRun = (key: string, answer: (run: Run) => Answer): Answer => {
      const run = this.runs.find(({ id }) => id === Number(key));
      return rights.actions === "none" ? NOT_ACCESSIBLE : run ? answer(run) : NOT_FOUND;
    };
    const withJob = (key: string, answer: (job: StoredJob, run: Run) => Answer): Answer => {
      const found = this.jobs.get(Number(key));
      return withRun(String(found?.run.id), (run) => (found ? answer(found.job, run) : NOT_FOUND));
    };
    return {
      "GET /commits/:key/status": (call) => {
        const statuses = this.statusesOf(call.key);
        const isGreen = statuses.length > 0 && statuses.every(({ state }) => state === "success");
        const isRed = statuses.some(({ state }) => ["failure", "error"].includes(state));
        const more = { state: isRed ? "failure" : isGreen ? "success" : "pending", url: call.url.href };
        return rights.statuses ? page(call, statuses, "statuses", more) : NOT_ACCESSIBLE;
      },
      "GET /commits/:key/check-runs": (call) =>
        this.github.isFineGrained ? NOT_ACCESSIBLE : page(call, this.checkRunsOf(call.key), "check_runs"),
      "GET /actions/runs": (call) => {
        const runs = this.runs.filter(({ sha }) => sha === call.url.searchParams.get("head_sha"));
        const views = runs.map((run) => this.viewOfRun(run)).reverse();
        return rights.actions === "none" ? NOT_ACCESSIBLE : page(call, views, "workflow_runs");
      },
      "GET /actions/runs/:key": ({ key }) => withRun(key, (run) => [200, this.viewOfRun(run)]),
      "GET /actions/runs/:key/jobs": (call) =>
        withRun(call.key, (run) =>
          page(
            call,
            run.jobs.map((job) => this.viewOfJob(job, run)),
            "jobs",
          ),
        ),
      "GET /actions/jobs/:key": ({ key }) => withJob(key, (job, run) => [200, this.viewOfJob(job, run)]),
      "GET /actions/jobs/:key/logs": ({ key }) =>
        withJob(key, (job) =>
          job.conclusion ? [302, undefined, { location: `${this.storageUrl}/${key}?sig=made-up` }] : NOT_FOUND,
        ),
      "POST /actions/runs/:key/rerun-failed-jobs": ({ key }) => withRun(key, (run) => this.rerun(run)),
    };
  }

  serveLog(request: IncomingMessage, response: ServerResponse) {
    if (request.headers.authorization) {
      this.github.violations.push("The token was sent to the host of the logs");
      return response.writeHead(401).end("InvalidAuthenticationInfo");
    }
    const job = this.jobs.get(Number.parseInt(request.url?.slice(1) ?? "", 10))?.job;
    if (!job) return response.writeHead(404).end("BlobNotFound");
    const error = { failure: "Process completed with exit code 1.", cancelled: "The operation was canceled." }[
      job.conclusion ?? ""
    ];
    const lines = [
      "Current runner version: '2.330.0'",
      `##[group]Run ${job.name}`,
      `\u001b[36;1m${job.name}\u001b[0m`,
      "##[endgroup]",
      ...(job.log?.split("\n") ?? []),
      ...(error ? [`##[error]${error}`] : []),
      "Post job cleanup.",
      ...Array(200).fill("[command]/usr/bin/git config --local --unset-all core.sshCommand"),
    ];
    const text = lines.map((line) => `2030-01-01T10:00:00.1234567Z ${line}\r\n`).join("");
    return response.writeHead(200, { "content-type": "text/plain" }).end(`\ufeff${text}`);
  }

  private start(job: Job, run: Run) {
    const started = { ...job, id: ++this.lastId, attempt: run.attempt };
    this.jobs.set(started.id, { job: started, run });
    return started;
  }

  private rerun(run: Run): Answer {
    if (this.github.rights.actions !== "write") return NOT_ACCESSIBLE;
    if (!this.viewOfRun(run).conclusion) return [403, { message: "This workflow is already running" }];
    if (run.jobs.every(({ conclusion }) => PASSED.includes(conclusion ?? "")))
      return [403, { message: "This workflow run cannot be retried" }];
    run.attempt++;
    run.jobs = run.jobs.map((job) => {
      if (PASSED.includes(job.conclusion ?? "")) return job;
      this.reruns.push(job.name);
      return this.start({ ...job, ...this.onRerun?.(job, run.sha) }, run);
    });
    return [201, {}];
  }

  private statusesOf(sha: string) {
    return [...new Map(this.statuses.filter((each) => each.sha === sha).map((each) => [each.context, each])).values()];
  }

  /** The jobs of an older run stay in the list. */
  private checkRunsOf(sha: string): Json[] {
    const jobs = this.runs
      .filter((run) => run.sha === sha)
      .flatMap((run) =>
        run.jobs.map((job) => {
          const { id, name, status, conclusion, html_url } = this.viewOfJob(job, run);
          const output = { title: null, summary: null, text: null };
          const source = { app: { slug: "github-actions" }, check_suite: { id: run.id + 1e9 } };
          return { id, name, status, conclusion, html_url, details_url: html_url, output, ...source };
        }),
      );
    const others = (this.github.checkRuns[sha] ?? []).map((each) => {
      each.id ??= ++this.lastId;
      return {
        status: each.conclusion ? "completed" : "in_progress",
        app: { slug: "other" },
        check_suite: { id: 1 },
        ...each,
      };
    });
    return [...jobs, ...others].reverse();
  }

  private viewOfRun(run: Run) {
    const ends = run.jobs.map(({ conclusion }) => conclusion);
    const ofJobs = ends.every(Boolean)
      ? (["failure", "cancelled"].find((end) => ends.includes(end)) ?? "success")
      : null;
    const conclusion = run.conclusion === undefined ? ofJobs : run.conclusion;
    return {
      id: run.id,
      name: run.workflow,
      path: `.github/workflows/${run.workflow}.yml`,
      workflow_id: this.workflows.indexOf(run.workflow ?? "") + 1,
      check_suite_id: run.id + 1e9,
      event: run.event,
      head_sha: run.sha,
      run_attempt: run.attempt,
      status: conclusion ? "completed" : "in_progress",
      conclusion,
      html_url: `${this.github.url}/ada/shop/actions/runs/${run.id}`,
    };
  }

  private viewOfJob({ id, name, attempt, conclusion = null }: StoredJob, run: Run) {
    const status = conclusion ? "completed" : "in_progress";
    return {
      id,
      name,
      run_id: run.id,
      run_attempt: attempt,
      status,
      conclusion,
      html_url: `${this.github.url}/ada/shop/actions/runs/${run.id}/job/${id}`,
      steps: [
        { number: 1, name: "Set up job", status: "completed", conclusion: "success" },
        { number: 2, name: `Run ${name}`, status, conclusion },
      ],
    };
  }
}
