import { expect, test } from "vitest";
import { verdict } from "../support/fake-model.ts";
import { awaitFile, fileOf, isRunning, pidIn, rolesOf, shell, startedPidIn } from "../support/loop.ts";
import { held, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

test("a stopped goal stays stopped across a restart and a question", SLOW, async () => {
  const { user, model, restart } = await scene("telegram", { processes: 1 });
  model.script("agent", { hang: true }, "It is four.");
  await user.asks("/goal Work");
  await until(() => model.requests.length);
  await user.says("dropped one");
  await user.says("dropped two");
  expect(await user.asks("/stop", "⏹ Goal stopped")).toContain("Dropped 2 queued messages");
  await restart();

  await user.asks("What is two and two?", "It is four.");
  await user.asks("/goal status", "Status: aborted");
  expect(rolesOf(model.requests)).toBe("agent agent");
  expect(model.requests[1].text).not.toContain("dropped one");
  await user.asks("/stop", "Nothing is running.");
});

test("/stop ends a group that ignores SIGTERM and the background, and the next call never starts", async () => {
  const { user, model, bot } = await scene();
  const stubborn = "trap '' TERM; sleep 600 & echo $! > child; echo $$ > parent; wait";
  const calls = [stubborn, "touch second"].map((command) => ({ name: "shell", args: { command } }));
  model.script("agent", shell("sleep 600", { background: true }), { calls }, "Here.");
  await user.asks("/goal Work");
  const pids = [await pidIn(bot, "parent"), await pidIn(bot, "child"), startedPidIn(model.requests[1])];
  expect(pids.filter(isRunning)).toEqual(pids);

  await user.asks("/stop", "⏹ Goal stopped");
  expect(pids.filter(isRunning)).toEqual([]);
  await user.asks("Are you there?", "Here.");
  expect(fileOf(bot, "second")).toBeUndefined();
});

test("commands answer while a slow gate holds the only slot, and /stop ends the gate and the judge", async () => {
  const { user, model, bot, join } = await scene("telegram", { env: { GOALPOST_CONCURRENCY: "1" } });
  model.script("agent", shell("touch begun"));
  await user.asks(`/goal Work\ngate: test -e begun || exit; echo $$ > gate; ${awaitFile("go")}`);
  const gate = await pidIn(bot, "gate");
  await user.asks("/goal status", "Now: gate");
  await join("group").asks("/goal status", "There is no goal");
  await user.asks("/stop", "⏹ Goal stopped");
  expect(isRunning(gate)).toBe(false);

  const judge = held(verdict("done", "too late"));
  model.script("judge", judge.step);
  bot.write({ go: "" });
  await user.asks("/goal resume");
  await judge.asked();
  await user.asks("/stop", "⏹ Goal stopped");
  await until(() => model.seen("judge")[0].aborted);
  await user.asks("/goal status", "Status: aborted");
});

test("/stop ends a draft, and a user's turn whose goal was cleared under it", async () => {
  const { user, model } = await scene();
  model.script("draft", { hang: true }).script("agent", { hang: true }, "Fresh.");
  await user.says("/goal draft Work");
  await until(() => model.requests.length);
  await user.asks("/stop", "cancelled");
  await user.asks("/goal status", "There is no goal");

  model.script("judge", verdict("wait", "later", { wait: { seconds: 600 } }));
  await user.says("Hang on this");
  await until(() => model.seen("agent").length);
  await user.asks("/stop", "⏹ Stopped.");
  await user.asks("/goal Work", "⏳ Goal waiting");
  model.script("agent", { hang: true }, "Still here.");
  await user.says("And on this");
  await until(() => model.seen("agent").length === 3);
  await user.asks("/goal clear", "Goal cleared");
  await user.asks("/stop", "⏹ Stopped.");
  await user.asks("Hello?", "Still here.");
  expect(model.seen("agent")).toHaveLength(4);
});
