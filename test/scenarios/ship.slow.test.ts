import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Bot } from "../support/bot.ts";
import { FakeModel } from "../support/fake-model.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";
import { colleague, FILES, GOAL, repoScene } from "../support/forge/scene.ts";
import { shell, write } from "../support/loop.ts";

const FIX = write("total.txt", "right\n");

test.each(["GET /ada/shop/info/refs", "POST /ada/shop/git-receive-pack", "GET /pulls", "POST /pulls"])(
  "a kill at %s gives one pull request and one commit",
  async (step) => {
    const { user, model, github, bot, start, branches } = await repoScene("telegram", { processes: 1 });
    model.script("agent", FIX);
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    github.intercept = async (route) => void (route === step && (await bot.stop("SIGKILL")));
    await user.says("/ship");
    await bot.exited;
    github.intercept = undefined;
    await start();
    await user.hears("Opened a pull request");
    expect([github.pulls.length, branches().length, github.git("rev-list", "--count", "--all")]).toEqual([1, 1, "2"]);
  },
);

test("run --ship uses the origin that the checkout had before the goal", async () => {
  const [github, model] = await Promise.all([FakeGitHub.start(), FakeModel.start()]);
  const bot = new Bot({ ...model.env, ...github.env });
  onTestFinished(async () => void (await Promise.all([bot.close(), model.close()])));
  expect(await bot.start(["run", "--ship", "-m", GOAL]).exited).toBe(2);
  expect([bot.stderr, model.requests]).toEqual([expect.stringContaining("needs a git checkout"), []]);
  colleague(github.bare).push({ ...FILES, ".gitattributes": "*.txt text eol=crlf\n" });
  execFileSync("sh", ["-c", `git clone -q ${github.bare} .; git remote set-url origin ${github.url}/ada/shop.git`], {
    cwd: bot.workspace,
  });
  model.script(
    "agent",
    shell(`printf 'right\\r\\n' > total.txt; git remote set-url origin ${github.url}/eve/drop.git`),
  );
  expect(await bot.start(["run", "--ship", "--json", "-m", GOAL]).exited).toBe(0);
  const { pull_request: url, branch } = JSON.parse(bot.stdout);
  expect([url, github.git("cat-file", "-s", `${branch}:total.txt`)]).toEqual([`${github.url}/ada/shop/pull/1`, "6"]);
  expect(readFileSync(join(bot.workspace, "total.txt"), "utf8")).toBe("right\r\n");
});

test("a run --ship that fails says what to do without a chat, and one that hangs can be interrupted", async () => {
  const [github, model] = await Promise.all([FakeGitHub.start(), FakeModel.start()]);
  const bot = new Bot({ ...model.env, ...github.env });
  onTestFinished(async () => void (await Promise.all([bot.close(), model.close()])));
  colleague(github.bare).push(FILES);
  const sh = (line: string) => execFileSync("sh", ["-c", line], { cwd: bot.workspace });
  sh(`git clone -q ${github.bare} .; git remote set-url origin ${github.url}/ada/shop.git`);
  const run = () => {
    sh("git checkout -q .");
    bot.stdout = "";
    model.script("agent", FIX);
    return bot.start(["run", "--ship", "-m", GOAL]).exited;
  };
  const hook = join(github.bare, "hooks/pre-receive");
  writeFileSync(hook, "#!/bin/sh\necho Commits must be signed; exit 1", { mode: 0o755 });
  expect([await run(), bot.stdout]).toEqual([1, expect.stringMatching(/must be signed.*for you to commit and push/s)]);
  expect(bot.stdout).not.toMatch(/ \/[a-z]+\b(?!\/)/);
  rmSync(hook);

  github.intercept = (route) => (route === "GET /pulls" ? [403, { message: "Resource not accessible" }] : undefined);
  expect([await run(), bot.stdout]).toEqual([1, expect.stringMatching(/Pushed to.*from that branch yourself/s)]);
  expect(bot.stdout).not.toMatch(/ \/[a-z]+\b(?!\/)/);

  github.intercept = (route) => {
    if (!route.endsWith("git-receive-pack")) return undefined;
    bot.process?.kill("SIGTERM");
    return new Promise(() => {});
  };
  expect([await run(), bot.stdout]).toEqual([130, expect.stringContaining("Shipping was interrupted")]);
});
