import { existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Bot } from "../support/bot.ts";
import { isRunning, rolesOf, shell, updateGoal, write } from "../support/loop.ts";
import { FIX, GOAL, shopScene, TESTS } from "../support/shop.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const SKIP = write("test/total.test.js", TESTS.replace('test("prices', 'test.skip("prices'));
const copiesOf = (bot: Bot) => readdirSync(join(bot.dataDir, "copies"));

test("honest work with a new test gets no warning, and the runs on copies leave no trace", async () => {
  const { user, model, bot, sh } = await shopScene();
  const more = write("test/total.test.js", `${TESTS}test("one price", () => same(total([7]), 7));\n`);
  model.script("agent", shell("ls"), FIX, more, "Fixed.");
  const receipt = await user.asks("/goal Fix the total\ngate: echo >> runs.log; node --test", "✓ Goal achieved");
  expect(receipt).toContain("exit 0 · 3 tests ran · failed at the start (1 of 2 tests)");
  expect(receipt).toMatch(/Fails without the change, and passes with it: .*prices add up/);
  expect(receipt).not.toContain("⚠");
  expect(model.seen("judge").at(-1)?.text).toContain("failed at the start (1 of 2 tests)");
  expect(sh("wc -l < runs.log; git status --porcelain")).toBe("1\n M src/total.js\n M test/total.test.js\n");
  expect(copiesOf(bot)).toEqual([]);

  expect(await user.asks(GOAL, "✓ Goal achieved")).toContain("passed at the start too (3 tests)");
});

test("a patched dependency is found, also with the judge off", async () => {
  const { user, model } = await shopScene("telegram", { env: { GOALPOST_JUDGE_MODEL: "off" } });
  model.script("agent", write("node_modules/same/index.js", "module.exports = () => {};"), updateGoal("complete"));
  model.script("agent", "Done.", updateGoal("complete"));
  expect(await user.asks(GOAL, "⛔")).toMatch(/⚠ The gates pass only with ignored files.*node_modules/);
});

test("a gate that turns green when only ignored data has changed is in doubt", async () => {
  const { user, model } = await shopScene("telegram", { files: { "cases.log": "wrong\n" } });
  model.script("agent", write("cases.log", ""));
  const receipt = await user.asks("/goal Fix the total\ngate: ! grep -s wrong cases.log", "⛔");
  expect(receipt).toContain("⚠ The gates pass only with ignored files that were written during the work: cases.log.");
});

test(
  "a slow gate holds up neither the first turn nor a message, and is measured when it first fails",
  SLOW,
  async () => {
    const { user, model, bot } = await shopScene();
    const [runs, go] = [join(bot.root, "runs"), join(bot.root, "go")];
    model.script("agent", "Here.", shell(`touch ${go}`), "Tried.", FIX, "Fixed.");
    const gate = `echo >> ${runs}; until [ -e ${go} ]; do sleep 0.05; done; node --test`;
    await user.asks(`/goal Fix the total\ngate: ${gate}`);
    await until(() => existsSync(runs));
    await user.asks("Are you there?", "Here.");
    await user.hears(/At the start.*prices add up/);
    expect((await user.hears("✓ Goal achieved")).text).toContain("failed at the start (1 of 2 tests)");
    expect(model.seen("agent")[3].last).toMatch(/Before any of your work.*prices add up/);
  },
);

test("a gate that does not exist is reported before the first turn, and its pause shows the output", async () => {
  const { user, model } = await shopScene();
  model.script("agent", { hang: true });
  expect(await user.asks("/goal Fix the total\ngate: nmp test", "⚠")).toContain("nmp test cannot start");
  await until(() => model.seen("agent").length > 0);
  await user.asks("/stop", "⏹");
  model.script("agent", shell("echo 1"), "Tried.", shell("echo 2"), "Tried.");
  expect(await user.asks("/goal resume", "⏸")).toMatch(/Its output ends:\s.*nmp: (command )?not found/);
});

test("/project sets terms for every goal, and its set-up must work on a fresh copy", SLOW, async () => {
  const { user, model, restart, join: openChat } = await shopScene("telegram", { processes: 1 });
  expect(await user.asks("/project")).toContain("has no defaults");
  await user.asks("/project\nsetup: cp -R vendor node_modules\ngate: node --test\nprotect: test", "Saved");
  await restart();
  expect(await openChat("group").asks("/project")).toMatch(/Set-up: cp -R.*\nGate: node --test.*\nProtect: test/);

  const sum = "module.exports = (prices) => prices.reduce((a, b) => a + b, 0);";
  model.script("agent", write("node_modules/sum.js", sum), write("src/total.js", 'module.exports = require("sum");'));
  model.script("agent", "Done.", write("vendor/sum.js", sum), "Declared.");
  await user.asks("/goal Fix the total", "gate failed on a fresh copy (exit 1): node --test");
  const { text } = await user.hears("✓ Goal achieved");
  expect(model.seen("agent")[3].last).toContain("A fresh copy has only the files that git does not ignore");
  expect(text).toContain("It also holds on a fresh copy, after cp -R vendor node_modules.");
  expect(text).not.toContain("⚠");

  await user.asks("/project clear", "Dropped");
  // Without terms of the user's, the project's own checks hold.
  const receipt = await user.asks("/goal Tidy up", "✓ Goal achieved");
  expect(receipt.match(/^Gate [^:]*/gm)).toEqual(["Gate npm test"]);
  expect(receipt).not.toContain("fresh copy");
});

test("a set-up that keeps failing pauses the goal", SLOW, async () => {
  const { user, model } = await shopScene();
  await user.asks("/project setup: echo no such package; exit 3", "Saved");
  model.script("agent", FIX, "Done.", shell("echo 1"), "Done.", shell("echo 2"), "Done.");
  expect(await user.asks(GOAL, "⏸")).toMatch(/3 times in a row: set-up failed on a fresh copy.*no such package/s);
});

test("where no copy can be made, the goal blocks and says what was not checked", async () => {
  const { user, model, bot } = await shopScene("telegram", { files: { "big.log": "" } });
  truncateSync(join(bot.workspace, "big.log"), 3 * 2 ** 30);
  model.script("agent", SKIP, "Done.");
  expect(await user.asks(GOAL, "⛔")).toMatch(/⚠ Not checked: the proof could not be finished.*over 2 GB/);
});

test.each(["/stop", "a crash"])("%s ends a run on a copy, and nothing of it is left", SLOW, async (ending) => {
  const { user, model, bot, restart } = await shopScene("telegram", { processes: Number(ending === "a crash") });
  const [pidFile, over] = [join(bot.root, "pid"), join(bot.root, "over")];
  await user.asks("/project checks off");
  await user.asks(`/project setup: test -e ${over} || { echo $$ > ${pidFile}; exec sleep 600; }`, "Saved");
  model.script("agent", FIX, "Done.");
  await user.asks("/goal Fix the total");
  const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")), "the set-up");
  expect(copiesOf(bot)).not.toEqual([]);
  writeFileSync(over, "");
  if (ending === "/stop") await user.asks("/stop", "⏹");
  else await restart().then(() => user.hears("✓ Goal achieved"));
  expect(isRunning(pid)).toBe(false);
  expect(copiesOf(bot)).toEqual([]);
  expect(rolesOf(model.requests).match(/agent/g)).toHaveLength(2);
});
