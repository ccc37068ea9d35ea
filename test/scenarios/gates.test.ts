import { expect, test } from "vitest";
import { verdict } from "../support/fake-model.ts";
import { fileOf, rolesOf, shell } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

test("gates run in order, the first failure is the next prompt, and only the same failure counts", async () => {
  const files = { "check.sh": "seq 5000; cat state; grep -q fixed state || exit 7", state: "two errors" };
  const { user, model, bot } = await scene("telegram", { files });
  model.script("agent", "Tried.", "Tried.", shell("echo one error > state"), "Better.");
  await user.asks("/goal Work\ngate: sh check.sh\ngate: touch second", "(1/20): gate failed (exit 7): sh check.sh");
  await user.hears("⏸ Goal paused — the same failure 3 times");
  await user.asks("/goal status", "Turns: 5/20");
  const prompt = model.requests[1].last;
  expect(prompt).toMatch(/exit 7\): sh check.sh[\s\S]*5000\ntwo errors/);
  expect(prompt).not.toContain("\n4000\n");
  expect([fileOf(bot, "second"), model.seen("judge")]).toEqual([undefined, []]);

  model.script("agent", shell("echo fixed > state"), "Fixed.");
  expect(await user.asks("/goal resume", "✓ Goal achieved")).toContain("Gate touch second: exit 0");
  expect(await user.asks("/goal log")).toMatch(/Turn 5 · gate failed \(exit 7\).*\nTurn 6 · done: .* tokens · \d+s/);
});

test("gates, subgoals and terms change by command, and bad input changes nothing", async () => {
  const { user, model, bot } = await scene("terminal");
  model.script("judge", verdict("continue", "more"));
  await user.asks("/goal Work\nverify: by eye\nturns: 1", "⏸");
  await user.asks("/goal gate add true", "Gate 1 added");
  await user.asks(
    "/goal gate add --retries 1 --timeout 1s trap 'exit 0' TERM; sleep 600",
    "TERM; sleep 600 (1 attempt, 1s timeout)",
  );
  await user.asks("/goal gate remove 1", "Removed 1 gate: true");
  for (const text of ["one", "two", "remove 1"]) await user.asks(`/subgoal ${text}`);
  expect(await user.asks("/subgoal")).toBe("Subgoal 1: two");
  expect(await user.asks("/goal edit verify: by test")).toContain("Goal edited: Work\nVerify: by test");
  await user.asks("/goal edit Work harder", "Goal edited: Work harder\nVerify: by test");

  const before = await user.asks("/goal show");
  const refusals = {
    "/goal gate remove 9": "no gate 9",
    "/goal gate add": "command",
    "/goal gate add --timeout soon true": "soon",
    "/subgoal remove 9": "no subgoal 9",
    "/goal edit budget: lots": "lots",
    "/goal:lots Other": "lots",
    "/goal Other\ncost: $2": "GOALPOST_PRICES",
    "/goal Other\nskills: juggling": "juggling",
    "/goal extend 200k": "no token budget",
    "/goal wait 99999999": "No process 99999999",
    "/goal unwait": "not waiting",
    "/goal resum": "/goal resume",
    "/undo 9": "turn 9",
    [`/goal ${"long ".repeat(3400)}`]: /16,?000/,
  };
  for (const [text, reason] of Object.entries(refusals)) {
    const reply = await user.asks(text);
    expect(reply).toMatch(reason);
    expect(reply).not.toContain("\n");
  }
  expect(await user.asks("/goal show")).toBe(before);

  await user.asks("/goal gate add touch later", "Gate 2 added");
  expect(await user.asks("/goal resume", "⏸")).toContain("timed out");
  expect(fileOf(bot, "later")).toBeUndefined();
  await user.asks("/goal log", "Turn 2 · gate failed (timed out)");
  expect(rolesOf(model.requests)).toBe("agent judge agent");
  await user.asks("/goal gate clear", "Removed 2 gates");
  await user.asks("/goal gate list", "no gates");
  await user.asks("/subgoal clear", "Removed 1 subgoal");
});

test("queued goals start one after another, and the log remembers them", async () => {
  const { user, model } = await scene();
  model.script("judge", verdict("blocked", "say when"));
  await user.asks("/goal First", "⛔");
  await user.asks("/goal next Second\ngate: true", "Queued (1");
  await user.asks("/goal:50k next Third", "Queued (2");
  expect(await user.asks("/goal next")).toBe("Next 1: Second\nNext 2: Third");
  await user.asks("Now", "✓ Goal achieved");
  await user.hears("⊙ Goal set (20-turn budget): Second");
  await user.hears("Gate true: exit 0");
  await user.hears("⊙ Goal set (100-turn budget): Third");
  await user.hears("✓ Goal achieved");
  expect(await user.asks("/goal log")).toMatch(
    /Third — complete\nTurn 1 .*\n\nEarlier goals:\n· Second — complete.*\n· First/,
  );
});

test("gates and commands that fill every slot hold up other goals, but no user's question", SLOW, async () => {
  const env = { GOALPOST_CONCURRENCY: "2", GOALPOST_WORKSPACE: undefined };
  const { user, model, join } = await scene("telegram", { env });
  const [building, queued, asking] = [join(), join(), join()];
  model.always("agent", ({ last }) => (last.includes("Build") ? shell("sleep 120") : "Here."));
  model.script("agent", shell("touch begun"));
  await user.asks("/goal Test\ngate: test -e begun && sleep 120");
  await until(() => model.seen("agent").length > 0);
  await building.asks("/goal Build");
  await until(async () => (await user.asks("/goal status", "Status")).includes("Now: gate"));
  await until(async () => (await building.asks("/goal status", "Status")).includes("Now: shell"));
  await queued.asks("/goal Wait your turn");
  await asking.asks("Anyone there?", "Here.");
  await asking.asks("Still there?", "Here.");
  expect(model.requests.filter(({ text }) => text.includes("Wait your turn"))).toEqual([]);
});

test("a gate runs as in CI, and one tap gives a slow gate more time", SLOW, async () => {
  const files = { "check.sh": '[ "$CI" ] || sleep 600; sleep 1.5' };
  const { user } = await scene("telegram", { files });
  const paused = await user.asks("/goal Work\ngate: --retries 1 --timeout 1s sh check.sh", "⏸");
  expect(paused).toContain("timed out at its limit of 1s");
  await user.chat.press("Allow 4s");
  await user.hears("sh check.sh may now take 4s");
  await user.hears("✓ Goal achieved");
});
