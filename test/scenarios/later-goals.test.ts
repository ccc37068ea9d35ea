import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { storeOf } from "../support/faults.ts";
import { privateKey } from "../support/forge/keys.ts";
import { GOAL, goalScene, ownCheckoutScene, POLLING } from "../support/forge/scene.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { held } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";

const FIX = write("total.txt", "right\n");

test("after a merge, a second goal on the same file is a clean second pull request", async () => {
  const { user, github, goal } = await goalScene();
  await goal(GOAL, "echo right > total.txt");
  await user.asks("/ship", "Opened a pull request");
  github.merge(1, "squash");
  await goal(GOAL, "sed -i 's/$/, in euros/' total.txt");
  expect(await user.asks("/ship")).toBe(`Opened a pull request: ${github.url}/ada/shop/pull/2`);
  expect(github.git("rev-parse", `${github.pulls[1].branch}^`)).toBe(github.git("rev-parse", "main"));
  expect(github.git("show", `${github.pulls[1].branch}:total.txt`)).toBe("right, in euros");
});

test(
  "three queued goals give three pull requests, from their receipts, after a restart and while a fourth runs",
  SLOW,
  async () => {
    const { user, model, restart, changesOf } = await goalScene({ env: { GOALPOST_SANDBOX: "auto" } });
    const [first, fourth] = [held(write("a.txt", "")), held("Done.")];
    model.script("agent", first.step, "Done.", write("b.txt", ""), "Done.", shell("cat a.txt b.txt > c.txt"), "Done.");
    await user.says("/goal Add a\ngate: test -e a.txt");
    await first.asked();
    for (const name of "bc") await user.asks(`/goal next Add ${name}\ngate: test -e ${name}.txt`, "Queued");
    first.release();
    const receipts = [
      await user.hears("✓ Goal achieved"),
      await user.hears("✓ Goal achieved"),
      await user.hears("✓ Goal achieved"),
    ];
    await restart("SIGTERM");
    model.script("agent", shell("rm ?.txt"), fourth.step);
    await user.says("/goal Break it");
    await fourth.asked();
    for (const receipt of receipts.toReversed()) {
      await user.chat.press("Open PR", { message: receipt });
      await user.hears("Opened a pull request");
    }
    expect([1, 2, 3].map(changesOf)).toEqual(["A c.txt", "A b.txt", "A a.txt"]);
  },
);

test(
  "a goal that needs an earlier one goes on top of its branch, and moves to the base once that is squashed",
  SLOW,
  async () => {
    const { user, github, goal, changesOf } = await goalScene(POLLING);
    await goal(GOAL, "echo right > total.txt");
    await goal("Write the news", "echo news > news.txt");
    await goal("Add the tax\ngate: grep tax total.txt", "sed -i 's/$/, with tax/' total.txt");
    await user.asks("/ship", /This goal needs an earlier one, which goes first: Fix the total\nOpened/);
    await user.hears(/pull\/2\n⚠ It needs "Fix the total".*on top of the branch goalpost\/fix-the-total/);
    expect(github.pulls.map(({ base, draft }) => [base, draft])).toEqual([
      ["main", false],
      [github.pulls[0].branch, false],
    ]);
    github.merge(1, "squash");
    await user.hears("this one now goes into main");
    expect([github.pulls[1].base, changesOf(2)]).toEqual(["main", "M total.txt"]);
    github.merge(2);
    expect(github.git("show", "main:total.txt")).toBe("right, with tax");
    await user.asks("/ship earlier", "pull/3");
    expect(changesOf(3)).toBe("A news.txt");
  },
);

test(
  "a goal that needs two separate earlier ones, of which one is closed, holds their changes and says so",
  SLOW,
  async () => {
    const { user, github, goal, changesOf } = await goalScene();
    for (const name of "ab") {
      await goal(`Add ${name}`, `touch ${name}`);
      await user.asks("/ship", "Opened");
    }
    await goal("Join them\ngate: cat a b c", "touch c");
    github.pulls[0].state = "closed";
    await user.asks("/ship", /Opened a pull request.*It needs "Add a".*"Add b".*holds those changes too/s);
    expect([github.pulls[2].base, changesOf(3)]).toEqual(["main", "A a\nA b\nA c"]);
  },
);

test("a force-pushed base takes the checkout along, and no dropped commit comes back", SLOW, async () => {
  const { user, bob, bot, github, goal, changesOf } = await goalScene();
  bob.push({ "leak.txt": "" });
  await goal(GOAL, "echo right > total.txt");
  bot.write({ "shop/notes.md": "mine" });
  bob.sh("git checkout -q --orphan new; git rm -qf leak.txt; git commit -qm New; git push -qf origin new:main");
  await goal("Write the news\ngate: test ! -e leak.txt", "echo news > news.txt");
  await user.asks("/ship", "Opened a pull request");
  await user.asks("/ship earlier", "Opened a pull request");
  expect([changesOf(1), changesOf(2), fileOf(bot, "shop/notes.md")]).toEqual(["A news.txt", "M total.txt", "mine"]);
  expect(github.git("log", "--all", "--", "leak.txt")).toBe("");
});

test("unshipped work that conflicts with the base stays, until /repo reset saves it", SLOW, async () => {
  const { user, model, bob, bot, goal, sh } = await goalScene();
  const receipt = await goal(GOAL, "echo right > total.txt");
  bot.write({ "shop/notes.md": "mine" });
  bob.push({ "total.txt": "in euros\n" });
  model.script("agent", shell("touch a"));
  await user.asks(
    "/goal Add a",
    /unshipped work of "Fix the total" .*conflicts with the newest main: total.txt.*\/repo reset/,
  );
  await user.hears("✓ Goal achieved");
  expect(fileOf(bot, "shop/total.txt")).toBe("right\n");
  const [saved] = /goalpost\/saved-\w+/.exec(await user.asks("/repo reset"));
  expect([sh("git status --short"), fileOf(bot, "shop/total.txt")]).toEqual(["", "in euros\n"]);
  expect(sh(`git diff --name-only ${saved}^ ${saved}`)).toBe("a\nnotes.md\ntotal.txt");
  await goal("Look\ngate: test ! -e a", "true");
  await user.chat.press("Open PR", { message: receipt });
  await user.hears("Opened a pull request");
});

test("work that the user takes back does not return, and their own commit is saved", SLOW, async () => {
  const { user, bot, goal, sh } = await goalScene();
  await goal(GOAL, "echo right > total.txt");
  await user.asks("/undo", "back as");
  await goal("Add a", "touch a");
  expect(fileOf(bot, "shop/total.txt")).toBe("wrong\n");
  sh("echo mine > mine; git add mine; git -c user.name=A -c user.email=a@b commit -qm Mine");
  await goal("Add b", "touch b");
  expect(sh("git log --branches --format=%s -- mine")).toContain("Mine");
  expect(sh("git status --short")).toBe("?? b\n?? mine");
});

test("an offline host does not stop a goal, which says what it starts on", SLOW, async () => {
  const { user, model, github } = await goalScene();
  github.delay = () => Promise.reject(new Error("Down"));
  model.script("agent", FIX);
  await user.asks(`/goal ${GOAL}`, "may be out of date");
  await user.hears("✓ Goal achieved");
});

test(
  "after /repo and /cd, and for over 30 days if unshipped, a goal keeps its diff and its repository",
  SLOW,
  async () => {
    const { user, github, bot, goal } = await goalScene();
    const receipt = await goal(GOAL, "echo right > total.txt");
    execFileSync("git", ["clone", "-q", "--bare", github.bare, join(github.root, "ada/till")]);
    await user.asks("/repo ada/till", "Cloned");
    await goal("Add a", "echo in the till > a");
    await user.asks("/cd /", "Working in");
    await user.asks("/diff", "+in the till");
    execFileSync("rm", ["-rf", "shop", "till"], { cwd: bot.workspace });
    const plain = await goal("Write", "echo plain > plain.txt");
    clock.jump(31 * 86_400_000);
    for (let number = 0; number < 11; number++) await goal(`Rest ${number}`, "true");
    expect((await storeOf(bot).record(user.chat.id)).pastGoals).toHaveLength(12);
    await user.chat.press("Diff", { message: plain });
    await user.hears("belongs to an earlier goal");
    await user.chat.press("Diff", { message: receipt });
    await user.hears(/Earlier goal: Fix the total.*\+right/s);
    await user.chat.press("Open PR", { message: receipt });
    await user.hears(`Opened a pull request: ${github.url}/ada/shop/pull/1`);
  },
);

test(
  "in the user's own checkout, their branch, index and changes stay theirs, through a merge and a review",
  SLOW,
  async () => {
    const { user, model, bot, github, bob, sh } = await ownCheckoutScene({ ...POLLING.env, GOALPOST_SANDBOX: "auto" });
    sh(
      "echo 1 > local; git add local; git -c user.name=A -c user.email=a@b commit -qm Local; echo 2 > staged; git add staged; echo 3 > loose",
    );
    const theirs = () => sh("git for-each-ref refs/heads; git symbolic-ref HEAD; git ls-files --stage; cat loose");
    const before = theirs();
    model.script("agent", FIX);
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", "Send /repo");
    await user.asks("/repo ada/shop", "The checkout is yours");
    await user.asks("/repo reset", "This checkout is your own");
    await user.asks("/ship", "Opened a pull request");
    github.merge(1, "squash");

    model.script("agent", shell("sed -i 's/$/, in euros/' total.txt"));
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", /Opened a pull request.*pull\/2/);
    const { branch } = github.pulls[1];
    bob.push({ "bobs.txt": "1\n" }, branch);
    model.script("agent", shell("echo 2 >> bobs.txt"));
    await user.asks("/revise Go on with Bob's", "Updated the pull request");
    expect(github.git("diff", "--numstat", "main", branch)).toBe("2\t0\tbobs.txt\n1\t1\ttotal.txt");
    expect([theirs(), fileOf(bot, "total.txt")]).toEqual([before, "right, in euros\n"]);
  },
);

test("/repo picks a branch by name or page, and refuses what cannot work before any spend", SLOW, async () => {
  const { user, model, bob, bot, github, goal, changesOf } = await goalScene();
  bob.push({ "feature.txt": "" }, "release/2");
  await user.asks("/repo ada/shop@release/3", "Did you mean release/2?");
  await user.asks(`/repo ${github.url}/ada/shop/releases`, "has the newest main");
  await user.asks(`/repo ${github.url}/ada/shop/tree/release/2/test`, "has the newest release/2");
  await goal(GOAL, "cat feature.txt && echo right > total.txt");
  await user.asks("/repo ada/shop", "saved on its branch");
  expect([fileOf(bot, "shop/feature.txt"), fileOf(bot, "shop/total.txt")]).toEqual([undefined, "wrong\n"]);
  await user.asks("/ship", "Opened a pull request into release/2");
  expect(changesOf(1)).toBe("M total.txt");

  const asked = model.requests.length;
  github.pulls[0].state = "closed";
  await user.asks("/repo ada/shop#1", "is closed, so it cannot be continued");
  Object.assign(github.rights, { push: false, fork: false });
  await user.asks("/repo ada/shop", "no fork could be made");
  github.rights.archived = true;
  await user.asks("/repo ada/shop", "is archived");
  expect(model.requests).toHaveLength(asked);
});

test("a pull request's address continues it, goal after goal, until it is merged", SLOW, async () => {
  const { user, bob, github, goal } = await goalScene(POLLING);
  bob.push({ "tax.txt": "19\n" }, "tax");
  github.open("tax");
  github.lists.comments.push({ id: 1, user: { login: "ada" }, body: "An old remark" });
  await user.asks(`/repo ${github.url}/ada/shop/pull/1/files`, "has the newest pull request #1");
  await goal("Raise it", "echo 20 > tax.txt");
  await goal("Round it", "echo 20.0 > tax.txt");
  bob.push({ "bobs.txt": "" }, "tax");
  await user.asks("/ship", "goes first: Raise it");
  await user.hears("Updated the pull request");
  expect(github.git("log", "--format=%s", "main..tax")).toBe("Round it\nRaise it\nChange\nChange");
  github.merge(1);
  await user.hears("The pull request is merged");
  await goal(GOAL, "echo right > total.txt");
  expect(await user.asks("/ship")).toMatch(/^Opened a pull request.*pull\/2$/);
  expect(JSON.stringify(user.messages().map(({ text }) => text))).not.toContain("reopened");
});

test("without the right to push, branches go to a fork", SLOW, async () => {
  const { user, model, github, goal, changesOf, branches } = await goalScene();
  github.rights.push = false;
  await user.asks("/repo", "branches go to the fork");
  await goal(GOAL, "echo right > total.txt");
  await user.asks("/ship", "Opened a pull request");
  model.script("agent", write("a", ""));
  await user.asks("/revise Add a", "Updated the pull request");
  expect([github.pulls[0].head, changesOf(1), branches()]).toEqual([
    expect.stringMatching(/^helper:goalpost/),
    "A a\nM total.txt",
    [],
  ]);
});

test("a revision after the merge gets a pull request of its own", SLOW, async () => {
  const { user, model, github, goal, changesOf } = await goalScene();
  await goal(GOAL, "echo right > total.txt");
  await user.asks("/ship", "Opened a pull request");
  github.merge(1, "squash");
  model.script("agent", write("a", ""));
  await user.asks("/revise Add a", /Opened a pull request.*pull\/2/);
  model.script("agent", write("b", ""));
  await user.asks("/revise Add b", "Updated the pull request");
  expect(changesOf(2)).toBe("A a\nA b");
});

test(
  "a move to the newest base loses neither an ignored file nor one that was left out for its secret",
  SLOW,
  async () => {
    const { user, model, bob, bot, github, goal } = await goalScene();
    model.script("agent", write("deploy", privateKey()));
    await goal(GOAL, "echo right > total.txt");
    await user.asks("/ship", "Nothing was pushed");
    await user.asks("/ship without", "Opened a pull request");
    github.merge(1, "squash");
    bot.write({ "shop/debug.log": "mine\n" });
    bob.sh(
      "git pull -q origin main; echo theirs > debug.log; git add -f debug.log; git commit -qm Log; git push -q origin main",
    );
    const [, saved] = /kept for 30 days in (\S+)\./.exec(await user.asks("/goal Look", "now has its own debug.log"));
    expect([readFileSync(join(saved, "debug.log"), "utf8"), fileOf(bot, "shop/debug.log")]).toEqual([
      "mine\n",
      "theirs\n",
    ]);
    expect(fileOf(bot, "shop/deploy")).toContain("PRIVATE KEY");
  },
);

test("work follows a default branch that is renamed", SLOW, async () => {
  const { user, github, goal } = await goalScene();
  await goal(GOAL, "echo right > total.txt");
  github.git("branch", "-m", "main", "trunk");
  await goal("Add a\ngate: sh test/check.sh", "touch a");
  await user.asks("/ship earlier", "Opened a pull request");
  expect(github.pulls[0].base).toBe("trunk");
});
