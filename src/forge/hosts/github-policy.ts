import { z } from "zod";
import { unlessMissing } from "./failures.ts";
import type { HostedRepository } from "./repository.ts";
import { flag, type HostPull, projectSchema, text } from "./shapes.ts";

const STANDING = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    viewerDefaultMergeMethod
    pullRequest(number: $number) { reviewDecision isMergeQueueEnabled }
  }
}`;
/** The classic protection that holds for the token's user, which for an admin may be none. */
const CLASSIC_RULE = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    baseRef { refUpdateRule { requiredApprovingReviewCount requiresLinearHistory requiresConversationResolution } }
  } }
}`;

const classicRuleSchema = z.object({
  requiredApprovingReviewCount: z.number().nullish(),
  requiresLinearHistory: flag,
  requiresConversationResolution: flag,
});
const baseRef = z.object({ refUpdateRule: classicRuleSchema.nullish() }).nullish();
const classicSchema = z.object({ repository: z.object({ pullRequest: z.object({ baseRef }) }) });
const standingSchema = z.object({
  repository: z.object({
    viewerDefaultMergeMethod: z.string(),
    pullRequest: z.object({
      reviewDecision: text,
      isMergeQueueEnabled: z.boolean(),
    }),
  }),
});
const settingsSchema = projectSchema.extend({
  allow_squash_merge: flag,
  allow_merge_commit: flag,
  allow_rebase_merge: flag,
});
const branchSchema = z.object({
  protection: z
    .object({ enabled: flag, required_status_checks: z.object({ contexts: z.array(z.string()) }).nullish() })
    .nullish(),
});
const ruleSchema = z.object({
  type: z.string(),
  parameters: z
    .object({
      required_approving_review_count: z.number().optional(),
      required_review_thread_resolution: flag,
      allowed_merge_methods: z.array(z.string()).optional(),
      strict_required_status_checks_policy: flag,
      required_status_checks: z.array(z.object({ context: z.string() })).optional(),
    })
    .nullish(),
});

/** What a repository's settings, its rulesets and its classic branch protection together ask of a merge. */
export interface Policy {
  mayMerge: boolean;
  hasQueue: boolean;
  reviewDecision?: string | null;
  approvals: number;
  requiredChecks: string[];
  needsResolvedThreads: boolean;
  /** A branch must have the newest base. */
  isStrict: boolean;
  /** Absent if no method is allowed. */
  method?: string;
}

export async function policyOf(
  { client, route, name: fullName }: HostedRepository,
  { number, base }: HostPull,
): Promise<Policy> {
  const [owner, name] = fullName.split("/");
  const branch = encodeURIComponent(base.ref);
  const [settings, { protection }, rules = [], { repository }] = await Promise.all([
    client.get(route, settingsSchema),
    client.get(`${route}/branches/${branch}`, branchSchema),
    // A plan without rulesets answers 403. The first 100 rules are read, and `mergeable_state` covers any more.
    client.get(`${route}/rules/branches/${branch}?per_page=100`, z.array(ruleSchema)).catch(unlessMissing),
    client.graphql(STANDING, { owner, name, number }, standingSchema),
  ]);
  const { reviewDecision, isMergeQueueEnabled } = repository.pullRequest;
  const answer = protection?.enabled
    ? await client.graphql(CLASSIC_RULE, { owner, name, number }, classicSchema).catch(unlessMissing)
    : undefined;
  const classic = answer?.repository.pullRequest.baseRef?.refUpdateRule;
  const has = (type: string): boolean => rules.some((rule) => rule.type === type);
  const terms = rules.flatMap(({ parameters }) => parameters ?? []);
  const isLinear = has("required_linear_history") || classic?.requiresLinearHistory;
  const allowed = Object.entries({
    squash: settings.allow_squash_merge,
    merge: !isLinear && settings.allow_merge_commit,
    rebase: settings.allow_rebase_merge,
  })
    .filter(
      ([method, isOn]) => isOn !== false && terms.every((term) => term.allowed_merge_methods?.includes(method) ?? true),
    )
    .map(([method]) => method);
  // A protection that the token cannot read may ask for linear history.
  const isUnreadable = protection?.enabled && !classic;
  const preferred = isUnreadable ? ["squash", "rebase"] : [repository.viewerDefaultMergeMethod.toLowerCase()];
  return {
    // Only those who may pass over the rule "update" can change the branch.
    mayMerge: settings.permissions?.push === true && !has("update"),
    hasQueue: isMergeQueueEnabled || has("merge_queue"),
    reviewDecision,
    approvals: Math.max(
      classic?.requiredApprovingReviewCount ?? 0,
      ...terms.map((term) => term.required_approving_review_count ?? 0),
    ),
    requiredChecks: [
      ...(protection?.required_status_checks?.contexts ?? []),
      ...terms.flatMap((term) => term.required_status_checks ?? []).map(({ context }) => context),
    ],
    needsResolvedThreads: Boolean(
      classic?.requiresConversationResolution || terms.some((term) => term.required_review_thread_resolution),
    ),
    isStrict: terms.some((term) => term.strict_required_status_checks_policy && term.required_status_checks?.length),
    method: [...preferred, ...allowed].find((method) => allowed.includes(method)),
  };
}
