import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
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

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, search, searchParams } = new URL(request.url ?? "", this.url);
    const route = `${request.method} ${pathname.replace(/^\/api(\/v3)?(\/repos\/ada\/shop)?/, "")}`;
    const { authorization = "" } = request.headers;
    this.requests.push(route);
    if (!pathname.startsWith("/api/")) {
      if (!Buffer.from(authorization.slice("Basic ".length), "base64").toString().endsWith(`:${this.token}`))
        return response.writeHead(401, { "www-authenticate": "Basic" }).end();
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
      case "GET /pulls":
        return page(
          this.pulls
            .filter(
              (each) =>
                `ada:${each.branch}` === query.get("head") &&
                [each.state, "all"].includes(query.get("state") ?? "open"),
            )
            .map((each) => this.view(each)),
        );
      case "POST /pulls": {
        only("title", "head", "base", "body", "draft");
        const failed = (message: string): Answer => [422, { message: "Validation Failed", errors: [{ message }] }];
        if (!body.title || body.body.length > 65_536 || !this.git("branch", "--list", body.head))
          return failed("Invalid");
        if (this.pulls.some(({ branch, state }) => branch === body.head && state === "open"))
          return failed("A pull request already exists");
        const number = this.pulls.length + 1;
        this.pulls.push({ draft: false, ...body, branch: body.head, number, state: "open", merged_at: null });
        return [201, this.view(this.pulls[number - 1])];
      }
      case "PATCH /pulls/:key":
        only("title", "body", "state", "base");
        return [200, this.view(Object.assign(pull, body))];
      case "POST /graphql":
        this.pulls[Number(body.variables.id.slice(3)) - 1].draft = body.query.includes("convertPullRequestToDraft");
        return [200, { data: {} }];
      case "GET /pulls/:key":
        return [
          200,
          {
            ...this.view(pull),
            mergeable:
              spawnSync("git", ["merge-tree", "--write-tree", "main", pull.branch], { cwd: this.bare }).status === 0,
          },
        ];
      case "GET /commits/:key/status":
        return [200, { state: "pending", statuses: [] }];
      case "GET /commits/:key/check-runs":
        return [200, { check_runs: this.checkRuns[key] ?? [] }];
      case "GET /issues/:key/comments":
        return page(this.lists.comments);
      case "GET /pulls/:key/reviews":
        return page(this.lists.reviews);
      case "GET /pulls/:key/comments":
        return page(this.lists.lines);
      case "GET /collaborators/:key/permission":
        return [200, { permission: key === "ada" ? "admin" : "read" }];
      case "GET /issues/:key":
        return this.issues[Number(key)] ? [200, this.issues[Number(key)]] : [404, { message: "Not Found" }];
      default:
        if (route !== "GET /v1/version") this.violations.push(`${route} is not a route that Goalpost may use`);
        return [404, { message: "Not Found" }];
    }
  }

  private view(pull: Json) {
    const head = { ref: pull.branch, sha: this.git("rev-parse", pull.branch) };
    return {
      ...pull,
      id: 900 + pull.number,
      node_id: `PR_${pull.number}`,
      html_url: `${this.url}/ada/shop/pull/${pull.number}`,
      head,
    };
  }
}
