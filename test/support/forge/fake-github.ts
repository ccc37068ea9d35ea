import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { temporaryFolder } from "../../workspace/setup.ts";
import type { Json } from "../model/types.ts";
import { serveGit } from "./git-server.ts";

type Answer = [status: number, body: Json, headers?: Record<string, string>];

/** The private repository `ada/shop`: real git over HTTP, and GitHub's REST routes as its API description has them. */
export class FakeGitHub {
  readonly token = "ghp_madeUpTokenForTests0123456789";
  readonly root = temporaryFolder();
  readonly bare = join(this.root, "ada/shop");
  readonly pulls: Json[] = [];
  readonly lists: Record<"comments" | "reviews" | "lines", Json[]> = { comments: [], reviews: [], lines: [] };
  /** By commit. */
  readonly checkRuns: Record<string, Json[]> = {};
  readonly issues: Record<number, Json> = {};
  readonly requests: string[] = [];
  /** What the token may do with `ada/shop`. Its owner is `helper`, who may push to the forks in `writable`. */
  readonly rights = { push: true, fork: true, archived: false };
  readonly writable = new Set<string>();
  /** Whose name the token's comments bear. */
  owner = "helper";
  /** Without it, this is a plain git server. */
  hasApi = true;
  /** Called once a request has taken effect. It may hold the answer back, or give another. */
  intercept?: (route: string) => Answer | undefined | Promise<undefined>;
  /** Called before a request of git's takes effect. It may hold the request back. */
  delay?: (route: string) => Promise<unknown> | undefined;
  url = "";
  private readonly violations: string[] = [];

  static async start() {
    const fake = new FakeGitHub();
    execFileSync("git", ["init", "-q", "--bare", "-b", "main", fake.bare]);
    const server = createServer(
      (request, response) => void fake.serve(request, response).catch(() => response.destroy()),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    fake.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    onTestFinished(() => {
      server.close();
      server.closeAllConnections();
      expect(fake.violations).toEqual([]);
    });
    return fake;
  }

  get env() {
    return { GOALPOST_GIT_HOST: this.url, GOALPOST_GIT_TOKEN: this.token };
  }

  git(...words: string[]) {
    return execFileSync("git", words, { cwd: this.bare }).toString().trim();
  }

  /** Makes a fork, and gives its path. */
  fork(owner: string) {
    const path = join(this.root, owner, "shop");
    if (!existsSync(path)) execFileSync("git", ["clone", "-q", "--bare", this.bare, path]);
    return path;
  }

  /** A pull request of somebody else's. `head` is a branch, or `owner:branch` for one of a fork. */
  open(head: string, fields: Json = {}) {
    const [branch, owner = "ada"] = head.split(":").reverse();
    const usual = { title: "Theirs", body: "", base: "main", draft: false, state: "open", merged_at: null };
    this.pulls.push({ ...usual, ...fields, head, branch, owner, number: this.pulls.length + 1 });
    return this.pulls[this.pulls.length - 1];
  }

  /** As the Merge button does. The branch stays, which is GitHub's default. */
  merge(number: number, method: "merge" | "squash" = "merge") {
    const pull = this.pulls[number - 1];
    const head = this.headOf(pull);
    const merging = spawnSync("git", ["merge-tree", "--write-tree", pull.base, head], {
      cwd: this.bare,
      encoding: "utf8",
    });
    expect(merging.status, merging.stdout + merging.stderr).toBe(0);
    const tree = merging.stdout.trim();
    const parents = ["-p", pull.base, ...(method === "merge" ? ["-p", head] : [])];
    const commit = this.git(
      "-c",
      "user.name=Ada",
      "-c",
      "user.email=a@b",
      "commit-tree",
      tree,
      ...parents,
      "-m",
      pull.title,
    );
    this.git("update-ref", `refs/heads/${pull.base}`, commit);
    Object.assign(pull, { state: "closed", merged_at: "2030-01-01" });
  }

  /** GitHub keeps a request's head as `refs/pull/<n>/head`, also once its branch is gone. */
  headOf({ number, branch, owner = "ada" }: Json) {
    spawnSync(
      "git",
      ["fetch", "-q", join(this.root, owner, "shop"), `+refs/heads/${branch}:refs/pull/${number}/head`],
      { cwd: this.bare },
    );
    return this.git("rev-parse", `refs/pull/${number}/head`);
  }

  private mayPush(name: string) {
    const isOpenToMaintainers = this.pulls.some((pull) => `${pull.owner}/shop` === name && pull.maintainer_can_modify);
    return name.startsWith("ada/")
      ? this.rights.push
      : this.writable.has(name) || (this.rights.push && isOpenToMaintainers);
  }

  private project(name: string) {
    const push = name === "ada/shop" ? this.rights.push : this.writable.has(name);
    const { archived } = this.rights;
    return {
      id: 1,
      full_name: name,
      default_branch: "main",
      archived,
      permissions: { admin: false, push, pull: true },
    };
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, search, searchParams } = new URL(request.url ?? "", this.url);
    const route = `${request.method} ${pathname.replace(/^\/api(\/v3)?(\/repos\/ada\/shop)?/, "")}`;
    const { authorization = "" } = request.headers;
    this.requests.push(route);
    if (!pathname.startsWith("/api/")) {
      if (!Buffer.from(authorization.slice("Basic ".length), "base64").toString().endsWith(`:${this.token}`))
        return response.writeHead(401, { "www-authenticate": "Basic" }).end();
      const name = pathname
        .split("/")
        .slice(1, 3)
        .join("/")
        .replace(/\.git$/, "");
      if (search.includes("git-receive-pack") && !this.mayPush(name))
        return response
          .writeHead(403, { "content-type": "text/plain" })
          .end(`Permission to ${name}.git denied to helper.`);
      await this.delay?.(route + search);
      const send = await serveGit(this.root, request, response);
      await this.intercept?.(route);
      return send();
    }
    if (!request.headers["user-agent"]) this.violations.push("A User-Agent is required");
    const isKnown = this.hasApi && authorization === `token ${this.token}`;
    const usual: Answer = isKnown
      ? this.answer(route, searchParams, JSON.parse((await text(request)) || "{}"))
      : [404, { message: "Not Found" }];
    const [status, body, headers] = (await this.intercept?.(route)) ?? usual;
    return response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  }

  private answer(route: string, query: URLSearchParams, body: Json): Answer {
    const [, key = ""] = /\/(?:pulls|issues|commits|collaborators)\/([^/]+)/.exec(route) ?? [];
    const pull = this.pulls[Number(key) - 1];
    const size = Math.min(100, Number(query.get("per_page") ?? 30));
    const page = (items: Json[]): Answer => [
      200,
      items.slice((Number(query.get("page") ?? 1) - 1) * size).slice(0, size),
    ];
    const only = (...allowed: string[]) =>
      this.violations.push(...Object.keys(body).filter((name) => !allowed.includes(name)));
    switch (key ? route.replace(`/${key}`, "/:key") : route) {
      case "GET /meta":
        return [200, { verifiable_password_authentication: false }];
      case "GET ":
        return [200, this.project("ada/shop")];
      case "POST /forks":
        if (!this.rights.fork) return [403, { message: "The repository exists, but forking is disabled." }];
        this.fork("helper");
        this.writable.add("helper/shop");
        return [202, this.project("helper/shop")];
      case "GET /pulls":
        return page(
          this.pulls
            .filter(
              (each) =>
                `${each.owner ?? "ada"}:${each.branch}` === query.get("head") &&
                [each.state, "all"].includes(query.get("state") ?? "open"),
            )
            .map((each) => this.view(each)),
        );
      case "POST /pulls": {
        only("title", "head", "base", "body", "draft");
        const failed = (message: string): Answer => [422, { message: "Validation Failed", errors: [{ message }] }];
        const [branch, owner = "ada"] = body.head.split(":").reverse();
        const hasBranch = (name: string, of: string) =>
          this.git("-C", join(this.root, of, "shop"), "branch", "--list", name);
        if (!body.title || body.body.length > 65_536 || !hasBranch(branch, owner) || !hasBranch(body.base, "ada"))
          return failed("Invalid");
        if (this.pulls.some(({ head, state }) => head === body.head && state === "open"))
          return failed("A pull request already exists");
        return [201, this.view(this.open(body.head, body))];
      }
      case "PATCH /pulls/:key":
        only("title", "body", "state", "base");
        return [200, this.view(Object.assign(pull, body))];
      case "POST /graphql":
        this.pulls[Number(body.variables.id.slice(3)) - 1].draft = body.query.includes("convertPullRequestToDraft");
        return [200, { data: {} }];
      case "GET /pulls/:key":
        return pull ? [200, this.view(pull, true)] : [404, { message: "Not Found" }];
      case "GET /commits/:key/status":
        return [200, { state: "pending", statuses: [] }];
      case "GET /commits/:key/check-runs":
        return [200, { check_runs: this.checkRuns[key] ?? [] }];
      case "GET /issues/:key/comments":
        return page(this.lists.comments);
      case "POST /issues/:key/comments": {
        only("body");
        if (!pull) return [404, { message: "Not Found" }];
        if (!body.body || body.body.length > 65_536) return [422, { message: "Validation Failed" }];
        const id = this.lists.comments.length + 1;
        const address = `${this.url}/ada/shop/pull/${key}#issuecomment-${id}`;
        // A personal token's comment appears as its owner's.
        const comment = { id, user: { login: this.owner }, body: body.body, html_url: address };
        this.lists.comments.push(comment);
        return [201, comment];
      }
      case "GET /pulls/:key/reviews":
        return page(this.lists.reviews);
      case "GET /pulls/:key/comments":
        return page(this.lists.lines);
      case "GET /collaborators/:key/permission":
        return [200, { permission: key === "ada" ? "admin" : "read" }];
      case "GET /issues/:key":
        if (pull) return [200, { title: pull.title, body: pull.body, state: pull.state, pull_request: {} }];
        return this.issues[Number(key)] ? [200, this.issues[Number(key)]] : [404, { message: "Not Found" }];
      default:
        if (/^GET \/repos\/\w+\/shop$/.test(route)) return [200, this.project(route.slice("GET /repos/".length))];
        if (route === "GET /repos/ada/till") return [200, { ...this.project("ada/shop"), full_name: "ada/till" }];
        if (route !== "GET /v1/version") this.violations.push(`${route} is not a route that Goalpost may use`);
        return [404, { message: "Not Found" }];
    }
  }

  /** Only a single request's view says whether it can be merged. */
  private view(pull: Json, isSingle = false) {
    const head = { ref: pull.branch, sha: this.headOf(pull), repo: { full_name: `${pull.owner ?? "ada"}/shop` } };
    const merging =
      isSingle && spawnSync("git", ["merge-tree", "--write-tree", pull.base, head.sha], { cwd: this.bare });
    return {
      ...pull,
      id: 900 + pull.number,
      node_id: `PR_${pull.number}`,
      html_url: `${this.url}/ada/shop/pull/${pull.number}`,
      head,
      base: { ref: pull.base, repo: { full_name: "ada/shop" } },
      ...(merging && { mergeable: merging.status === 0 }),
    };
  }
}
