import { z } from "zod";
import type { Client } from "./client.ts";
import { isRefusal, unlessMissing } from "./failures.ts";
import { type Check, ForgeError, type Issue, type Project, type Pull } from "./forge.ts";
import {
  type Comment,
  checkOfStatus,
  commentSchema,
  DRAFT_PREFIX,
  draftPrefixOf,
  type HostPull,
  projectOf,
  projectSchema,
  pullOf,
  pullSchema,
  type Review,
  remarkOf,
  reviewSchema,
  statusSchema,
  text,
} from "./shapes.ts";

const issueSchema = z.object({
  title: z.string(),
  body: text,
  state: text,
  user: commentSchema.shape.user,
  pull_request: z.unknown().optional(),
});

/** The routes that GitHub and Gitea have in common. */
export abstract class HostedRepository {
  /** Such as `/repos/ada/shop`. */
  readonly route: string;

  constructor(
    readonly client: Client,
    readonly name: string,
  ) {
    this.route = `/repos/${name}`;
  }

  /** Changes the host's own draft state, if it has one beside the prefix. */
  protected abstract setDraft(pull: HostPull, isDraft: boolean): Promise<void>;

  async project(name = this.name): Promise<Project | undefined> {
    const project = await this.client.get(`/repos/${name}`, projectSchema).catch(unlessMissing);
    return project && projectOf(project);
  }

  async issue(number: number): Promise<Issue> {
    const { title, body, user, state, pull_request } = await this.client.get(
      `${this.route}/issues/${number}`,
      issueSchema,
    );
    return {
      title,
      body: body ?? "",
      author: user?.login ?? "ghost",
      isOpen: state !== "closed",
      isPull: Boolean(pull_request),
      remarks: (await this.comments(number)).map((comment) => remarkOf("comment", comment)),
    };
  }

  async pull(number: number): Promise<Pull> {
    return pullOf(await this.hostPull(number));
  }

  async update({ number }: Pull, fields: Partial<Pick<Pull, "title" | "body" | "base" | "isDraft">>): Promise<Pull> {
    const { body, base, isDraft } = fields;
    let title: string | undefined;
    if (fields.title !== undefined || isDraft !== undefined) {
      // Somebody may have changed the title since the caller read it.
      const now = await this.hostPull(number);
      const shown = pullOf(now);
      const isChanged = isDraft !== undefined && isDraft !== shown.isDraft;
      if (isChanged) await this.setDraft(now, isDraft);
      const prefix = isChanged ? (isDraft ? DRAFT_PREFIX : "") : draftPrefixOf(now.title);
      title = prefix + (fields.title ?? shown.title);
    }
    return pullOf(await this.client.send("PATCH", `${this.route}/pulls/${number}`, { title, body, base }, pullSchema));
  }

  hostPull(number: number): Promise<HostPull> {
    return this.client.get(`${this.route}/pulls/${number}`, pullSchema);
  }

  comments(number: number): Promise<Comment[]> {
    return this.client.list(`${this.route}/issues/${number}/comments`, commentSchema);
  }

  reviews(number: number): Promise<Review[]> {
    return this.client.list(`${this.route}/pulls/${number}/reviews`, reviewSchema);
  }

  /** The newest status of each name. Undefined if the token may not read them. */
  async statuses(commit: string): Promise<Check[] | undefined> {
    try {
      const statuses = await this.client.list(`${this.route}/commits/${commit}/status`, statusSchema, "statuses");
      return statuses.map(checkOfStatus);
    } catch (error) {
      if (isRefusal(error, 403)) return undefined;
      if (!isRefusal(error, 404)) throw error;
      // A fork's commit reaches the repository a moment after the request shows it.
      throw new ForgeError(`${this.client.connection.host} does not have the commit ${commit} yet. Try again later.`);
    }
  }

  /** Resolves to the new remark's address. */
  protected async post(path: string, fields: object): Promise<string | undefined> {
    return (await this.client.send("POST", this.route + path, fields, commentSchema)).html_url || undefined;
  }

  /** Undefined if the host does not say. */
  protected async hasWriteRole(login: string): Promise<boolean | undefined> {
    const route = `${this.route}/collaborators/${encodeURIComponent(login)}/permission`;
    const role = await this.client.get(route, z.object({ permission: z.string() })).catch(unlessMissing);
    return role && ["owner", "admin", "write"].includes(role.permission);
  }
}
