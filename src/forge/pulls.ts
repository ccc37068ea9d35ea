import { z } from "zod";
import { parseRemote } from "./address.ts";
import { Api, ForgeError, unlessMissing } from "./api.ts";
import type { RepoContext } from "./git/site.ts";

/** Gitea marks a draft with this title prefix. On GitHub, the prefix also covers plans that lack drafts. */
const DRAFT_MARK = "WIP: ";
const OWN_PART = /<!-- goalpost -->.*<!-- \/goalpost -->/s;
/** Starts each comment of Goalpost's, since a host shows it as written by the token's owner. */
export const OWN_COMMENT = "<!-- goalpost receipt";

/** A repository, with the token's rights to it. */
export const projectSchema = z.object({
  id: z.number(),
  full_name: z.string(),
  default_branch: z.string().optional(),
  archived: z.boolean().optional(),
  permissions: z.object({ push: z.boolean(), admin: z.boolean().optional() }).nullish(),
});

const branchSchema = z.object({ ref: z.string(), repo: z.object({ full_name: z.string() }).nullish() });
const pullSchema = z.object({
  id: z.number(),
  node_id: z.string().optional(),
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  state: z.string(),
  draft: z.boolean().nullish(),
  merged_at: z.string().nullish(),
  mergeable: z.boolean().nullish(),
  head: branchSchema.extend({ sha: z.string() }),
  base: branchSchema.optional().catch(undefined),
  /** GitHub's and Gitea's word for the author's leave to push to a fork's branch. */
  maintainer_can_modify: z.boolean().nullish(),
  allow_maintainer_edit: z.boolean().nullish(),
});
export type Pull = z.infer<typeof pullSchema>;

/** How a pull request that is no longer open has ended. */
export function endOf(pull: Pull): "merged" | "closed" {
  return pull.merged_at ? "merged" : "closed";
}

export interface PullFields {
  branch: string;
  /** Of the fork that has the branch, if one does. */
  owner?: string;
  base: string;
  title: string;
  body: string;
  isDraft: boolean;
}

/** One repository's pull requests. */
export class Pulls {
  private constructor(
    readonly api: Api,
    /** Such as `/repos/owner/name`. */
    readonly route: string,
  ) {}

  /** Resolves to undefined unless the remote is on the configured GitHub or Gitea. */
  static async of({
    chat,
    repository,
    signal,
  }: Pick<RepoContext, "chat" | "signal"> & { repository: { address: string } }): Promise<Pulls | undefined> {
    const { onHost } = parseRemote(repository.address, chat.settings.git);
    const api = onHost && (await Api.of(chat.settings.git, signal));
    return api ? new Pulls(api, `/repos/${onHost}`) : undefined;
  }

  get(number: number): Promise<Pull> {
    return this.api.read(`${this.route}/pulls/${number}`, pullSchema);
  }

  /** This repository, or another of the host's. Undefined if the token may not read it. */
  project(name?: string): Promise<z.infer<typeof projectSchema> | undefined> {
    return this.api.read(name ? `/repos/${name}` : this.route, projectSchema).catch(unlessMissing);
  }

  async retarget({ number }: Pull, base: string): Promise<void> {
    await this.api.read(`${this.route}/pulls/${number}`, pullSchema, "PATCH", { base });
  }

  async find({ branch, owner = this.route.split("/")[2] }: PullFields): Promise<Pull | undefined> {
    const head = encodeURIComponent(`${owner}:${branch}`);
    const pulls = await this.api.list(`${this.route}/pulls?state=all&head=${head}`, z.array(pullSchema));
    return pulls.find((pull) => pull.head.ref === branch);
  }

  async open(wanted: PullFields): Promise<Pull> {
    const { branch, owner, base, title, body, isDraft } = wanted;
    const fields = {
      head: owner ? `${owner}:${branch}` : branch,
      base,
      title: (isDraft ? DRAFT_MARK : "") + title,
      body: marked(body),
    };
    const create = (draft: boolean): Promise<Pull> =>
      this.api.read(`${this.route}/pulls`, pullSchema, "POST", { ...fields, ...(draft && { draft }) });
    return create(isDraft && this.api.kind === "github").catch(async (error) => {
      if (!(error instanceof ForgeError) || ![409, 422].includes(error.status ?? 0)) throw error;
      if (/draft/i.test(error.message)) return create(false);
      // A request from before a crash may have arrived since the list was read.
      return (await this.find(wanted)) ?? Promise.reject(error);
    });
  }

  /** Keeps people's edits to the title and around the receipt. Sets the draft state only if `wasDraft` differs. */
  async update(pull: Pull, { body, isDraft }: PullFields, wasDraft: boolean | undefined): Promise<Pull> {
    const isChanged = isDraft !== wasDraft;
    if (isChanged && this.api.kind === "github" && pull.node_id && Boolean(pull.draft) !== isDraft)
      await this.api.mutate(isDraft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview", pull.node_id);
    const theirs = pull.body ?? "";
    return this.api.read(`${this.route}/pulls/${pull.number}`, pullSchema, "PATCH", {
      title: isChanged ? (isDraft ? DRAFT_MARK : "") + pull.title.replace(/^WIP: /, "") : pull.title,
      body: OWN_PART.test(theirs)
        ? theirs.replace(OWN_PART, () => marked(body))
        : `${theirs}\n\n${marked(body)}`.trim(),
    });
  }
}

function marked(body: string): string {
  return `<!-- goalpost -->\n${body}\n<!-- /goalpost -->`;
}
