import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { temporaryFolder } from "../../workspace/setup.ts";
import type { Json } from "../model/types.ts";
import { serveGit } from "./git-server.ts";
import { FakeCi } from "./github-ci.ts";
import { FakeComments } from "./github-comments.ts";
import { answerGraphql } from "./github-graphql.ts";
import { type Answer, type Limit, limited, match, NOT_FOUND, type Routes } from "./github-http.ts";
import { pullRoutes } from "./github-pulls.ts";
import { FakeRules, type Method, type Protection } from "./github-rules.ts";

async function listen(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The private repository `ada/shop`: real git over HTTP, and GitHub's REST routes as its API description has them. */
export class FakeGitHub {
  readonly token = "ghp_madeUpTokenForTests0123456789";
  readonly root = temporaryFolder();
  readonly bare = join(this.root, "ada/shop");
  readonly pulls: Json[] = [];
  readonly ci = new FakeCi(this);
  readonly rules = new FakeRules(this);
  readonly comments = new FakeComments(this);
  readonly lists = this.comments.lists;
  /** Comments on a request or an issue; with `path` or `replyTo`, on a line. `Copilot` and `name[bot]` are bots. */
  readonly say = this.comments.say.bind(this.comments);
  readonly review = this.comments.review.bind(this.comments);
  readonly resolve = this.comments.resolve.bind(this.comments);
  /** Those of apps other than Actions, by commit. */
  readonly checkRuns: Record<string, Json[]> = {};
  readonly issues: Record<number, Json> = {};
  readonly requests: string[] = [];
  /** The requests that were answered with 304, which are free. */
  readonly unchanged: string[] = [];
  /** What the token may do with `ada/shop`. Its owner is `helper`, who may push to the forks in `writable`. */
  readonly rights = {
    push: true,
    fork: true,
    archived: false,
    admin: false,
    statuses: true,
    actions: "write" as "write" | "read" | "none",
  };
  /** Anyone else may read. */
  readonly roles: Record<string, string> = { ada: "admin" };
  /** Such a token may not read check runs. */
  isFineGrained = false;
  /** Some plans have none. */
  hasDrafts = true;
  /** For this many looks, a new fork has no branches yet. */
  unfinishedForkLooks = 0;
  /** While it is set, GraphQL answers 200 with this error. */
  graphqlError?: { type?: string; message: string };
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
  readonly violations: string[] = [];
  private limiting?: Limit & { times: number };

  static async start() {
    const fake = new FakeGitHub();
    execFileSync("git", ["init", "-q", "--bare", "-b", "main", fake.bare]);
    onTestFinished(() => expect(fake.violations).toEqual([]));
    fake.url = await listen((request, response) => void fake.serve(request, response).catch(() => response.destroy()));
    fake.ci.storageUrl = await listen((request, response) => fake.ci.serveLog(request, response));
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

  protect(protection: Protection) {
    this.rules.protection = protection;
  }

  /** Refuses the next requests before they take effect. */
  limit(limit: Limit) {
    this.limiting = { times: 1, ...limit };
  }

  /** Undefined if the two conflict. */
  mergedTree(base: string, head: string) {
    const merging = spawnSync("git", ["merge-tree", "--write-tree", base, head], { cwd: this.bare, encoding: "utf8" });
    return merging.status === 0 ? merging.stdout.trim() : undefined;
  }

  /** As the Merge button does, though a rebase gives one commit too. The branch stays, which is GitHub's default. */
  merge(number: number, method: Method = "merge") {
    const pull = this.pulls[number - 1];
    const head = this.headOf(pull);
    const tree = this.mergedTree(pull.base, head) ?? expect.fail(`Pull request #${number} conflicts`);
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
    Object.assign(pull, { state: "closed", merged_at: "2030-01-01", merge_commit_sha: commit, mergedHead: head });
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
      permissions: { admin: push && this.rights.admin, push, pull: true },
      // Only those who may push see these.
      ...(push && {
        allow_merge_commit: this.rules.methods.includes("merge"),
        allow_squash_merge: this.rules.methods.includes("squash"),
        allow_rebase_merge: this.rules.methods.includes("rebase"),
      }),
    };
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url ?? "", this.url);
    const { pathname, search } = url;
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
    const usual = isKnown ? this.answer(route, url, JSON.parse((await text(request)) || "{}")) : NOT_FOUND;
    const [status, body, headers] = (await this.intercept?.(route)) ?? usual;
    const json = JSON.stringify(body) ?? "";
    const hasTag = request.method === "GET" && status === 200;
    const etag = `W/"${createHash("sha256").update(json).digest("hex")}"`;
    if (hasTag && request.headers["if-none-match"] === etag) {
      this.unchanged.push(route);
      return response.writeHead(304, { etag }).end();
    }
    return response
      .writeHead(status, { "content-type": "application/json", ...(hasTag && { etag }), ...headers })
      .end(json);
  }

  private answer(route: string, url: URL, body: Json): Answer {
    const { limiting } = this;
    if (limiting && (limiting.route ?? route) === route && limiting.times-- > 0)
      return limited(limiting, route === "POST /graphql");
    const found = match(this.routes, route);
    if (!found) {
      this.violations.push(`${route} is not a route that Goalpost may use`);
      return NOT_FOUND;
    }
    const only = (...allowed: string[]) =>
      this.violations.push(...Object.keys(body).filter((name) => !allowed.includes(name)));
    return found.answer({ ...found, url, body, only });
  }

  private get routes(): Routes {
    return {
      "GET /v1/version": () => NOT_FOUND,
      "GET /meta": () => [200, { verifiable_password_authentication: false }],
      "GET /user": () => [200, { id: 4711, login: this.owner, name: null, email: null, type: "User" }],
      "GET ": () => [200, this.project("ada/shop")],
      "GET /repos/:key/shop": ({ key }) => [200, this.project(`${key}/shop`)],
      "GET /repos/ada/till": () => [200, { ...this.project("ada/shop"), full_name: "ada/till" }],
      "GET /repos/:key/:subkey": () => NOT_FOUND,
      "GET /repos/helper/shop/branches/main": () =>
        this.unfinishedForkLooks-- > 0 ? NOT_FOUND : [200, { name: "main" }],
      "POST /forks": () => {
        if (!this.rights.fork) return [403, { message: "The repository exists, but forking is disabled." }];
        this.fork("helper");
        this.writable.add("helper/shop");
        return [202, this.project("helper/shop")];
      },
      "POST /graphql": ({ url, body }) => (url.pathname === "/api/graphql" ? answerGraphql(this, body) : NOT_FOUND),
      ...pullRoutes(this),
      ...this.comments.routes,
      ...this.ci.routes,
      ...this.rules.routes,
    };
  }
}
