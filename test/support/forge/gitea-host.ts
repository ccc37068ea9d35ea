import { expect } from "vitest";
import type { Json } from "../model/types.ts";
import { until } from "../until.ts";
import { connectTo, type Host } from "./contract-hosts.ts";
import type { launchGitea } from "./gitea.ts";
import { failNextJob, WORKFLOW } from "./gitea-runner.ts";
import { colleague, FILES } from "./scene.ts";

export const USERS = ["ada", "helper", "eve"];
const EVENTS = { approved: "APPROVED", changes: "REQUEST_CHANGES", unsubmitted: "PENDING" };

type Server = Awaited<ReturnType<typeof launchGitea>>;

let made = 0;

/** A new repository on a server that has `USERS`. */
export async function giteaHost({ url, tokens, clients }: Server) {
  const [ada] = clients;
  const as = (login: string) => clients[USERS.indexOf(login)];
  const name = `ada/shop${++made}`;
  const route = `/repos/${name}`;
  await ada("POST", "/user/repos", { name: name.slice("ada/".length), private: true, default_branch: "main" });
  await ada("PUT", `${route}/collaborators/helper`, { permission: "write" });
  await ada("PUT", `${route}/collaborators/eve`, { permission: "read" });
  const git = colleague(`${url.replace("//", `//ada:${tokens[0]}@`)}/${name}.git`);
  git.push(FILES);
  const forge = await connectTo(url, tokens[1], name);
  const host: Host = {
    name,
    forge,
    git,
    async as(role) {
      if (role === "admin") return connectTo(url, tokens[0], name);
      await ada("PUT", `${route}/collaborators/helper`, { permission: "read" });
      return forge;
    },
    openIssue: async (title, body) => (await ada("POST", `${route}/issues`, { title, body })).number,
    close: (number) => ada("PATCH", `${route}/pulls/${number}`, { state: "closed" }),
    say: (number, login, body) => as(login)("POST", `${route}/issues/${number}/comments`, { body }),
    async sayOnLine(number, login, body, path, line) {
      const reviews = `${route}/pulls/${number}/reviews`;
      const { id } = await as(login)("POST", reviews, {
        event: "COMMENT",
        comments: [{ path, body, new_position: line }],
      });
      return (await ada("GET", `${reviews}/${id}/comments`))[0].id;
    },
    resolve: (comment) =>
      submitForm(url, `/${name}/issues/resolve_conversation`, {
        origin: "timeline",
        action: "Resolve",
        comment_id: `${comment}`,
      }),
    review: async (number, login, verdict, body) =>
      (await as(login)("POST", `${route}/pulls/${number}/reviews`, { event: EVENTS[verdict], body })).id,
    dismiss: (number, id) => ada("POST", `${route}/pulls/${number}/reviews/${id}/dismissals`, { message: "Settled" }),
    status: (commit, context, state, description) =>
      ada("POST", `${route}/statuses/${commit}`, { context, state, description }),
    async failJob(branch, log) {
      git.push(WORKFLOW, branch);
      const { token } = await ada("POST", `${route}/actions/runners/registration-token`);
      const commit = git.sh("git rev-parse HEAD");
      // Gitea offers the job before it marks the commit as pending, and that mark would hide an earlier failure.
      await until(async () => (await ada("GET", `${route}/commits/${commit}/statuses`)).length > 0, "a pending check");
      await failNextJob(url, token, log);
      return commit;
    },
    protect: ({ approvals, checks, isStrict }) =>
      ada("POST", `${route}/branch_protections`, {
        rule_name: "main",
        enable_push: true,
        required_approvals: approvals,
        enable_status_check: Boolean(checks),
        status_check_contexts: checks,
        block_on_outdated_branch: isStrict,
      }),
    allowOnlySquash: () =>
      ada("PATCH", route, {
        has_pull_requests: true,
        allow_merge_commits: false,
        allow_rebase: false,
        allow_rebase_explicit: false,
        allow_fast_forward_only_merge: false,
      }),
  };
  return { ...host, ada, route };
}

/** Does as ada what only Gitea's pages offer, such as resolving a thread. */
export async function submitForm(url: string, path: string, fields: Record<string, string>) {
  const cookies = new Map<string, string>();
  const send = async (to: string, form?: Json) => {
    const response = await fetch(url + to, {
      redirect: "manual",
      headers: { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") },
      ...(form && { method: "POST", body: new URLSearchParams({ ...form, _csrf: cookies.get("_csrf") }) }),
    });
    for (const cookie of response.headers.getSetCookie()) cookies.set(...(cookie.split(/[=;]/, 2) as [string, string]));
    await response.arrayBuffer();
    return response.status;
  };
  await send("/user/login", { user_name: "ada", password: "made-up-password" });
  await send("/user/settings");
  expect(await send(path, fields)).toBe(200);
}
