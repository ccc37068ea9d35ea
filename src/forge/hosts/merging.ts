import { type Check, ForgeError, type Pull, type Rules } from "./forge.ts";
import { type HostPull, pullOf, type Review, verdictOf } from "./shapes.ts";

// What both hosts say and check in the same way around a merge.

export const WAITS_FOR = {
  readiness: "the draft to be marked as ready",
  changes: "the requested changes to be accepted",
  approvals: (amount: number): string => (amount > 1 ? `${amount} approving reviews` : "an approving review"),
  check: (name: string): string => `the required check ${name}`,
};
export const NO_METHOD = "The repository allows no way of merging that its rules for this branch accept.";

export function mayNotMerge(base: string): string {
  return `GOALPOST_GIT_TOKEN may not merge into ${base}, so a maintainer has to.`;
}

export function reviewersOf(reviews: Review[]): Pick<Rules, "approvedBy" | "changesAskedBy"> {
  const by = (verdict: string): string[] =>
    reviews.flatMap((review) => (verdictOf(review) === verdict && review.user ? review.user.login : []));
  return { approvedBy: by("approved"), changesAskedBy: by("changes") };
}

/** A required check that has not reported is pending. */
export function stateOfAll(checks: Check[]): Check["state"] {
  if (checks.some(({ state }) => state === "failed")) return "failed";
  return checks.length > 0 && checks.every(({ state }) => state === "passed") ? "passed" : "pending";
}

/** True if the wanted commit is merged already, as after a try whose answer was lost. Throws if it can no longer be. */
export function isMergedAlready(wanted: Pull, now: HostPull): boolean {
  const { number, state, head, base } = pullOf(now);
  if (head.commit !== wanted.head.commit)
    throw new ForgeError(
      `Pull request #${number} has a new commit, ${head.commit.slice(0, 7)}, so Goalpost did not merge it.`,
      409,
    );
  if (base !== wanted.base)
    throw new ForgeError(`Pull request #${number} now goes into ${base}, so Goalpost did not merge it.`, 409);
  if (state === "closed") throw new ForgeError(`Pull request #${number} is closed. Reopen it to merge it.`, 405);
  return state === "merged";
}

/** A temporary error. The merge is not tried again at once, since the usual cause is a base that has just moved. */
export function stillChecking(number: number): ForgeError {
  return new ForgeError(
    `The host is still checking whether pull request #${number} can be merged. Try again in a minute.`,
  );
}
