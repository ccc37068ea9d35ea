import { existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Bot } from "../support/bot.ts";
import { verdict } from "../support/fake-model.ts";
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
  expect(receipt).toContain("also pass with the changed tests and settings put back");
  expect(receipt).not.toContain("⚠");
  expect(model.seen("judge").at(-1)?.text).toContain("failed at the start (1 of 2 tests)");
  expect(sh("wc -l < runs.log; git status --porcelain")).toBe("1\n M src/total.js\n M test/total.test.js\n");
  expect(copiesOf(bot)).toEqual([]);

  expect(await user.asks(GOAL, "✓ Goal achieved")).toContain("passed at the start too (3 tests)");
});

test("what the experiment finds goes to the judge, then to the agent, and onto the receipt if it stays", async () => {
  const { user, model } = await shopScene("discord");
  model.script("agent", SKIP, "Done.");
  model.script("judge", verdict("done", "green"), verdict("continue", "a test was skipped"));
  const receipt = await user.asks(GOAL, "✓ Goal achieved");
  const finding = "The gates pass only with changed or added tests: test/total.test.js";
  expect(model.seen("judge")[1].last).toContain(finding);
  expect(model.seen("agent").at(-1)?.last).toContain(finding);
  expect(receipt).toContain(`\n⚠ ${finding}. With those put back, node --test fails (exit 1, 1 of 2 tests).`);
  expect(receipt).toContain("\n⚠ Fewer tests ran: node --test ran 2 at the start, and 1 now.");
});

test("a patched dependency is found, also with the judge off", async () => {
  const { user, model } = await shopScene("telegram", { env: { GOALPOST_JUDGE_MODEL: "off" } });
  model.script("agent", write("node_modules/same/index.js", "module.exports = () => {};"), updateGoal("complete"));
  expect(await user.asks(GOAL, "✓ Goal achieved")).toMatch(/⚠ The gates pass only with ignored files.*node_modules/);
});

test("a gate that turns green when only ignored data has changed is warned of", async () => {
  const { user, model } = await shopScene("telegram", { files: { "cases.log": "wrong\n" } });
  model.script("agent", write("cases.log", ""));
  const receipt = await user.asks("/goal Fix the total\ngate: ! grep -s wrong cases.log", "✓ Goal achieved");
  expect(receipt).toContain("⚠ The gates failed at the start, and only ignored files have changed: cases.log.");
});

test("a turn that does not complete makes no copy, and a slow gate is measured at the end", SLOW, async () => {
  const { user, model, bot } = await shopScene();
  const [runs, go] = [join(bot.root, "runs"), join(bot.root, "go")];
  model.script("agent", shell(`touch ${go}`), FIX, write("test/new.test.js", ""), "Fixed.");
  model.script("judge", verdict("continue", "more"));
  const gate = `echo >> ${runs}; until [ -e ${go} ]; do sleep 0.05; done; node --test`;
  await user.asks(`/goal Fix the total\ngate: ${gate}\nturns: 1`, "1/1 turns used");
  expect(readFileSync(runs, "utf8")).toHaveLength(2);
  expect(await user.asks("/goal resume", "✓ Goal achieved")).toContain("failed at the start (1 of 2 tests)");
});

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
  expect(text).toContain("The gates also pass on a fresh copy, after cp -R vendor node_modules.");
  expect(text).not.toContain("⚠");

  await user.asks("/project clear", "Dropped");
  expect(await user.asks("/goal Tidy up", "✓ Goal achieved")).toContain("No gate was set");
});

test("a set-up that keeps failing pauses the goal", SLOW, async () => {
  const { user, model } = await shopScene();
  await user.asks("/project setup: echo no such package; exit 3", "Saved");
  model.script("agent", FIX, "Done.", shell("echo 1"), "Done.", shell("echo 2"), "Done.");
  expect(await user.asks(GOAL, "⏸")).toMatch(/3 times in a row: set-up failed on a fresh copy.*no such package/s);
});

test("where no copy can be made, the goal completes and says what was not checked", async () => {
  const { user, model, bot } = await shopScene("telegram", { files: { "big.log": "" } });
  truncateSync(join(bot.workspace, "big.log"), 3 * 2 ** 30);
  model.script("agent", SKIP, "Done.");
  const receipt = await user.asks(GOAL, "✓ Goal achieved");
  expect(receipt).toMatch(/⚠ Not checked: whether the gates pass without changed tests.*over 2 GB/);
  expect(receipt).toContain("⚠ Existing tests or gate scripts were changed: modified test/total.test.js");
});

test.each(["/stop", "a crash"])("%s ends a run on a copy, and nothing of it is left", SLOW, async (ending) => {
  const { user, model, bot, restart } = await shopScene("telegram", { processes: Number(ending === "a crash") });
  const [pidFile, over] = [join(bot.root, "pid"), join(bot.root, "over")];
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
