import type { Json } from "../model/types.ts";
import type { FakeGitHub } from "./fake-github.ts";
import type { Answer } from "./github-http.ts";

export const NO_DRAFTS = "Draft pull requests are not supported in this repository.";

/** Knows each of Goalpost's operations by a field in it. Whatever goes wrong, the status is 200. */
export function answerGraphql(github: FakeGitHub, { query, variables }: Json): Answer {
  const refused = (type: string | undefined, message: string): Answer => [
    200,
    { data: null, errors: [{ type, message }] },
  ];
  if (github.graphqlError) return refused(github.graphqlError.type, github.graphqlError.message);
  const pull = github.pulls[(variables.number ?? Number(variables.id?.slice("PR_".length))) - 1];
  if (!pull) return refused("NOT_FOUND", "Could not resolve to a PullRequest.");
  const [mutation] = /convertPullRequestToDraft|markPullRequestReadyForReview/.exec(query) ?? [];
  if (mutation) {
    const isDraft = mutation === "convertPullRequestToDraft";
    if (isDraft && !github.hasDrafts) return refused("UNPROCESSABLE", NO_DRAFTS);
    pull.draft = isDraft;
    return [200, { data: { [mutation]: { pullRequest: { isDraft } } } }];
  }
  if (query.includes("reviewThreads(first: 100")) {
    const threads = github.comments.threads(pull.number);
    const end = Number(variables.after ?? 0) + 100;
    const pageInfo = { hasNextPage: end < threads.length, endCursor: String(end) };
    const reviewThreads = { pageInfo, nodes: threads.slice(end - 100, end) };
    return [200, { data: { repository: { pullRequest: { reviewThreads } } } }];
  }
  if (/reviewDecision|refUpdateRule/.test(query)) {
    const viewerDefaultMergeMethod = github.rules.methods[0].toUpperCase();
    return [200, { data: { repository: { viewerDefaultMergeMethod, pullRequest: github.rules.standing(pull) } } }];
  }
  github.violations.push(`${query} is not an operation that Goalpost may use`);
  return refused("UNPROCESSABLE", "Unknown operation");
}
