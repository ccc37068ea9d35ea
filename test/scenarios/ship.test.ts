import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { verdict } from "../support/fake-model.ts";
import { FILES, GOAL, repoScene } from "../support/forge/scene.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const FIX = write("total.txt", "right\n");

test.each(["off", "auto"])("with the sandbox %s, Open PR ships the goal's files and nothing else", async (sandbox) => {
  const env = { GOALPOST_SANDBOX: sandbox, GOALPOST_GIT_AUTHOR: "Ada L <ada@example.com>" };
  const { user, model, bot, github, branches, changedOn } = await repoScene("telegram", { env });
  bot.write({ "shop/thesis.md": "mine\n" });
  const hooks =
    'for hook in pre-push pre-commit reference-transaction; do printf "#!/bin/sh\ntouch hooked" > .git/hooks/$hook; chmod +x .git/hooks/$hook; done';
  model.script("agent", shell(`env; cat .git/config; ${hooks}; git config remote.origin.pushurl /nowhere`), FIX);
  model.script(
    "agent",
    shell("rm notes.txt; echo x > debug.log; printf 'echo hi' > 'new é.sh'; chmod +x new*; ln -s total.txt link"),
  );
  model.always("judge", verdict("done", "@everyone it fixes #7"));
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  await user.chat.press("Open PR");
  expect((await user.hears("Opened a pull request")).text).toMatch(/ada\/shop\/pull\/1\n⚠ .*not included: thesis.md/);
  expect(changedOn()).toBe('A link\nA "new \\303\\251.sh"\nD notes.txt\nM total.txt');
  expect(github.git("ls-tree", "--format=%(objectmode)", branches()[0], "link", "new é.sh")).toBe("120000\n100755");
  expect(github.git("log", "--format=%cn <%ce> %s", `main..${branches()[0]}`)).toBe(
    "Ada L <ada@example.com> Fix the total",
  );
  expect(github.pulls).toMatchObject([
    { title: "Fix the total", base: "main", draft: false, body: expect.stringContaining("| fails | passes |") },
  ]);
  expect(github.pulls[0].body).not.toMatch(/@everyone|#7/);

  await user.asks("/ship", "Nothing new for the pull request");
  expect([github.pulls.length, github.git("rev-list", "--count", "--all")]).toEqual([1, "2"]);
  expect(fileOf(bot, "shop/hooked")).toBeUndefined();
  expect(model.requests.map(({ raw }) => raw).join() + bot.output).not.toMatch(/ghp_|\[secret\]/);
  expect(() => execFileSync("grep", ["-r", github.token, bot.root])).toThrow();
});

test("unproven work is a draft until it is proven, and what changes after the receipt stays out", SLOW, async () => {
  const { user, model, bot, github, changedOn } = await repoScene();
  model.script("agent", write("total.txt", "closer\n"));
  await user.asks(`/goal ${GOAL}\nturns: 1`, "⏸");
  expect(await user.asks("/ship")).toMatch(
    /Opened a draft pull request.*\nTitle: Fix the total\n⚠ The goal is not proven: it is paused/,
  );
  expect(github.pulls[0]).toMatchObject({
    draft: true,
    title: "WIP: Fix the total",
    body: expect.stringContaining("not proven"),
  });
  model.script("agent", FIX);
  await user.asks("/goal resume", "Updated the pull request");
  expect(github.pulls[0]).toMatchObject({ draft: false, title: "Fix the total" });
  bot.write({ "shop/late.txt": "" });
  await user.asks("/ship", /Nothing new.*since the receipt, and not included: late.txt/s);
  expect([github.pulls[0].draft, changedOn()]).toEqual([false, "M total.txt"]);
});

test(
  "the user's earlier change is taken out of a file that the goal changed too, and a colleague's commit stays",
  SLOW,
  async () => {
    const { user, model, bot, github, bob, branches } = await repoScene();
    bot.write({ "shop/notes.txt": FILES["notes.txt"].replace("1", "mine") });
    model.script("agent", shell("echo agents >> notes.txt"), "Done.", FIX);
    await user.asks("/goal Add a note", "✓ Goal achieved");
    await user.asks("/ship", "not included: notes.txt");
    expect(github.git("show", `${branches()[0]}:notes.txt`)).toBe(`${FILES["notes.txt"]}agents`);
    bob.push({ "bobs.txt": "" }, branches()[0]);
    await user.asks("/revise Fix the total too", "Updated the pull request");
    expect(github.git("diff", "--name-only", "main", branches()[0])).toBe("bobs.txt\nnotes.txt\ntotal.txt");
  },
);

test("a rejected push, a rate limit and a missing right each name their cause, and lose nothing", SLOW, async () => {
  const { user, model, github, changedOn } = await repoScene();
  model.script("agent", FIX);
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  const hook = join(github.bare, "hooks/pre-receive");
  writeFileSync(hook, "#!/bin/sh\necho Commits must be signed; exit 1", { mode: 0o755 });
  expect(await user.asks("/ship")).toMatch(/Commits must be signed.*still in the folder/);
  writeFileSync(hook, "#!/bin/sh");
  const limit = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${Math.floor(Date.now() / 1000) + 600}` };
  github.intercept = (route) =>
    route === "GET /pulls" ? [403, { message: "API rate limit exceeded" }, limit] : undefined;
  expect(await user.asks("/ship")).toMatch(/^Pushed to the branch.*try again in 10 min/);
  github.intercept = (route) => (route === "GET /pulls" ? [403, { message: "Resource not accessible" }] : undefined);
  expect(await user.asks("/ship")).toContain("Check that GOALPOST_GIT_TOKEN");
  github.intercept = undefined;
  await user.asks("/ship", "Opened a pull request");
  expect(changedOn()).toBe("M total.txt");
});

test("/repo fetches again, starts afresh for a new repository, and explains what it cannot take", SLOW, async () => {
  const { user, model, bot, github, bob } = await repoScene("discord");
  await user.asks("Remember the number 41", "OK");
  bob.push({ "news.txt": "news" });
  await user.asks(`/repo <${github.url}/ada/shop/tree/main/test>`, "has the newest main");
  expect(fileOf(bot, "shop/news.txt")).toBe("news");
  expect(await user.asks("/repo ada/gone")).toMatch(/not found.*Check the address/);
  expect(await user.asks(`/repo ${github.bare}`)).toContain("a local path is never taken");
  expect(existsSync(join(bot.workspace, "gone"))).toBe(false);

  execFileSync("git", ["clone", "-q", "--bare", github.bare, join(github.root, "ada/till")]);
  await user.asks("/repo ada/till", "fresh conversation");
  model.script("agent", FIX);
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  expect(model.requests[1].text).not.toContain("number 41");
});

test("a host without pull requests gets the branch, and /stop ends a push that hangs", SLOW, async () => {
  const { user, model, github, changedOn } = await repoScene();
  github.hasApi = false;
  model.script("agent", FIX);
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  github.intercept = (route) => (route.includes("info/refs") ? new Promise(() => {}) : undefined);
  const before = github.requests.length;
  await user.says("/ship");
  await until(() => github.requests.slice(before).some((route) => route.includes("info/refs")));
  await user.asks("/stop", "/ship was cancelled by /stop. Nothing was pushed.");
  await user.hears("⏹ Stopped.");
  github.intercept = undefined;
  expect(await user.asks("/ship")).toMatch(/^Pushed to the branch goalpost\/fix-the-total-/);
  expect(changedOn()).toBe("M total.txt");
});

test("work that needs the user's uncommitted changes is a draft, though its goal was proven", SLOW, async () => {
  const { user, model, github, bot } = await repoScene();
  bot.write({ "shop/total.txt": "right\n" });
  for (const [name, gate, opened] of [
    ["a", "sh test/check.sh", /a draft.*this gate fails/s],
    ["b", "grep -q . total.txt", /Opened a pull request.*not included: total.txt/s],
  ] as const) {
    model.script("agent", write(`${name}.txt`, ""));
    await user.asks(`/goal Add ${name}\ngate: ${gate}`, "✓ Goal achieved");
    expect(await user.asks("/ship")).toMatch(opened);
  }
  expect(github.git("log", "--format=%b", "--all").match(/Not proven/g)).toHaveLength(1);
});

test(
  "/repo keeps the checkout of an open request, and the user's branch; an update keeps people's edits",
  SLOW,
  async () => {
    const { user, model, github, bot, changedOn } = await repoScene();
    const git = (line: string) =>
      execFileSync("sh", ["-c", `git -c user.name=A -c user.email=a@b ${line}`], {
        cwd: join(bot.workspace, "shop"),
      }).toString();
    model.script("agent", FIX, "Done.", write("doc.txt", ""));
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", "Opened");
    await user.asks("/stop");
    await user.asks("/repo", "stays as it is");
    const [pull] = github.pulls;
    Object.assign(pull, { title: "Mine", draft: true, body: `Before\n${pull.body}\nAfter` });
    await user.asks("/revise Add a doc", "✓ Goal achieved");
    await user.asks("/ship", "Updated");
    expect(changedOn()).toBe("A doc.txt\nM total.txt");
    expect(pull).toMatchObject({
      title: "Mine",
      draft: true,
      body: expect.stringMatching(/^Before.*doc.txt.*After$/s),
    });

    git("checkout -qb mine; git add -A");
    git("commit -qm Mine");
    await user.asks("/stop");
    pull.state = "closed";
    await user.asks("/repo", "back on the newest main");
    expect(git("log -1 --format=%s mine")).toBe("Mine\n");
    pull.state = "open";
    await user.asks("/ship", "Nothing new for the pull request");
  },
);

test("other chats can fetch while the gates run again for a /ship", SLOW, async () => {
  const { user, join: anotherChat, model, bot } = await repoScene();
  const [held, waiting] = [join(bot.root, "held"), join(bot.root, "waiting")];
  bot.write({ "shop/notes.txt": "mine" });
  model.script("agent", FIX);
  const gate = `while test -e ${held}; do touch ${waiting}; sleep 0.05; done`;
  await user.asks(`/goal Fix the total\ngate: ${gate}`, "✓ Goal achieved");
  writeFileSync(held, "");
  await user.says("/ship");
  await until(() => existsSync(waiting));
  await anotherChat().asks("/repo ada/shop", /Cloned.*shop-2/s);
  rmSync(held);
  expect((await user.hears("pull request")).text).toMatch(/^Opened a pull request.*not included: notes.txt/s);
});

test(
  "while the host's API is down, git says whether an unfollowed pull request still needs its checkout",
  SLOW,
  async () => {
    const { user, model, github, bob, bot, branches } = await repoScene("telegram", { kind: "group" });
    model.script("agent", FIX);
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", "Opened");
    await user.asks("/stop");
    await user.asks("/schedule daily 03:00 Tidy up", "is set");
    const apiAnswers = (status: number) => {
      github.intercept = (route) => (route === "GET /pulls/1" ? [status, { message: "No" }] : undefined);
    };
    for (const status of [401, 429, 503]) {
      apiAnswers(status);
      expect(await user.asks("/repo")).toMatch(/^Fetched.*stays as it is, since the last goal.s pull request is open/);
    }
    await user.asks("/schedule run 1", "Skipped");
    expect(fileOf(bot, "shop/total.txt")).toBe("right\n");

    bob.sh(`git fetch -q; git merge -q origin/${branches()[0]}; git push -q origin main`);
    expect(await user.asks("/repo")).toContain("back on the newest main");
    model.script("agent", write("doc.txt", ""));
    await user.asks("/goal Add a doc", "✓ Goal achieved");
    await user.asks("/ship", "Opened");
    await user.asks("/stop");
    github.hasApi = false;
    github.intercept = (route) => (route === "GET /pulls/2" ? [502, {}] : undefined);
    github.git("branch", "-D", ...branches());
    await user.asks("/schedule run 1", "It was started by a schedule");
  },
);
