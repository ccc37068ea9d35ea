import type { Json } from "../model/types.ts";
import type { FakeGitHub } from "./fake-github.ts";
import { type Answer, type Call, NOT_FOUND, page, type Routes } from "./github-http.ts";

export type Method = "merge" | "squash" | "rebase";

export interface Protection {
  /** The default is `main`. */
  branch?: string;
  /** As classic branch protection, which `/rules/branches` does not list. The default is a ruleset. */
  isClassic?: boolean;
  approvals?: number;
  checks?: string[];
  /** A branch must have the newest base. It needs `checks`. */
  isStrict?: boolean;
  isLinear?: boolean;
  hasQueue?: boolean;
  needsResolvedThreads?: boolean;
  methods?: Method[];
}

/** Branch rules, and the merge that they allow. An admin's token passes over all of them without a word. */
export class FakeRules {
  protection: Protection = {};
  /** The methods that the repository allows. The first is the default. */
  methods: Method[] = ["merge", "squash", "rebase"];
  /** For this many more looks at a request, GitHub is still finding out whether it can be merged. */
  unknownLooks = 0;
  /** The merges that were made through the API. `isBypass` marks one that only an admin could make. */
  readonly merges: { number: number; sha: string; method: Method; isBypass: boolean }[] = [];

  constructor(private readonly github: FakeGitHub) {}

  /** The fields that only a single request's view has. */
  mergeability(pull: Json, sha: string) {
    if (pull.state !== "open" || (this.unknownLooks > 0 && this.unknownLooks--))
      return { mergeable: null, mergeable_state: "unknown" };
    const state = this.stateOf(pull, sha);
    return { mergeable: state !== "dirty", mergeable_state: state };
  }

  /** As GraphQL has it. */
  standing(pull: Json) {
    const { isClassic, approvals, isLinear, hasQueue, needsResolvedThreads } = this.on(pull.base);
    const rule = {
      requiredApprovingReviewCount: approvals ?? null,
      requiresLinearHistory: Boolean(isLinear),
      requiresConversationResolution: Boolean(needsResolvedThreads),
    };
    return {
      // GitHub has been seen to give no decision where only a ruleset asks for reviews.
      reviewDecision: isClassic ? this.decisionOn(pull) : null,
      isMergeQueueEnabled: Boolean(hasQueue),
      baseRef: { refUpdateRule: isClassic && !this.github.rights.admin ? rule : null },
    };
  }

  get routes(): Routes {
    return {
      "GET /branches/:key": ({ key }) => {
        const { isClassic = false, checks = [] } = this.on(key);
        const protection = { enabled: isClassic, required_status_checks: { contexts: isClassic ? checks : [] } };
        return this.github.git("branch", "--list", key) ? [200, { name: key, protection }] : NOT_FOUND;
      },
      "GET /rules/branches/:key": (call) => page(call, this.rulesOn(call.key)),
      "PUT /pulls/:key/merge": (call) => this.merge(call),
    };
  }

  private on(branch: string): Protection {
    return (this.protection.branch ?? "main") === branch ? this.protection : {};
  }

  private rulesOn(branch: string) {
    const { isClassic, approvals, checks, isStrict, isLinear, hasQueue, needsResolvedThreads, methods } =
      this.on(branch);
    const forReviews = {
      required_approving_review_count: approvals ?? 0,
      required_review_thread_resolution: Boolean(needsResolvedThreads),
      allowed_merge_methods: methods,
    };
    const forChecks = {
      strict_required_status_checks_policy: Boolean(isStrict),
      required_status_checks: checks?.map((context) => ({ context })),
    };
    return [
      (approvals || needsResolvedThreads || methods) && { type: "pull_request", parameters: forReviews },
      checks && { type: "required_status_checks", parameters: forChecks },
      isLinear && { type: "required_linear_history" },
      hasQueue && { type: "merge_queue", parameters: { merge_method: "SQUASH" } },
    ].filter((rule) => rule && !isClassic);
  }

  private behindBy(base: string, head: string) {
    return Number(this.github.git("rev-list", "--count", `${head}..${base}`));
  }

  private decisionOn(pull: Json) {
    const { approvals } = this.on(pull.base);
    if (!approvals) return null;
    const reviews = this.github.comments
      .on("reviews", pull.number)
      .filter(
        ({ state, user }) =>
          !["COMMENTED", "PENDING"].includes(state) && ["admin", "write"].includes(this.github.roles[user.login]),
      );
    const states = [...new Map(reviews.map(({ user, state }) => [user.login, state])).values()];
    if (states.includes("CHANGES_REQUESTED")) return "CHANGES_REQUESTED";
    return states.filter((state) => state === "APPROVED").length >= approvals ? "APPROVED" : "REVIEW_REQUIRED";
  }

  private stateOf(pull: Json, sha: string) {
    const { checks = [], isStrict, needsResolvedThreads } = this.on(pull.base);
    const results = this.github.ci.results(sha);
    if (!this.github.mergedTree(pull.base, sha)) return "dirty";
    if (pull.draft) return "draft";
    if (
      (this.decisionOn(pull) ?? "APPROVED") !== "APPROVED" ||
      checks.some((name) => !results.get(name)) ||
      (needsResolvedThreads && this.github.comments.threads(pull.number).some(({ isResolved }) => !isResolved))
    )
      return "blocked";
    if (isStrict && checks.length > 0 && this.behindBy(pull.base, sha) > 0) return "behind";
    return [...results.values()].every(Boolean) ? "clean" : "unstable";
  }

  private merge({ key, body, only }: Call): Answer {
    only("sha", "merge_method", "commit_title", "commit_message");
    const { github } = this;
    const pull = github.pulls[Number(key) - 1];
    if (!pull || !github.rights.push) return NOT_FOUND;
    if (!body.sha) github.violations.push("A merge must name its commit");
    const { merge_method: method = "merge" } = body;
    const sha = github.headOf(pull);
    const state = this.stateOf(pull, sha);
    if (pull.state !== "open" || state === "dirty") return [405, { message: "Pull Request is not mergeable" }];
    if (body.sha !== sha) return [409, { message: "Head branch was modified. Review and try the merge again." }];
    if (state === "draft") return [405, { message: "Pull Request is still a draft" }];
    if (!this.methods.includes(method))
      return [405, { message: `${method} merges are not allowed on this repository.` }];
    const { hasQueue, isLinear, methods = this.methods } = this.on(pull.base);
    const isBypass = Boolean(
      ["blocked", "behind"].includes(state) ||
        hasQueue ||
        (isLinear && method === "merge") ||
        !methods.includes(method),
    );
    if (isBypass && !github.rights.admin) return [405, { message: "Repository rule violations found" }];
    this.merges.push({ number: pull.number, sha, method, isBypass });
    github.merge(pull.number, method);
    return [200, { sha: pull.merge_commit_sha, merged: true, message: "Pull Request successfully merged" }];
  }
}
