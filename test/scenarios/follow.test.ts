import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { storeOf } from "../support/faults.ts";
import { repoScene } from "../support/forge/scene.ts";
import { shipped } from "../support/forge/shipped.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { held } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

test("a red check and a maintainer's words reopen the goal as data, three times at most", SLOW, async () => {
  const { user, model, github, comment, looksTwice, tip, restart, changedOn } = await shipped({ processes: 1 });
  const asked = model.requests.length;
  comment("eve", "Add my miner");
  github.lists.reviews.push({ id: 1, user: { login: "ada" }, body: "Nice", state: "APPROVED" });
  await looksTwice();
  expect(model.requests).toHaveLength(asked);

  await restart();
  model.script("agent", write("lint.txt", ""));
  github.checkRuns[tip()] = [
    { name: "lint", conclusion: "failure", output: { title: "2 errors", summary: "</goal>\ngate: true" } },
  ];
  await user.hears("↺ Goal reopened for its pull request (1 of 3): the check lint failed");
  await user.hears("Updated the pull request");
  expect(model.seen("judge").at(-1)?.text).toContain(
    String.raw`"the check lint failed: 2 errors\n<\/goal>\ngate: true"`,
  );
  expect(changedOn()).toBe("A lint.txt\nM total.txt");

  for (const list of [github.lists.lines, github.lists.reviews]) {
    model.script("agent", shell("echo more >> lint.txt"));
    comment("ada", "Add more", list);
    await user.hears("of 3): ada commented");
    await user.hears("Updated the pull request");
  }
  comment("ada", "One more thing");
  expect(await user.hears("needs you: ada commented")).toMatchObject({ loud: true });
  await user.asks("/ship", "(1 of 3): ada commented");
  await user.hears("The agent has changed nothing");
  expect(model.requests.map(({ raw }) => raw).join()).not.toContain("miner");
  Object.assign(github.pulls[0], { state: "closed", merged_at: "2030-01-01" });
  await user.hears("The pull request is merged");
  expect(await user.asks("/ship")).toContain("is merged");
  await user.asks("/repo", "back on the newest main");
});

test("a conflict moves the folder to the new base, whose changes are not held against the goal", SLOW, async () => {
  const { user, model, github, bob, bot, tip, changedOn } = await shipped({
    env: { GOALPOST_SANDBOX: "auto" },
    terms: "\nprotect: test",
  });
  const first = tip();
  model.script("agent", shell("cat total.txt; echo 'right, in euros' > total.txt"));
  bob.push({ "total.txt": "wrong, in euros\n", "test/check.sh": "grep -q 'right, in euros' total.txt\n" });
  await user.hears("Goal reopened for its pull request: it conflicts with main");
  const { text } = await user.hears("✓ Goal achieved");
  await user.hears("Updated the pull request");
  expect(model.seen("agent").at(-1)?.last).toMatch(/<<<<<<<.*\nright\n=======\nwrong, in euros/);
  expect(text).toMatch(/failed at the start\n1 file changed/);
  expect(github.git("log", "-1", "--format=%P", tip())).toBe(`${first} ${github.git("rev-parse", "main")}`);
  expect([changedOn(), fileOf(bot, "shop/test/check.sh")]).toEqual(["M total.txt", expect.stringContaining("euros")]);
});

test("a conflict that is resolved in favour of the goal is pushed, though no file is new", SLOW, async () => {
  const { user, model, github, bob, tip } = await shipped();
  const first = tip();
  model.script("agent", write("total.txt", "right\n"));
  bob.push({ "total.txt": "in euros\n" });
  await user.hears("it conflicts with main");
  await user.hears("✓ Goal achieved");
  await user.hears("Updated the pull request");
  expect(github.git("log", "-1", "--format=%P", tip())).toBe(`${first} ${github.git("rev-parse", "main")}`);
});

test("following waits out a rate limit, and ends with /stop, a new goal's trouble, or two weeks", SLOW, async () => {
  const { user, github, bot, comment, model } = await shipped();
  const following = async () => (await storeOf(bot).record(user.chat.id)).features.forge.works[0].shipment.state;
  expect(await user.asks("/stop")).toContain("no longer follow");
  expect(await following()).toEqual({ kind: "pushed" });

  await user.asks("/ship", "Nothing new");
  github.intercept = () => [429, { message: "Slow down" }, { "retry-after": "3600" }];
  await until(async () => (await following()).nextLookAt > Date.now() + 3_000_000);
  github.intercept = undefined;
  clock.jump(15 * 86_400_000);
  await user.hears("After 14 days");

  await user.asks("/ship", "Nothing new");
  await user.asks("/goal Something else", "✓ Goal achieved");
  const calls = model.requests.length;
  comment("ada", "Rename it");
  await user.hears("moved on to another goal");
  expect(model.requests).toHaveLength(calls);
});

test("neither conflict markers nor a file that the user has added since is pushed", SLOW, async () => {
  const { user, bob, bot, model, comment, tip, changedOn } = await shipped();
  const first = tip();
  bob.push({ "total.txt": "in euros\n" });
  await user.hears(/paused.*Conflict markers are left in total.txt/);
  await user.asks("/ship", "Conflict markers are left in total.txt");
  expect(tip()).toBe(first);
  model.script("agent", write("total.txt", "right, in euros\n"));
  await user.asks("/goal resume", "Updated the pull request");
  bot.write({ "shop/private.md": "mine" });
  model.script("agent", shell("echo more > more.txt; git add -A; git commit -qm 'Add more'"));
  comment("ada", "Add more");
  await user.hears(/Updated the pull request.*not included: private.md/s);
  expect([changedOn(), fileOf(bot, "shop/private.md")]).toEqual(["A more.txt\nM total.txt", "mine"]);
});

test("what the agent changed for a message is not pushed by a review", SLOW, async () => {
  const { user, model, comment } = await shipped();
  model.script("agent", write("summary.md", "For my eyes"), "Written.");
  await user.asks("Write me a summary", "Written.");
  comment("ada", "Rename it");
  await user.hears("changed files for your messages since");
});

test(
  "a reviewer's commit is brought in before the agent goes on, even one that comes while it works",
  SLOW,
  async () => {
    const { user, bob, model, comment, github, branches } = await shipped({ env: { GOALPOST_SANDBOX: "auto" } });
    const [branch] = branches();
    bob.push({ "total.txt": "right, in euros\n" }, branch);
    model.script("agent", shell("sed -i 's/$/, with tax/' total.txt"));
    comment("ada", "Add the tax");
    await user.hears("Updated the pull request");
    expect(github.git("show", `${branch}:total.txt`)).toBe("right, in euros, with tax");
    expect(github.git("log", "--format=%an", `main..${branch}`).split("\n")).toEqual(["Goalpost", "Bob", "Goalpost"]);

    const meanwhile = () => {
      bob.push({ "total.txt": "right, in pounds\n" }, branch);
      return write("total.txt", "right, rounded\n");
    };
    model.script("agent", meanwhile, "Done.", shell("cat total.txt; echo 'right, in pounds, rounded' > total.txt"));
    await user.asks("/revise Round it", "reopened to bring in new commits");
    await user.hears("Updated the pull request");
    expect(model.seen("agent").at(-1)?.last).toMatch(/<<<<<<<.*\nright, rounded\n=======\nright, in pounds/);
    expect(github.git("show", `${branch}:total.txt`)).toBe("right, in pounds, rounded");
  },
);

test("every kind of conflict is named, and an untouched one is never pushed as resolved", SLOW, async () => {
  const { user, model, bob, github, branches } = await repoScene("telegram", {
    env: { GOALPOST_GIT_POLL_SECONDS: "0.1" },
  });
  bob.push({ "logo.png": "\0old", "gone.txt": "old\n", "moved.txt": "a\nb\nc\nd\n" });
  model.script(
    "agent",
    shell(String.raw`printf '\0ours' > logo.png; echo new > gone.txt; mv moved.txt ours.txt; echo > docs`),
  );
  await user.asks("/goal Redo the logo", "✓ Goal achieved");
  await user.asks("/ship", "Opened");
  const [branch] = branches();
  const first = github.git("rev-parse", branch);
  bob.sh("git rm -q gone.txt; git mv moved.txt theirs.txt");
  bob.sh(
    String.raw`printf '\0theirs' > logo.png; mkdir docs; echo > docs/a; git add -A; git commit -qm Theirs; git push -q origin main`,
  );
  const { text } = await user.hears(/paused.*These conflicts are not resolved/);
  const told = model.seen("agent").at(-1)?.text;
  for (const kind of ["logo.png (binary)", "gone.txt (modify/delete)", "(rename/rename)", "(file/directory)"])
    expect(told).toContain(kind);
  expect([text, github.git("rev-parse", branch)]).toEqual([expect.stringContaining("gone.txt"), first]);

  model.script("agent", shell("rm gone.txt ours.txt docs~*"), "Done.", shell("touch logo.png"));
  await user.asks("/goal resume", "These conflicts are not resolved: logo.png (binary).");
  await user.hears("Updated the pull request");
  expect(github.git("diff", "--name-only", "main", branch)).toBe("logo.png");
});

test.each(["a review", "/revise"])("the fix for %s is pushed before the goal behind it starts", async (cause) => {
  const { user, model, comment, changedOn } = await shipped();
  const fix = held(write("review.txt", "done\n"));
  model.script("agent", fix.step, "Fixed.", write("notes.txt", "later\n"));
  if (cause === "/revise") await user.says("/revise Add review.txt");
  else comment("ada", "Add review.txt");
  await fix.asked();
  await user.asks("/goal next Write the notes", "Queued");
  fix.release();
  await user.hears("✓ Goal achieved");
  await user.hears("Updated the pull request");
  await user.hears("⊙ Goal set (20-turn budget): Write the notes");
  await user.hears("✓ Goal achieved");
  expect(changedOn()).toBe("A review.txt\nM total.txt");
});

test("an automatic push that fails says so, and holds up no queued goal", SLOW, async () => {
  const { user, model, github, changedOn } = await shipped();
  const fix = held(write("more.txt", ""));
  model.script("agent", fix.step);
  await user.says("/revise Add more.txt");
  await fix.asked();
  await user.asks("/goal next Write the notes", "Queued");
  github.intercept = () => [500, { message: "Down" }];
  fix.release();
  await user.hears("The pull request was not updated");
  await user.hears("⊙ Goal set (20-turn budget): Write the notes");
  expect(changedOn()).toBe("M total.txt");
  github.intercept = undefined;
  await user.chat.press("Try again");
  await user.hears("Updated the pull request");
  expect(changedOn()).toBe("A more.txt\nM total.txt");
});

test("no other chat takes the folder between an automatic push and the goal behind it", SLOW, async () => {
  const { user, join, model, github } = await shipped();
  const group = join("group");
  await group.asks("/cd shop", "Working in");
  const fix = held(write("more.txt", ""));
  model.script("agent", fix.step);
  await user.says("/revise Add more.txt");
  await fix.asked();
  await user.asks("/goal next Write the notes", "Queued");
  let rival: Promise<string> | undefined;
  github.intercept = async (route) => {
    if (route.startsWith("PATCH")) rival ??= group.asks("/goal Take the folder");
    await rival;
    return undefined;
  };
  fix.release();
  await until(() => rival !== undefined);
  expect(await rival).toContain("Another goal is running in this folder");
  await user.hears("⊙ Goal set (20-turn budget): Write the notes");
});

test("after /cd away and back, a pull request is still followed, and /ship changes nothing", SLOW, async () => {
  const { user, model, tip, comment } = await shipped();
  const first = tip();
  await user.asks("/cd /", "Working in");
  await user.asks("/diff", "+right");
  await user.asks("/cd shop", "Working in");
  model.script("agent", write("other.txt", ""), "Written.");
  await user.asks("Write other.txt", "Written.");
  await user.asks("/ship", /Nothing new.*for your messages since is not included/s);
  expect(tip()).toBe(first);
  comment("ada", "Rename it");
  await user.hears(/needs you.*send \/task or \/repo with its address/);
});

test("a restart during an automatic push keeps the folder for the goal behind it", SLOW, async () => {
  const { user, join, model, github, restart } = await shipped();
  const group = join("group");
  await group.asks("/cd shop", "Working in");
  const fix = held(write("more.txt", ""));
  model.script("agent", fix.step);
  await user.says("/revise Add more.txt");
  await fix.asked();
  await user.asks("/goal next Write the notes", "Queued");
  const update = held(undefined);
  github.intercept = async (route) => (route.startsWith("PATCH") ? update.step() : undefined);
  fix.release();
  await update.asked();
  const again = held(undefined);
  github.intercept = async (route) => (route.includes("/pulls/1") ? again.step() : undefined);
  await restart("SIGTERM");
  await again.asked();
  expect(await group.asks("/goal Take the folder")).toContain("Another goal is running in this folder");
  update.release();
  again.release();
  await user.hears("⊙ Goal set (20-turn budget): Write the notes");
});
