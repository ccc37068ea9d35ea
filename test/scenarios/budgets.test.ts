import { expect, test } from "vitest";
import { verdict } from "../support/fake-model.ts";
import { fileOf, rolesOf, shell, updateGoal } from "../support/loop.ts";
import { scene } from "../support/scene.ts";

const notYet = { ...verdict("continue", "not yet"), usage: { input: 100, output: 0 } };

test("a budget cuts a turn short between calls, gives one wrap-up without tools, and can be extended", async () => {
  const { user, model, bot } = await scene();
  const usage = { input: 9000, cached: 7000, output: 1000 };
  model.always("agent", () => ({ ...shell(`echo ${model.requests.length} >> log`), text: "Halfway.", usage }));
  model.script("judge", notYet);
  expect(await user.asks("/goal:10k Work", "◔ Goal budget reached")).toContain("15.1k of 10k tokens");
  expect(rolesOf(model.requests)).toBe("agent agent agent agent agent judge");
  expect(model.requests[4].last).toContain("wrap up");
  expect(fileOf(bot, "log")).toBe("1\n2\n3\n4\n");
  await user.asks("/goal status", "Status: budget_limited");

  model.script("agent", { text: "Finished.", usage: null });
  await user.asks("/goal extend 200k", "▶ Goal resumed");
  expect((await user.hears("✓ Goal achieved")).text).toContain("(estimated)");
});

test("cost and time limits end in a wrap-up too, which the judge may still find done", async () => {
  const { user, model } = await scene("telegram", { env: { GOALPOST_PRICES: "1,1,1" } });
  model
    .script("agent", { text: "Costly.", usage: { input: 10, output: 10, cost: 2.5 } })
    .script("judge", notYet, notYet);
  expect(await user.asks("/goal Work\ncost: $2", "◔")).toMatch(/\$2\.50 of \$2.*\/goal extend \$2/);
  await user.asks("/goal extend $2", "✓ Goal achieved");

  model.script("agent", shell("sleep 1.1"), "That was all.");
  await user.asks("/goal Hurry\ntime: 1s", "✓ Goal achieved");
  expect(model.seen("agent").at(-1)?.last).toContain("wrap up");

  model.script("agent", updateGoal("wait", { seconds: 3600 })).always("judge", notYet);
  await user.asks("/goal Doze\ntime: 1s", "◔ Goal budget reached");
});

test("the turn limit pauses; extend adds to the count and resume starts it anew", async () => {
  const { user, model } = await scene("telegram", { env: { GOALPOST_MAX_TURNS: "2" } });
  model.always("judge", notYet);
  await user.asks("/goal Work", "⏸ Goal paused — 2/2 turns used");
  await user.asks("/goal extend 1 turn", "⏸ Goal paused — 3/3 turns used");
  await user.asks("/goal resume", "↻ Continuing toward goal (1/3)");
  await user.hears("⏸");
  await user.asks("/goal log", "Turn 6 ·");
  expect(model.seen("agent")).toHaveLength(6);
});
