import { z } from "zod";
import { type Check, CONVERSATION, type Project, type Pull, type Remark, type Thread } from "./forge.ts";

// The answers that GitHub and Gitea give in nearly the same shape, and what they are in the port's terms.

/** Gitea marks a draft with this prefix. On GitHub, the prefix also covers plans that lack drafts. */
export const DRAFT_PREFIX = "WIP: ";
/** Matches `WIP: ` and `[WIP] `, which are Gitea's two by default. */
const ANY_DRAFT_PREFIX = /^(?:WIP:|\[WIP\])\s*/i;
/** Gitea's user for what its Actions post. */
const GITEA_ACTIONS_ID = -2;
const VERDICTS: Record<string, Remark["verdict"]> = {
  APPROVED: "approved",
  CHANGES_REQUESTED: "changes",
  REQUEST_CHANGES: "changes",
};

export const text = z.string().nullish();
export const flag = z.boolean().nullish();

export const projectSchema = z.object({
  id: z.number(),
  full_name: z.string(),
  default_branch: z.string().optional(),
  archived: flag,
  permissions: z.object({ push: z.boolean(), admin: flag }).nullish(),
});

export function projectOf({
  full_name,
  default_branch,
  archived,
  permissions,
}: z.infer<typeof projectSchema>): Project {
  return { name: full_name, defaultBranch: default_branch, isArchived: Boolean(archived), mayPush: permissions?.push };
}

const branchSchema = z.object({ ref: z.string(), label: text, repo: z.object({ full_name: z.string() }).nullish() });
export const pullSchema = z.object({
  id: z.number(),
  node_id: text,
  number: z.number(),
  html_url: z.string(),
  user: z.object({ login: z.string() }).nullish(),
  title: z.string(),
  body: text,
  state: z.string(),
  draft: flag,
  merged_at: text,
  merge_commit_sha: text,
  mergeable: flag,
  head: branchSchema.extend({ sha: z.string() }),
  base: branchSchema,
  /** Only GitHub has these two. */
  mergeable_state: text,
  maintainer_can_modify: flag,
  /** Only Gitea has this. */
  allow_maintainer_edit: flag,
});
export type HostPull = z.infer<typeof pullSchema>;

export function draftPrefixOf(title: string): string {
  return ANY_DRAFT_PREFIX.exec(title)?.[0] ?? "";
}

export function pullOf(pull: HostPull): Pull {
  const { head, base } = pull;
  const prefix = draftPrefixOf(pull.title);
  // Once the branch is deleted, Gitea keeps its name only in the label.
  const branch = head.ref === `refs/pull/${pull.number}/head` ? (head.label ?? head.ref) : head.ref;
  return {
    number: pull.number,
    url: pull.html_url,
    author: pull.user?.login ?? "",
    title: pull.title.slice(prefix.length),
    body: pull.body ?? "",
    state: pull.merged_at ? "merged" : pull.state === "open" ? "open" : "closed",
    isDraft: Boolean(pull.draft || prefix),
    head: { branch, commit: head.sha, project: head.repo?.full_name },
    isFromFork: head.repo?.full_name !== base.repo?.full_name,
    isEditable: Boolean(pull.maintainer_can_modify || pull.allow_maintainer_edit),
    base: base.ref,
    mayConflict: pull.mergeable === false,
    // Until the merge, GitHub gives a trial merge here.
    mergeCommit: (pull.merged_at && pull.merge_commit_sha) || undefined,
  };
}

export const commentSchema = z.object({
  id: z.number(),
  user: z.object({ id: z.number().optional(), login: z.string(), type: text }).nullish(),
  body: text,
  html_url: text,
  created_at: text,
});
export type Comment = z.infer<typeof commentSchema>;

export const reviewSchema = commentSchema.extend({
  state: text,
  submitted_at: text,
  /** Only Gitea has these four. */
  dismissed: flag,
  official: flag,
  stale: flag,
  comments_count: z.number().optional(),
});
export type Review = z.infer<typeof reviewSchema>;

export function remarkOf(kind: "comment" | "review" | "line", { id, user, body, html_url }: Comment): Remark {
  return {
    key: `${kind} ${id}`,
    // Both hosts call a deleted user so.
    author: user?.login ?? "ghost",
    isBot: user?.type === "Bot" || user?.id === GITEA_ACTIONS_ID,
    body: body ?? "",
    url: html_url || undefined,
  };
}

export function verdictOf({ state, dismissed }: Review): Remark["verdict"] {
  return dismissed ? undefined : VERDICTS[state ?? ""];
}

/** Each reviewer's newest review that approved or asked for changes, unless that was dismissed. */
export function standingReviews(reviews: Review[]): Review[] {
  const deciding = reviews.filter(({ state }) => state === "DISMISSED" || VERDICTS[state ?? ""]);
  return [...new Map(deciding.map((review) => [review.user?.login, review])).values()].filter(verdictOf);
}

export function conversationOf(comments: Comment[], reviews: Review[]): Thread {
  const spoken = reviews.filter((review) => review.state !== "PENDING" && (review.body?.trim() || verdictOf(review)));
  const dated = [
    ...comments.map((comment) => ({ at: comment.created_at, remark: remarkOf("comment", comment) })),
    ...spoken.map((each) => ({
      at: each.submitted_at,
      remark: { ...remarkOf("review", each), verdict: verdictOf(each) },
    })),
  ];
  // Times are in whole seconds. Within one, Gitea's addresses tell the order, as they end in `#issuecomment-12`.
  const serial = ({ url }: Remark): number => Number(/#issuecomment-(\d+)$/.exec(url ?? "")?.[1]);
  dated.sort((a, b) => Date.parse(a.at ?? "") - Date.parse(b.at ?? "") || serial(a.remark) - serial(b.remark) || 0);
  return { id: CONVERSATION, isResolved: false, remarks: dated.map(({ remark }) => remark) };
}

export const statusSchema = z.object({
  id: z.number(),
  context: z.string(),
  /** GitHub's and Gitea's name for the same field. */
  state: text,
  status: text,
  description: text,
  target_url: text,
});

export function checkOfStatus(status: z.infer<typeof statusSchema>): Check {
  const result = status.state ?? status.status ?? "";
  const hasPassed = ["success", "skipped", "warning"].includes(result);
  return {
    id: `status ${status.id}`,
    name: status.context,
    state: hasPassed ? "passed" : ["failure", "error"].includes(result) ? "failed" : "pending",
    summary: status.description ?? "",
    url: status.target_url || undefined,
  };
}
