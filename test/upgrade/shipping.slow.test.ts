import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { countOf } from "../support/faults.ts";
import { colleague } from "../support/forge/scene.ts";
import { fileOf, write } from "../support/loop.ts";
import { until } from "../support/until.ts";
import { sceneFrom } from "./fixtures.ts";

const DAY_MS = 86_400_000;

async function withForge(name: string, options = {}) {
  const made = await sceneFrom(name, options);
  const { github, people, bot } = made;
  // The fixtures leave out git's reflog, whose first line tells the release's clone from one of the user's.
  const [mirror] = readdirSync(join(bot.dataDir, "repositories"));
  const head = readFileSync(join(bot.workspace, "shop/.git/refs/heads/main"), "utf8").trim();
  const source = join(bot.dataDir, "repositories", mirror);
  bot.write({
    "shop/.git/logs/HEAD": `${"0".repeat(40)} ${head} Ada <ada@example.com> 1 +0000\tclone: from ${source}\n`,
  });
  const pull = github.pulls.at(-1);
  const looks = () => github.requests.filter((route) => route === `GET /issues/${pull.number}/comments`).length;
  const looksTwice = (from = looks()) => until(() => looks() >= from + 2);
  const pushed = (file: string) => github.git("show", `${github.pulls.at(-1).branch}:${file}`);
  return { ...made, user: people.user, pull, looksTwice, pushed };
}

test("a followed pull request ignores the comment that was dealt with, and a new one is fixed and pushed", async () => {
  const { user, model, github, start, pull, looksTwice, pushed } = await withForge("format-1-followed");
  const tip = github.git("rev-parse", pull.branch);
  await start();
  await user.hears("Ready to merge into main: Fix the total\nDoubtful: see");
  await looksTwice();
  expect([model.requests.length, user.messages().length]).toEqual([0, 1]);

  model.script("agent", write("total.txt", "right, in euros, with tax\n"));
  github.lists.comments.push({ id: 2, user: { login: "ada" }, body: "Add the tax" });
  await user.hears("↺ Goal reopened for its pull request (2 of 3): ada commented");
  await user.hears("✓ Goal achieved");
  await user.hears(`Updated the pull request: ${github.url}/ada/shop/pull/2`);
  expect(model.seen("agent")[0].last).toContain("Add the tax");
  expect([pushed("total.txt"), github.git("rev-parse", `${pull.branch}^`)]).toEqual(["right, in euros, with tax", tip]);

  await user.asks("/goals", /Fix the total — .*pull\/2.*Write the news — .*, earlier here/s);
  await user.asks("/diff earlier 1", /NEWS\.md.*Open on Sundays/s);
  Object.assign(pull, { state: "closed", merged_at: "2030-01-01" });
  await user.hears("The pull request is merged");
});

test("the release's clone moves to the newest base for the next goal, without a closed request's work", async () => {
  const { user, model, bot, github, start, pull } = await withForge("format-1-followed");
  pull.state = "closed";
  await start();
  await user.hears("The pull request is closed");
  colleague(github.bare).push({ "hours.txt": "9-5\n" });
  model.script("agent", write("hours.txt", "9-6\n"));
  await user.asks("/goal Stay open longer", "✓ Goal achieved");
  expect(await user.asks("/ship")).toBe(`Opened a pull request: ${github.url}/ada/shop/pull/3`);
  expect(fileOf(bot, "shop/total.txt")).toBe("wrong\n");
});

test("following still ends two weeks after the release shipped", async () => {
  const { user, start } = await withForge("format-1-followed", { ageMs: 15 * DAY_MS });
  await start();
  await user.hears("After 14 days I no longer follow the pull request");
});

test("a goal that a comment had reopened finishes, and is pushed unasked", async () => {
  const { user, model, start, looksTwice, pushed } = await withForge("format-1-reopened");
  model.script("agent", write("total.txt", "right, in euros\n"));
  await start();
  await user.hears("✓ Goal achieved");
  await user.hears("Updated the pull request");
  expect(pushed("total.txt")).toBe("right, in euros");
  expect(model.seen("judge")[0].text).toContain("Name the currency");
  await looksTwice();
  expect(countOf(user.messages(), "Goal reopened")).toBe(0);
});

test("an unshipped goal is shipped with its proof, also after a later goal", async () => {
  const { user, github, start, pushed } = await withForge("format-1-unshipped");
  await start();
  await user.asks("/repo", "the last goal's work is not shipped");
  await user.asks("/goal Look around", "✓ Goal achieved");
  await user.chat.press("Open PR", { message: user.earlier("Open PR") });
  await user.hears("Opened a pull request");
  expect(github.pulls).toMatchObject([
    { title: "Update total.txt", draft: false, body: expect.stringContaining("sh test/check.sh") },
  ]);
  expect(pushed("total.txt")).toBe("right");
});

test("the next goal's pull request does not take in an unshipped goal's files unnamed", async () => {
  const { user, model, github, start } = await withForge("format-1-unshipped");
  await start();
  model.script("agent", write("total.txt", "right, with tax\n"));
  await user.asks("/goal Add the tax", "✓ Goal achieved");
  await user.asks("/ship", "/pull/2");
  const [first, second] = github.pulls;
  expect([first.title, second.title, second.base]).toEqual(["Update total.txt", "Add the tax", first.branch]);
});

test("an unshipped goal that is shipped, edited and merged leaves the clone", async () => {
  const { user, bot, github, start } = await withForge("format-1-unshipped");
  await start();
  await user.asks("/ship", "Opened a pull request");
  colleague(github.bare).push({ "total.txt": "right, says Bob\n" }, github.pulls[0].branch);
  github.merge(1, "squash");
  await user.hears("The pull request is merged");
  await user.asks("/goal Look around", "✓ Goal achieved");
  expect(fileOf(bot, "shop/total.txt")).toBe("right, says Bob\n");
});

test("a file that the release put back outside a turn, as after a conflict, stays in the pull request", async () => {
  const { user, model, bot, github, store, start, pull, pushed } = await withForge("format-1-followed");
  colleague(github.bare).push({ "prices.txt": "1\n" }, pull.branch);
  bot.write({ "shop/prices.txt": "1\n" });
  const record = await store.record("telegram:2000");
  const [commit, tree] = github.git("rev-parse", pull.branch, `${pull.branch}^{tree}`).split("\n");
  await store.put("chat:telegram:2000", JSON.stringify({ ...record, shipment: { ...record.shipment, commit, tree } }));
  const [mirror] = readdirSync(join(bot.dataDir, "repositories"));
  github.git("push", "-q", join(bot.dataDir, "repositories", mirror), `+${commit}:refs/heads/${pull.branch}`);
  await start();
  model.script("agent", write("total.txt", "right, with tax\n"));
  github.lists.comments.push({ id: 2, user: { login: "ada" }, body: "Add the tax" });
  expect((await user.hears("Updated the pull request")).text).not.toContain("not included");
  expect([pushed("total.txt"), pushed("prices.txt")]).toEqual(["right, with tax", "1"]);
});

test("a pull request that failed is opened by the next /ship, on the branch that was pushed", async () => {
  const { user, github, start, pushed } = await withForge("format-1-pull-failed");
  const branches = github.git("for-each-ref", "refs/heads");
  await start();
  await user.asks("/ship", "Opened a pull request");
  expect([pushed("total.txt"), github.git("for-each-ref", "refs/heads")]).toEqual(["right", branches]);
});

test("a checkout that has moved on is not shipped over its old branch, and takes a new goal", async () => {
  const { user, model, bot, github, start, pull, pushed } = await withForge("format-1-checkout-left");
  await start();
  pull.state = "open";
  await user.asks("/ship", "The checkout has moved on");
  expect([pushed("total.txt"), fileOf(bot, "shop/total.txt")]).toEqual(["right", "wrong\n"]);

  model.script("agent", write("NEWS.md", "Open on Sundays.\n"));
  await user.asks("/goal Write the news", "✓ Goal achieved");
  await user.asks("/ship", `Opened a pull request: ${github.url}/ada/shop/pull/2`);
  expect(pushed("NEWS.md")).toBe("Open on Sundays.");
});
