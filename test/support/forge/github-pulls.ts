import { join } from "node:path";
import type { Json } from "../model/types.ts";
import type { FakeGitHub } from "./fake-github.ts";
import { NO_DRAFTS } from "./github-graphql.ts";
import { invalid, NOT_FOUND, page, type Routes } from "./github-http.ts";

/** The routes for pull requests and issues themselves. */
export function pullRoutes(github: FakeGitHub): Routes {
  const { pulls, issues } = github;
  const hasBranch = (name: string, owner = "ada") =>
    github.git("-C", join(github.root, owner, "shop"), "branch", "--list", name);
  /** Only a single request's view says whether it can be merged. */
  const view = (pull: Json, isSingle = false) => {
    const sha = pull.mergedHead ?? github.headOf(pull);
    return {
      // Until the merge, this is a trial merge.
      merge_commit_sha: "7".repeat(40),
      ...pull,
      id: 900 + pull.number,
      node_id: `PR_${pull.number}`,
      html_url: `${github.url}/ada/shop/pull/${pull.number}`,
      head: { ref: pull.branch, sha, repo: { full_name: `${pull.owner ?? "ada"}/shop` } },
      base: { ref: pull.base, repo: { full_name: "ada/shop" } },
      ...(isSingle && github.rules.mergeability(pull, sha)),
    };
  };
  return {
    "GET /pulls": (call) => {
      const query = call.url.searchParams;
      const found = pulls.filter(
        ({ owner = "ada", branch, state }) =>
          `${owner}:${branch}` === query.get("head") && [state, "all"].includes(query.get("state") ?? "open"),
      );
      return page(call, found.map((pull) => view(pull)).reverse());
    },
    "POST /pulls": ({ body, only }) => {
      only("title", "head", "base", "body", "draft");
      const [branch, owner] = body.head.split(":").reverse();
      if (!hasBranch(branch, owner)) return invalid({ resource: "PullRequest", field: "head", code: "invalid" });
      if (!body.title || body.body.length > 65_536 || !hasBranch(body.base)) return invalid("Invalid");
      if (body.draft && !github.hasDrafts) return invalid(NO_DRAFTS);
      if (pulls.some(({ head, state }) => head === body.head && state === "open"))
        return invalid("A pull request already exists");
      return [201, view(github.open(body.head, body))];
    },
    "GET /pulls/:key": ({ key }) => (pulls[Number(key) - 1] ? [200, view(pulls[Number(key) - 1], true)] : NOT_FOUND),
    "PATCH /pulls/:key": ({ key, body, only }) => {
      only("title", "body", "state", "base");
      if (body.title === "" || body.body?.length > 65_536) return invalid("Invalid");
      return [200, view(Object.assign(pulls[Number(key) - 1], body))];
    },
    "GET /issues/:key": ({ key }) => {
      const pull = pulls[Number(key) - 1];
      const issue = pull
        ? { title: pull.title, body: pull.body, state: pull.state, pull_request: {} }
        : issues[Number(key)];
      return issue ? [200, { state: "open", user: { login: "ada" }, ...issue }] : NOT_FOUND;
    },
  };
}
