import { z } from "zod";
import { isRefusal, unlessMissing, whileCatchingUp } from "./failures.ts";
import {
  type Check,
  type Checks,
  CONVERSATION,
  type Forge,
  ForgeError,
  type NewPull,
  type Project,
  type Pull,
  type Rules,
  type Source,
  type Thread,
} from "./forge.ts";
import { mergeByRules, rulesOf } from "./gitea-merge.ts";
import { replyIn, threadsOf } from "./gitea-threads.ts";
import { readJobLog } from "./job-log.ts";
import { HostedRepository } from "./repository.ts";
import { DRAFT_PREFIX, projectOf, projectSchema, pullOf, pullSchema, text } from "./shapes.ts";

/** Gitea cannot list requests by their branch, so this many of the newest are searched. */
const SEARCHED_PULLS = 250;
/** Matches `/ada/shop/actions/runs/3/jobs/0`, which is where a status of Gitea's own Actions points. */
const JOB_PAGE = /\/actions\/runs\/(\d+)\/jobs\/\d+$/;

const userSchema = z.object({ login: z.string() });
const pageSchema = z.object({ id: z.number(), html_url: text });

/** A repository on Gitea or Forgejo. */
export class Gitea extends HostedRepository implements Forge {
  async fork(): Promise<Project> {
    const route = `${this.route}/forks`;
    const fork = await this.client.send("POST", route, {}, projectSchema).catch(async (error) => {
      // The user has a fork already.
      const forks = isRefusal(error, 409) ? await this.client.list(route, projectSchema) : [];
      return forks.find(({ permissions }) => permissions?.admin) ?? Promise.reject(error);
    });
    return projectOf(fork);
  }

  async mayWrite(login: string): Promise<boolean> {
    const hasRole = await this.hasWriteRole(login);
    if (hasRole !== undefined) return hasRole;
    // Gitea shows roles only to a repository's admins, but its possible assignees are the users who may write.
    const assignees = await this.client.get(`${this.route}/assignees`, z.array(userSchema));
    return assignees.some((user) => user.login === login);
  }

  find(source: Source): Promise<Pull | undefined> {
    return this.oncePushIsKnown(() => this.search(source, "all"));
  }

  async open(wanted: NewPull): Promise<Pull> {
    const { branch, owner, base, title, body, isDraft } = wanted;
    const fields = {
      head: owner ? `${owner}:${branch}` : branch,
      base,
      title: (isDraft ? DRAFT_PREFIX : "") + title,
      body,
    };
    try {
      return pullOf(
        await this.oncePushIsKnown(() => this.client.send("POST", `${this.route}/pulls`, fields, pullSchema)),
      );
    } catch (error) {
      const earlier = isRefusal(error, 409) ? await this.search(wanted, "open") : undefined;
      return earlier ?? Promise.reject(error);
    }
  }

  /** Needs the scope `write:issue`. The server's settings may also refuse the file's type or size. */
  async attach({ number }: Pull, name: string, image: Uint8Array): Promise<string | undefined> {
    const form = new FormData();
    form.set("attachment", new Blob([image]), name);
    const schema = z.object({ browser_download_url: z.string() });
    const asset = await this.client.upload(`${this.route}/issues/${number}/assets`, form, schema).catch((error) => {
      if (!isRefusal(error, 400, 403, 404, 413, 422)) throw error;
    });
    return asset?.browser_download_url;
  }

  async checks(commit: string): Promise<Checks> {
    const statuses = await this.statuses(commit);
    if (!statuses)
      return {
        checks: [],
        unread: ["GOALPOST_GIT_TOKEN may not read commit statuses. Give it the scope write:repository."],
      };
    const checks = statuses.map((check) => {
      const url = check.url && URL.parse(check.url, this.client.root)?.href;
      const run = check.url?.startsWith("/") && JOB_PAGE.exec(check.url)?.[1];
      return { ...check, url, ...(run && { job: { run: Number(run) } }) };
    });
    return { checks, unread: [] };
  }

  /** A status names its run by a number, and the API by an id. Only the repository's owner may list runs to find that. */
  async log({ job, url }: Check): Promise<string | undefined> {
    if (!job || !url) return undefined;
    const { client, route } = this;
    const isPage = (page: string | null | undefined, path: string): boolean => Boolean(page?.endsWith(path));
    const listing = z.object({ workflow_runs: z.array(pageSchema) });
    const recent = await client.get(`${route}/actions/runs?limit=50&page=1`, listing).catch(unlessMissing);
    // The two are the same on a server where only one repository runs Actions. The job's address shows whether they are.
    const id = recent?.workflow_runs.find(({ html_url }) => isPage(html_url, `/runs/${job.run}`))?.id ?? job.run;
    const jobs = await client.list(`${route}/actions/runs/${id}/jobs`, pageSchema, "jobs").catch(unlessMissing);
    const found = jobs?.find(({ html_url }) => isPage(html_url, new URL(url).pathname));
    return found && readJobLog(client, `${route}/actions/jobs/${found.id}/logs`);
  }

  /** Gitea 1.25 has no route for it. */
  async rerun(): Promise<boolean> {
    return false;
  }

  threads(number: number): Promise<Thread[]> {
    return threadsOf(this, number);
  }

  async reply(number: number, thread: Thread | typeof CONVERSATION, body: string): Promise<string | undefined> {
    if (thread !== CONVERSATION && thread.place) return this.review(number, { comments: [replyIn(thread, body)] });
    // A plain comment needs the scope write:issue, and a review that comments only write:repository.
    return this.post(`/issues/${number}/comments`, { body }).catch((error) =>
      isRefusal(error, 403) ? this.review(number, { body }) : Promise.reject(error),
    );
  }

  async rules({ number }: Pull): Promise<Rules> {
    return rulesOf(this, await this.hostPull(number));
  }

  merge(pull: Pull): Promise<void> {
    return mergeByRules(this, pull);
  }

  /** The prefix is all that makes a draft. */
  protected async setDraft(): Promise<void> {}

  /** Gitea adds to the user's unsubmitted review if there is one, and would publish all of that. */
  private async review(number: number, fields: object): Promise<string | undefined> {
    const unsubmitted = (await this.reviews(number)).filter(({ state }) => state === "PENDING");
    // Only a server's admin sees those of others, and only a token with the scope read:user can tell whose they are.
    const self = unsubmitted.length > 0 ? await this.client.get("/user", userSchema).catch(unlessMissing) : undefined;
    const own = unsubmitted.find(({ user }) => !self || user?.login === self.login);
    if (own)
      throw new ForgeError(
        `${own.user?.login} has an unsubmitted review of pull request #${number}, which a reply would publish. Submit or discard it first.`,
        409,
      );
    return this.post(`/pulls/${number}/reviews`, { event: "COMMENT", ...fields });
  }

  private async search({ branch, owner }: Source, state: "open" | "all"): Promise<Pull | undefined> {
    let searched = 0;
    for await (const listed of this.client.each(`${this.route}/pulls?state=${state}`, pullSchema)) {
      const pull = pullOf(listed);
      const isTheirs = owner
        ? pull.head.project?.toLowerCase().startsWith(`${owner.toLowerCase()}/`)
        : !pull.isFromFork;
      if (isTheirs && pull.head.branch === branch) return pull;
      if (++searched === SEARCHED_PULLS) break;
    }
    return undefined;
  }

  /** Gitea works through pushes in a queue. Until it has seen a repository's first, that has no routes for requests. */
  private oncePushIsKnown<Result>(attempt: () => Promise<Result>): Promise<Result> {
    return whileCatchingUp(attempt, (error) => isRefusal(error, 404), this.client.signal);
  }
}
