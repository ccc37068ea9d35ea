import { inspect } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { forgeAt } from "../../src/forge/hosts/index.ts";
import { connectTo } from "../support/forge/contract-hosts.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";
import { until } from "../support/until.ts";

afterEach(() => void vi.unstubAllGlobals());

async function start() {
  const github = await FakeGitHub.start();
  const stop = new AbortController();
  const forge = await connectTo(github.url, github.token, "ada/shop", stop.signal);
  github.open("fix");
  github.requests.length = 0;
  return { github, forge, stop };
}

test.each([
  ["https://github.com", "https://api.github.com"],
  ["https://acme.ghe.com", "https://api.acme.ghe.com"],
])("%s has its API at %s", async (host, root) => {
  const fetch = vi.fn(async (_url: string) => Response.json({ id: 1, full_name: "ada/shop" }));
  vi.stubGlobal("fetch", fetch);
  await (await connectTo(host, "made-up")).project();
  expect(fetch.mock.calls.map(([url]) => url)).toEqual([`${root}/repos/ada/shop`]);
});

test("there is no forge for a plain git server, or for a repository on another host", async () => {
  const github = await FakeGitHub.start();
  github.hasApi = false;
  // What a host is gets remembered, and an earlier test may have had this port.
  const git = { host: `${github.url}/api/plain`, token: github.token, author: "", pollMs: 0 };
  const { signal } = new AbortController();
  expect(await forgeAt("https://example.com/ada/shop", git, signal)).toBeUndefined();
  expect(github.requests).toEqual([]);
  expect(await forgeAt("ada/shop", git, signal)).toBeUndefined();
});

test("a long rate limit says when it ends, and is never taken for a missing right", async () => {
  const { github, forge } = await start();
  github.say(1, "ada", "Why?", { path: "total.txt" });
  const minutesUntilRetry = (call: Promise<unknown>) =>
    call.catch(({ retryAt }) => Math.round((retryAt - Date.now()) / 60_000));
  for (const [limit, call, minutes] of [
    [{ kind: "secondary" }, () => forge.mayWrite("ada"), 1],
    [{ kind: "secondary", status: 429, seconds: 300 }, () => forge.project(), 5],
    [{ kind: "primary", route: "GET /commits/abc/check-runs" }, () => forge.checks("abc"), 60],
    [{ kind: "primary", route: "POST /graphql", seconds: 600 }, () => forge.threads(1), 10],
    [{ kind: "secondary", route: "POST /graphql" }, () => forge.threads(1), 1],
  ] as const) {
    github.limit(limit);
    expect(await minutesUntilRetry(call()), JSON.stringify(limit)).toBe(minutes);
  }
});

test("a short rate limit is waited out, unless the caller stops", async () => {
  const { github, forge, stop } = await start();
  github.limit({ kind: "secondary", seconds: 0.05, times: 2 });
  await forge.reply(1, "conversation", "Once");
  expect([github.requests.length, github.lists.comments.length]).toEqual([3, 1]);
  github.limit({ kind: "secondary", seconds: 0.05, times: 3 });
  await expect(forge.mayWrite("ada")).rejects.toMatchObject({ retryAt: expect.any(Number) });

  github.limit({ kind: "secondary", seconds: 15 });
  const waiting = forge.mayWrite("ada");
  await until(() => github.requests.length === 7);
  const began = performance.now();
  stop.abort(new Error("Stopped"));
  await expect(waiting).rejects.toThrow("Stopped");
  expect(performance.now() - began).toBeLessThan(10_000);
});

test("an unchanged answer is free, and a list that outgrows a full page shows its newest item", async () => {
  const { github, forge } = await start();
  const bodies = async () => (await forge.issue(1)).remarks.map(({ body }) => body);
  for (let index = 1; index <= 200; index++) github.say(1, "ada", `${index}`);
  expect(await bodies()).toEqual(await bodies());
  expect(github.unchanged).toEqual(["GET /issues/1", "GET /issues/1/comments"]);
  github.say(1, "ada", "Newest");
  expect((await bodies()).slice(-2)).toEqual(["200", "Newest"]);
});

test("a list past the limit is an error, and a link to another origin gets no token", async () => {
  const { github, forge } = await start();
  const comments = Array.from({ length: 3001 }, (_, id) => ({ id }));
  github.intercept = (route) => (route.endsWith("/comments") ? [200, comments] : undefined);
  await expect(forge.issue(1)).rejects.toThrow("more than 3000 items");
  // The fake's other origin notes a token as a violation.
  const link = `<${github.ci.storageUrl}/next>; rel="next"`;
  github.intercept = (route) => (route.endsWith("/comments") ? [200, [{ id: 1 }], { link }] : undefined);
  await expect(forge.issue(1)).rejects.toMatchObject({ status: 404 });
});

test("an error names its cause, and never holds the token", async () => {
  const { github, forge } = await start();
  const failure = (answer: ReturnType<NonNullable<FakeGitHub["intercept"]>>) => {
    github.intercept = () => answer;
    return forge.issue(1).catch((error) => error);
  };
  const refused = await failure([401, { message: `Bad credentials: ${github.token}` }]);
  expect(refused).toMatchObject({
    isTemporary: false,
    message: expect.stringMatching(/401 \(Bad credentials.*GOALPOST_GIT_TOKEN/),
  });
  expect(inspect(refused, { depth: null })).not.toContain(github.token);
  expect(await failure([200, { title: 7 }])).toMatchObject({ message: expect.stringContaining("cannot read") });
  expect(await failure([502, "<html>"])).toMatchObject({ status: 502, isTemporary: true });
  expect(await failure([422, { message: "Taken: ada:fix-rate-limit" }])).toMatchObject({ isTemporary: false });

  github.say(1, "ada", "Why?", { path: "total.txt" });
  // The fake cuts the connection where this rejects.
  github.intercept = (route) => (route === "POST /graphql" ? Promise.reject(new Error("Cut")) : undefined);
  await expect(forge.threads(1)).rejects.toThrow("could not be reached");
});

test("a token that may not push still tells maintainers from strangers", async () => {
  const { github, forge } = await start();
  github.rights.push = false;
  expect([await forge.mayWrite("ada"), await forge.mayWrite("eve")]).toEqual([true, false]);
});
