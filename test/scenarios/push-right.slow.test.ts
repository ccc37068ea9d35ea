import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { Bot } from "../support/bot.ts";
import { call } from "../support/fake-model.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";
import { serveGit } from "../support/forge/git-server.ts";
import { startGitea } from "../support/forge/gitea.ts";
import { colleague, FILES, ownCheckoutScene } from "../support/forge/scene.ts";
import { write } from "../support/loop.ts";
import { scene } from "../support/scene.ts";

const GITEA = process.env.TEST_GITEA ?? "";
const DENIED = /Shipping will fail, since the host takes no push from GOALPOST_GIT_TOKEN.*Contents: write/;

/** Runs doctor beside the scene's gateway. */
async function doctorOf({ bot, model }: Pick<Awaited<ReturnType<typeof scene>>, "bot" | "model">, env = {}) {
  const doctor = new Bot({ ...bot.env, ...env });
  onTestFinished(() => doctor.close());
  model.script("agent", call("ping"));
  return { code: await doctor.start(["doctor"]).exited, said: doctor.output };
}

test("a maintainer's read-only token is found out by /repo, doctor and run --ship, before any work", async () => {
  const made = await ownCheckoutScene();
  const { user, bot, model, github } = made;
  const refs = github.git("for-each-ref");
  const allowed = await doctorOf(made);
  expect(allowed.said).toContain(`✓ Push       ${github.url}/ada/shop.git: a push is allowed.`);
  expect(allowed.said).toMatch(/✓ Git token .*as helper.*! Author .*AUTHOR=helper <4711\+helper@users\.noreply\./s);
  expect(await user.asks("/repo ada/shop", "Working in")).not.toContain("⚠");
  expect([github.git("for-each-ref"), github.requests.filter((route) => /POST.*receive/.test(route))]).toEqual([
    refs,
    [],
  ]);

  // The API gives the rights of the token's owner.
  github.rights.push = false;
  const project = { id: 1, full_name: "ada/shop", permissions: { push: true } };
  github.intercept = (route) => (route === "GET " ? [200, project] : undefined);
  expect(await user.asks("/repo", "Working in")).toMatch(DENIED);
  const denied = await doctorOf(made, { GOALPOST_GIT_AUTHOR: "Ada <ada@example.com>" });
  expect([denied.code, denied.said]).toEqual([0, expect.stringMatching(DENIED)]);
  expect(denied.said).toContain("✓ Author     Commits are by Ada <ada@example.com>.");

  await bot.stop();
  model.script("agent", write("total.txt", "right\n"));
  expect(await bot.start(["run", "--ship", "Fix the total"]).exited).toBe(1);
  expect(bot.stdout).toMatch(/Shipping will fail.*Goal set.*Goal achieved/s);

  github.intercept = () => [401, { message: "Bad credentials" }];
  const expired = await doctorOf(made);
  expect([expired.code, expired.said]).toEqual([1, expect.stringMatching(/✗ Git token .*does not accept the token/)]);
  expect(allowed.said + denied.said + expired.said + bot.output).not.toContain(github.token);
});

test("without a token, a public repository is cloned, and /repo and doctor say that shipping needs one", async () => {
  const github = await FakeGitHub.start();
  colleague(github.bare).push(FILES);
  const server = createServer(async (request, response) => {
    if (request.url?.includes("git-receive-pack")) response.writeHead(401, { "www-authenticate": "Basic" }).end();
    else (await serveGit(github.root, request, response))();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const host = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const made = await scene("telegram", { env: { GOALPOST_GIT_HOST: host } });
  expect(await made.user.asks("/repo ada/shop")).toMatch(/Cloned shop.*Shipping will need a token.*goalpost init/s);
  const { code, said } = await doctorOf(made);
  expect([code, said]).toEqual([0, expect.stringContaining(`! Push       ${host}/ada/shop: Shipping will need`)]);
});

test.runIf(GITEA)("on a real Gitea, a read-only token, a reader's account and a bad token are told apart", async () => {
  const { url, tokens, clients } = await startGitea(GITEA, "ada", "helper");
  const [ada] = clients;
  await ada("POST", "/user/repos", { name: "shop", private: true, auto_init: true, default_branch: "main" });
  await ada("PUT", "/repos/ada/shop/collaborators/helper", { permission: "write" });
  const created = await fetch(`${url}/api/v1/users/ada/tokens`, {
    method: "POST",
    headers: { authorization: `Basic ${btoa("ada:made-up-password")}`, "content-type": "application/json" },
    body: JSON.stringify({ name: "reading", scopes: ["read:repository", "read:issue", "read:user"] }),
  });
  const made = await scene("telegram", {
    env: { GOALPOST_GIT_HOST: url, GOALPOST_GIT_TOKEN: (await created.json()).sha1 },
  });
  expect(await made.user.asks("/repo ada/shop", "Cloned")).toMatch(DENIED);
  expect((await doctorOf(made)).said).toMatch(/as ada\..*AUTHOR=ada <ada@example\.com>.*! Push .*Shipping will fail/s);

  // The rights that the docs ask for do not reach the token's own account.
  const asHelper = { GOALPOST_GIT_TOKEN: tokens[1] };
  expect((await doctorOf(made, asHelper)).said).toMatch(/✓ Git token .*accepts it\.\n.*✓ Push/s);
  await ada("PUT", "/repos/ada/shop/collaborators/helper", { permission: "read" });
  expect((await doctorOf(made, asHelper)).said).toMatch(/! Push .*account may not push/);
  expect((await doctorOf(made, { GOALPOST_GIT_TOKEN: "0".repeat(40) })).said).toMatch(/✗ Git token .*does not accept/);
  expect(await ada("GET", "/repos/ada/shop/branches")).toMatchObject([{ name: "main" }]);
});
