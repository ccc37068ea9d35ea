import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { needingTest, shipped } from "../support/forge/shipped.ts";
import { shell, write } from "../support/loop.ts";
import { SLOW } from "../support/slow.ts";

const RED = { name: "test", conclusion: "failure" };
const GREEN = { name: "test", conclusion: "success" };

test("a fine-grained token sees a red job, and the agent gets its log on the newest base", SLOW, async () => {
  const { user, model, github, bob, tip, buzzes, changedOn } = await shipped({
    before(scene) {
      needingTest(scene);
      scene.github.isFineGrained = true;
    },
  });
  bob.push({ "rate.txt": "20\n" });
  const leaked = `ghp_${"a1B2c3D4e5".repeat(4).slice(0, 36)}`;
  model.script("agent", shell("cat rate.txt > tax.txt"));
  github.ci.run(tip(), { ...RED, log: `${"noise\n".repeat(50_000)}${leaked} ${github.token}\ntax.txt is missing` });
  await user.hears("Updated the pull request");
  const { text } = model.seen("agent").at(-1) ?? expect.fail();
  expect(text).toContain("tax.txt is missing");
  expect(text).not.toMatch(/ghp_[am]/);
  expect(text.length).toBeLessThan(30_000);
  expect([changedOn(), github.git("show", `${tip()}:tax.txt`)]).toEqual(["A tax.txt\nM total.txt", "20"]);
  expect(github.git("merge-base", "main", tip())).toBe(github.git("rev-parse", "main"));

  github.ci.run(tip(), GREEN);
  await user.hears("Ready to merge");
  expect(buzzes()).toEqual([expect.stringContaining("Ready to merge")]);
  expect(user.messages().filter(({ text }) => text.startsWith("⚠"))).toHaveLength(1);
});

test("a red check that the agent leaves is run once more, and is then raised once", SLOW, async () => {
  const { user, model, github, tip, buzzes, looksTwice, restart } = await shipped({ before: needingTest });
  const { jobs } = github.ci.run(tip(), [{ ...RED, conclusion: "cancelled" }, { name: "docs" }]);
  await user.hears("The agent has changed nothing");
  await looksTwice();
  jobs[1].conclusion = "success";
  await user.hears(/still red, and needs you: test.*a rerun has failed too/);
  await restart("SIGTERM");
  await looksTwice();
  expect([github.ci.reruns, model.seen("agent").length, buzzes().length]).toEqual([["test"], 3, 1]);
  expect(user.messages().filter(({ text }) => text.includes("Goal achieved"))).toHaveLength(1);
  expect(await user.asks("/goal status")).toMatch(/Checks: test failed; 1 passed\nReviews: none\nA check has failed/);
  expect(await user.asks("/merge")).toContain("A check has failed: test");

  // A newer run of the workflow leaves the old failure in GitHub's list.
  github.ci.run(tip(), GREEN);
  await user.hears("Ready to merge");
});

test("a check that passes on its rerun needs nobody, and one that cannot be rerun is raised", SLOW, async () => {
  const { user, model, github, tip, buzzes } = await shipped({ before: needingTest });
  github.ci.onRerun = () => GREEN;
  github.ci.run(tip(), RED);
  await user.hears("Ready to merge");
  expect(buzzes()).toHaveLength(1);
  github.rights.actions = "read";
  github.ci.run(tip(), { ...RED, name: "lint" });
  await user.hears(/\(1 of 3\): the check lint failed/);
  await user.hears(/still red, and needs you: lint.*I cannot run it again/);

  model.script("agent", write("lint.txt", ""));
  await user.asks("/revise Mend the lint", "Updated the pull request");
  await user.asks("/goal status");
  clock.jump(7 * 3_600_000);
  expect(await user.hears("is not ready after 6 hours")).toMatchObject({ loud: true });
});

test("an automatic push that fails is tried again, and is raised if it keeps failing", SLOW, async () => {
  const { user, model, github, buzzes, changedOn } = await shipped({ before: needingTest });
  let refusals = 2;
  const refusing = (route: string) =>
    route.endsWith("git-receive-pack") && refusals-- > 0 ? Promise.reject() : undefined;
  github.delay = refusing;
  model.script("agent", write("more.txt", ""));
  github.say(1, "ada", "Add more.txt");
  await user.hears(/⚠ The pull request was not updated.*I will try again/s);
  await user.hears("Updated the pull request");
  expect([changedOn(), buzzes()]).toEqual(["A more.txt\nM total.txt", []]);

  refusals = Infinity;
  model.script("agent", write("most.txt", ""), '<reply thread="1">Added.</reply>');
  github.say(1, "ada", "Add most.txt");
  const message = await user.hears("I have tried 4 times, so this needs you");
  expect([message.loud, github.lists.comments.length]).toEqual([true, 2]);
  expect(await user.asks("/merge")).toContain("The goal has newer work");
  refusals = 0;
  await user.chat.press("Try again", { message });
  await user.hears("Updated the pull request");
  await expect.poll(() => github.lists.comments.at(-1).body, { timeout: 30_000 }).toContain("Added.");
});

test("the jobs of two workflows are two checks, though they share a name", SLOW, async () => {
  const { user, model, github, tip } = await shipped({ before: needingTest });
  github.ci.onRerun = () => ({ name: "test", conclusion: "success" });
  const [slow] = github.ci.run(tip(), { name: "test", log: "a real fault" }, { workflow: "e2e" }).jobs;
  github.ci.run(tip(), { name: "test", conclusion: "failure", log: "chance" }, { workflow: "unit" });
  await user.hears("once more");
  slow.conclusion = "failure";
  await user.hears("The agent has changed nothing");
  expect(model.seen("agent").at(-1)?.text).toContain("a real fault");
});
