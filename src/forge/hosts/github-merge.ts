import { z } from "zod";
import { isRefusal } from "./failures.ts";
import { type Forge, ForgeError, type Pull, type Rules } from "./forge.ts";
import { type Policy, policyOf } from "./github-policy.ts";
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
import { type HostPull, pullOf, type Review, standingReviews } from "./shapes.ts";

/** The values of `mergeable_state` that need no more explaining here. Any other one keeps a request from merging. */
const UNBLOCKED = ["clean", "unstable", "has_hooks", "behind", "unknown"];
/** Matches "Base branch was modified. Review and try the merge again." */
const JUST_CHANGED = /try the merge again|merge already in progress/i;

type GitHub = HostedRepository & Pick<Forge, "checks" | "mayWrite">;

/** What the rules say, and the method that a merge would use. */
export async function standingOf(github: GitHub, pull: HostPull): Promise<{ rules: Rules; method?: string }> {
  const state = pull.mergeable_state ?? "unknown";
  const policy = await policyOf(github, pull);
  const { checks, unread } = await github.checks(pull.head.sha);
  const counted: Review[] = [];
  for (const review of standingReviews(await github.reviews(pull.number)))
    if (review.user && (await github.mayWrite(review.user.login))) counted.push(review);
  const reviewers = reviewersOf(counted);
  const required = policy.requiredChecks
    .map((name) => ({ name, runs: checks.filter((check) => check.name === name) }))
    // Only GitHub can judge a check that the token may not read.
    .filter(({ runs }) => runs.length > 0 || unread.length === 0)
    .map(({ name, runs }) => ({ name, state: stateOfAll(runs) }));
  const unpassed =
    required.find((check) => check.state === "failed") ?? required.find((check) => check.state === "pending");
  const lacksApproval = policy.reviewDecision === "REVIEW_REQUIRED" || reviewers.approvedBy.length < policy.approvals;
  const reasons = [
    pullOf(pull).isDraft && WAITS_FOR.readiness,
    state === "dirty" && `its conflict with ${pull.base.ref} to be resolved`,
    policy.reviewDecision === "CHANGES_REQUESTED" && WAITS_FOR.changes,
    lacksApproval && WAITS_FOR.approvals(policy.approvals),
    unpassed && WAITS_FOR.check(unpassed.name),
    !UNBLOCKED.includes(state) &&
      (policy.needsResolvedThreads ? "its threads to be resolved, or for another rule" : "a rule") +
        ` of ${pull.base.ref} to be met`,
  ];
  const rules: Rules = {
    ...reviewers,
    waitsFor: reasons.find(Boolean) || undefined,
    barred: barOf(policy, pull.base.ref),
    isUnsettled: state === "unknown" || unpassed?.state === "pending",
    needsNewestBase: state === "behind" || policy.isStrict,
    hasUnpassedCheck: state === "unstable" || checks.some((check) => check.state !== "passed"),
  };
  return { rules, method: policy.method };
}

/** GitHub lets an admin's token through its rules without a word, so they are checked here first. */
export async function mergeByRules(github: GitHub, wanted: Pull): Promise<void> {
  const { number, head, base } = wanted;
  const pull = await github.hostPull(number);
  if (isMergedAlready(wanted, pull)) return;
  const { rules, method } = await standingOf(github, pull);
  const waitsFor = rules.waitsFor ?? (pull.mergeable_state === "behind" ? `the newest ${base}` : undefined);
  if (rules.barred || waitsFor)
    throw new ForgeError(rules.barred ?? `Pull request #${number} waits for ${waitsFor}.`, 405);
  if (rules.isUnsettled) throw stillChecking(number);
  const fields = { sha: head.commit, merge_method: method };
  try {
    await github.client.send(
      "PUT",
      `${github.route}/pulls/${number}/merge`,
      fields,
      z.object({ merged: z.literal(true) }),
    );
  } catch (error) {
    if (isRefusal(error, 403, 404))
      throw new ForgeError(`${error.message} A merge also needs the right Contents: write.`, error.status);
    throw isRefusal(error, 405) && JUST_CHANGED.test(error.message) ? stillChecking(number) : error;
  }
}

function barOf({ mayMerge, hasQueue, method }: Policy, base: string): string | undefined {
  if (!mayMerge) return mayNotMerge(base);
  if (hasQueue) return `${base} takes pull requests only through its merge queue. Add it to the queue on GitHub.`;
  return method ? undefined : NO_METHOD;
}
