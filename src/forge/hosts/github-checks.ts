import { z } from "zod";
import { bothEnds } from "../../util/text.ts";
import { unlessMissing } from "./failures.ts";
import type { Check, Checks } from "./forge.ts";
import { actionsOf, outcomeSchema, stateOf, summaryOf } from "./github-actions.ts";
import type { HostedRepository } from "./repository.ts";
import { text } from "./shapes.ts";

const SUMMARY_LENGTH = 6000;
const UNREAD = {
  statuses: "GOALPOST_GIT_TOKEN may not read commit statuses. Give it the right Commit statuses: read.",
  actions: "GOALPOST_GIT_TOKEN may not read the jobs and logs of GitHub Actions. Give it the right Actions: read.",
  apps: "GOALPOST_GIT_TOKEN may not read the checks of apps other than GitHub Actions. If the repository has any, use a classic token with the scope repo.",
};

const checkRunSchema = outcomeSchema.extend({
  name: z.string(),
  details_url: text,
  app: z.object({ slug: text }).nullish(),
  check_suite: z.object({ id: z.number() }).nullish(),
  output: z.object({ title: text, summary: text, text }).nullish(),
});
type CheckRun = z.infer<typeof checkRunSchema>;

/**
 * GitHub has statuses, check runs and Actions. Jobs are check runs too, but are read through Actions: a fine-grained
 * token may not read check runs, and only Actions tells which run has replaced which.
 */
export async function checksOf(repository: HostedRepository, commit: string): Promise<Checks> {
  const { client, route } = repository;
  const statuses = await repository.statuses(commit);
  const checkRuns = await client
    .list(`${route}/commits/${commit}/check-runs`, checkRunSchema, "check_runs")
    .catch(unlessMissing);
  const actions = await actionsOf(repository, commit);
  const others = (checkRuns ?? []).filter(({ check_suite, name }) => !actions?.covers(check_suite?.id, name));
  const newest = new Map(others.sort((a, b) => a.id - b.id).map((run) => [`${run.app?.slug} ${run.name}`, run]));
  return {
    checks: [...(actions?.checks ?? []), ...[...newest.values()].map(checkOf), ...(statuses ?? [])],
    unread: [
      ...(actions ? [] : [UNREAD.actions]),
      ...(statuses ? [] : [UNREAD.statuses]),
      ...(checkRuns ? [] : [UNREAD.apps]),
    ],
  };
}

function checkOf(run: CheckRun): Check {
  const { id, name, output } = run;
  const said = [summaryOf(run), output?.title, output?.summary, output?.text].filter(Boolean).join("\n");
  return {
    id: `check ${id}`,
    name,
    state: stateOf(run),
    summary: bothEnds(said, SUMMARY_LENGTH),
    url: run.details_url || run.html_url || undefined,
  };
}
