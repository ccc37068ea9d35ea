import { z } from "zod";
import type { ChatHandle } from "../chat/handle.ts";
import { parseRemote } from "./address.ts";
import { Api, ForgeError } from "./api.ts";
import type { Repository } from "./state.ts";

/** Gitea knows a draft by this, and on GitHub it shows in a plan without drafts. */
const DRAFT_MARK = "WIP: ";
const OWN_PART = /<!-- goalpost -->.*<!-- \/goalpost -->/s;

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
  head: z.object({ ref: z.string(), sha: z.string() }),
});
export type Pull = z.infer<typeof pullSchema>;

export interface Wanted {
  branch: string;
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
    private readonly base: string,
  ) {}

  /** Undefined for a remote that has none which Goalpost knows. */
  static async of(
    { address, base }: Repository,
    { settings }: ChatHandle,
    signal: AbortSignal,
  ): Promise<Pulls | undefined> {
    const { onHost } = parseRemote(address, settings.git);
    const api = onHost && (await Api.of(settings.git, signal));
    return api ? new Pulls(api, `/repos/${onHost}`, base) : undefined;
  }

  get(number: number): Promise<Pull> {
    return this.api.read(`${this.route}/pulls/${number}`, pullSchema);
  }

  async find(branch: string): Promise<Pull | undefined> {
    const head = encodeURIComponent(`${this.route.split("/")[2]}:${branch}`);
    const pulls = await this.api.list(`${this.route}/pulls?state=all&head=${head}`, z.array(pullSchema));
    return pulls.find((pull) => pull.head.ref === branch);
  }

  async open({ branch, title, body, isDraft }: Wanted): Promise<Pull> {
    const fields = { head: branch, base: this.base, title: (isDraft ? DRAFT_MARK : "") + title, body: marked(body) };
    const create = (draft: boolean): Promise<Pull> =>
      this.api.read(`${this.route}/pulls`, pullSchema, "POST", { ...fields, ...(draft && { draft }) });
    return create(isDraft && this.api.kind === "github").catch(async (error) => {
      if (!(error instanceof ForgeError) || ![409, 422].includes(error.status ?? 0)) throw error;
      if (/draft/i.test(error.message)) return create(false);
      // A request from before a crash may have arrived since the list was read.
      return (await this.find(branch)) ?? Promise.reject(error);
    });
  }

  /** What people have changed stays: the title, the text around the receipt, and a draft state unless `wasDraft` is outdated. */
  async update(pull: Pull, { body, isDraft }: Wanted, wasDraft: boolean | undefined): Promise<Pull> {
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
