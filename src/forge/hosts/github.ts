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
import { rerunFailedJobs } from "./github-actions.ts";
import { checksOf } from "./github-checks.ts";
import { mergeByRules, standingOf } from "./github-merge.ts";
import { threadsOf } from "./github-threads.ts";
import { readJobLog } from "./job-log.ts";
import { HostedRepository } from "./repository.ts";
import { DRAFT_PREFIX, type HostPull, projectOf, projectSchema, pullOf, pullSchema } from "./shapes.ts";

/** Matches "Draft pull requests are not supported in this repository", which some plans say of a private one. */
const NO_DRAFTS = /draft.*not supported/i;

/** A repository on github.com, on GitHub Enterprise Cloud or on an Enterprise Server. */
export class GitHub extends HostedRepository implements Forge {
  /** GitHub answers at once, also with a fork that it had, and copies the branches afterwards. */
  async fork(): Promise<Project> {
    const { client } = this;
    const fork = projectOf(await client.send("POST", `${this.route}/forks`, {}, projectSchema));
    const route = `/repos/${fork.name}/branches/${encodeURIComponent(fork.defaultBranch ?? "")}`;
    const isUnfinished = (error: unknown): boolean => isRefusal(error, 404, 409);
    // A large fork takes minutes. So does the work that comes before the first push to it.
    await whileCatchingUp(() => client.get(route, z.unknown()), isUnfinished, client.signal).catch((error) => {
      if (!isUnfinished(error)) throw error;
    });
    return fork;
  }

  async mayWrite(login: string): Promise<boolean> {
    // GitHub shows roles only to those who may push. Anyone may ask who can be assigned, which takes a role there.
    const isAssignable = (): Promise<boolean | undefined> =>
      this.client
        .get(`${this.route}/assignees/${encodeURIComponent(login)}`, z.unknown())
        .then(() => true, unlessMissing);
    return (
      (await this.hasWriteRole(login)) ?? ((await this.project())?.mayPush === false && (await isAssignable()) === true)
    );
  }

  async find({ branch, owner = this.name.split("/")[0] }: Source): Promise<Pull | undefined> {
    const head = encodeURIComponent(`${owner}:${branch}`);
    const pulls = (await this.client.list(`${this.route}/pulls?state=all&head=${head}`, pullSchema)).map(pullOf);
    return pulls.filter((pull) => pull.head.branch === branch).sort((a, b) => b.number - a.number)[0];
  }

  async open(wanted: NewPull): Promise<Pull> {
    const { branch, owner, base, title, body, isDraft } = wanted;
    const fields = {
      head: owner ? `${owner}:${branch}` : branch,
      base,
      title: (isDraft ? DRAFT_PREFIX : "") + title,
      body,
    };
    const create = async (draft: boolean): Promise<Pull> => {
      const send = (): Promise<HostPull> =>
        this.client.send("POST", `${this.route}/pulls`, { ...fields, ...(draft && { draft }) }, pullSchema);
      const isBranchUnknown = (error: unknown): boolean => isRefusal(error, 422) && /head invalid/.test(error.message);
      return pullOf(await whileCatchingUp(send, isBranchUnknown, this.client.signal));
    };
    return create(isDraft)
      .catch((error) =>
        isRefusal(error, 422) && NO_DRAFTS.test(error.message) ? create(false) : Promise.reject(error),
      )
      .catch(async (error) => {
        const earlier = isRefusal(error, 422) ? await this.find(wanted) : undefined;
        return earlier?.state === "open" ? earlier : Promise.reject(error);
      });
  }

  /** GitHub has no documented route for it. */
  async attach(): Promise<undefined> {
    return undefined;
  }

  checks(commit: string): Promise<Checks> {
    return checksOf(this, commit);
  }

  async log({ job }: Check): Promise<string | undefined> {
    return job?.id ? readJobLog(this.client, `${this.route}/actions/jobs/${job.id}/logs`) : undefined;
  }

  async rerun({ job }: Check): Promise<boolean> {
    return job !== undefined && rerunFailedJobs(this, job);
  }

  threads(number: number): Promise<Thread[]> {
    return threadsOf(this, number);
  }

  reply(number: number, thread: Thread | typeof CONVERSATION, body: string): Promise<string | undefined> {
    const id = thread === CONVERSATION ? thread : thread.id;
    return this.post(id === CONVERSATION ? `/issues/${number}/comments` : `/pulls/${number}/comments/${id}/replies`, {
      body,
    });
  }

  async rules({ number }: Pull): Promise<Rules> {
    return (await standingOf(this, await this.hostPull(number))).rules;
  }

  merge(pull: Pull): Promise<void> {
    return mergeByRules(this, pull);
  }

  protected async setDraft({ node_id: id, draft }: HostPull, isDraft: boolean): Promise<void> {
    if (Boolean(draft) === isDraft) return;
    const name = isDraft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview";
    const query = `mutation($id: ID!) { ${name}(input: { pullRequestId: $id }) { pullRequest { isDraft } } }`;
    const schema = z.object({ [name]: z.object({ pullRequest: z.object({ isDraft: z.literal(isDraft) }) }) });
    await this.client.graphql(query, { id }, schema).catch((error) => {
      if (!(error instanceof ForgeError) || !NO_DRAFTS.test(error.message)) throw error;
    });
  }
}
