import picomatch from "picomatch";
import { z } from "zod";
import { isRefusal, unlessMissing } from "./failures.ts";
import { type Forge, ForgeError, type Pull, type Rules } from "./forge.ts";
import {
  isMergedAlready,
  mayNotMerge,
  NO_METHOD,
  reviewersOf,
  stateOfAll,
  stillChecking,
  WAITS_FOR,
} from "./merging.ts";
import type { HostedRepository } from "./repository.ts";
import { flag, type HostPull, pullOf, type Review, standingReviews, text } from "./shapes.ts";

const settingsSchema = z.object({
  default_merge_style: text,
  allow_squash_merge: flag,
  allow_merge_commits: flag,
  allow_rebase: flag,
  allow_rebase_explicit: flag,
  allow_fast_forward_only_merge: flag,
});
const branchSchema = z.object({
  protected: z.boolean(),
  required_approvals: z.number(),
  enable_status_check: z.boolean(),
  status_check_contexts: z.array(z.string()).nullish(),
  user_can_merge: z.boolean(),
  /** Empty unless the token is an admin's. */
  effective_branch_protection_name: text,
});
const protectionSchema = z.object({
  block_on_rejected_reviews: flag,
  block_on_official_review_requests: flag,
  block_on_outdated_branch: flag,
  ignore_stale_approvals: flag,
});
type Protection = z.infer<typeof protectionSchema>;

/** Only an admin may read these rules. For anyone else, the two most usual count as set. */
const ASSUMED: Protection = { block_on_rejected_reviews: true, block_on_outdated_branch: true };

type Gitea = HostedRepository & Pick<Forge, "checks" | "mayWrite">;

export async function rulesOf(gitea: Gitea, pull: HostPull): Promise<Rules> {
  const branch = await gitea.client.get(`${gitea.route}/branches/${encodeURIComponent(pull.base.ref)}`, branchSchema);
  const protection = branch.protected ? await protectionOf(gitea, branch.effective_branch_protection_name) : {};
  const method = await methodOf(gitea);
  const { checks } = await gitea.checks(pull.head.sha);
  const reviews = await gitea.reviews(pull.number);
  const counted: Review[] = [];
  for (const review of standingReviews(reviews)) {
    const isIgnored = review.stale && review.state === "APPROVED" && protection.ignore_stale_approvals;
    if (!isIgnored && review.user && (review.official || (await gitea.mayWrite(review.user.login))))
      counted.push(review);
  }
  // A branch may list whose reviews count for its rules, and Gitea calls those official.
  const official = reviewersOf(counted.filter((review) => review.official));
  const patterns = branch.status_check_contexts?.length ? branch.status_check_contexts : ["*"];
  const required = (branch.enable_status_check ? patterns : []).map((name) => ({
    name,
    state: stateOfAll(checks.filter((check) => matches(name, check.name))),
  }));
  const unpassed =
    required.find(({ state }) => state === "failed") ?? required.find(({ state }) => state === "pending");
  const isAsked = reviews.some(({ state, official }) => state === "REQUEST_REVIEW" && official);
  const { isDraft } = pullOf(pull);
  const reasons = [
    isDraft && WAITS_FOR.readiness,
    protection.block_on_rejected_reviews && official.changesAskedBy.length > 0 && WAITS_FOR.changes,
    official.approvedBy.length < branch.required_approvals && WAITS_FOR.approvals(branch.required_approvals),
    protection.block_on_official_review_requests && isAsked && "a review that was asked for",
    unpassed && WAITS_FOR.check(unpassed.name),
  ];
  return {
    ...reviewersOf(counted),
    waitsFor: reasons.find(Boolean) || undefined,
    barred: branch.user_can_merge ? (method ? undefined : NO_METHOD) : mayNotMerge(pull.base.ref),
    // Gitea says the same of a conflict, of a draft, and while it checks.
    isUnsettled: (!pull.mergeable && !isDraft) || unpassed?.state === "pending",
    needsNewestBase: protection.block_on_outdated_branch || method === "fast-forward-only",
    hasUnpassedCheck: checks.some(({ state }) => state !== "passed"),
  };
}

/** Gitea holds even an admin to its rules, unless the request says `force_merge`. */
export async function mergeByRules(gitea: Gitea, wanted: Pull): Promise<void> {
  const { number, head } = wanted;
  const method = await methodOf(gitea);
  if (isMergedAlready(wanted, await gitea.hostPull(number))) return;
  if (!method) throw new ForgeError(NO_METHOD, 405);
  const fields = { Do: method, head_commit_id: head.commit };
  await gitea.client.send("POST", `${gitea.route}/pulls/${number}/merge`, fields, z.unknown()).catch((error) => {
    throw isRefusal(error, 405) && /try again later/i.test(error.message) ? stillChecking(number) : error;
  });
}

async function protectionOf({ client, route }: Gitea, name: string | null | undefined): Promise<Protection> {
  if (!name) return ASSUMED;
  const read = client.get(`${route}/branch_protections/${encodeURIComponent(name)}`, protectionSchema);
  return (await read.catch(unlessMissing)) ?? ASSUMED;
}

/** The repository's default, if that is allowed. */
async function methodOf({ client, route }: Gitea): Promise<string | undefined> {
  const settings = await client.get(route, settingsSchema);
  const allowed = Object.entries({
    squash: settings.allow_squash_merge,
    merge: settings.allow_merge_commits,
    rebase: settings.allow_rebase,
    "rebase-merge": settings.allow_rebase_explicit,
    "fast-forward-only": settings.allow_fast_forward_only_merge,
  }).flatMap(([method, isOn]) => (isOn ? method : []));
  return allowed.find((method) => method === settings.default_merge_style) ?? allowed[0];
}

/** In a pattern such as `CI / * (push)`, slashes and round brackets are plain text, as they are not in a path's. */
function matches(pattern: string, name: string): boolean {
  const plain = (words: string): string => words.replace(/[/()|]/g, (mark) => `%${mark.charCodeAt(0)}`);
  return (
    pattern === name ||
    (pattern !== "" && picomatch.isMatch(plain(name), plain(pattern), { dot: true, nonegate: true }))
  );
}
