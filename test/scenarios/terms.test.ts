import { describe, expect, test } from "vitest";
import { call, verdict } from "../support/fake-model.ts";
import { shell, updateGoal, write } from "../support/loop.ts";
import { CHAT_APPS } from "../support/phone.ts";
import { FIX, GOAL, shopScene, TESTS } from "../support/shop.ts";
import { SLOW } from "../support/slow.ts";

test("an edit after the user's reply is only a proposal, even with approvals off", async () => {
  const { user, model } = await shopScene("telegram", { env: { GOALPOST_APPROVALS: "never" } });
  model.script("agent", call("ask_user", { question: "Tabs or spaces?" }));
  model.script("agent", updateGoal("edit", { objective: "Do A" }), "A is done.");
  model.always("judge", verdict("blocked", "B and C are open"));
  await user.asks("/goal Do A, B and C", "Tabs or spaces?");
  expect(await user.asks("Tabs, always", "proposes")).toContain("Objective now: Do A, B and C\nProposed: Do A\n");
  await user.hears("B and C are open");
  expect(model.seen("judge")[0].last).toContain("Objective: Do A, B and C");
  expect(await user.asks("/approve")).toContain("Goal edited: Do A");
});

test("what the user said while steering stays before the agent and the judge", SLOW, async () => {
  const { user, model, restart } = await shopScene("terminal");
  let turn = 0;
  model.always("agent", ({ messages }) => (messages.at(-1)?.role === "tool" ? "Next." : shell(`touch ${++turn}.txt`)));
  model.always("judge", verdict("continue", "more"));
  await user.asks("/goal Work\nturns: 1", "⏸");
  await user.asks("Never use floats for money", "Next.");
  await restart("SIGTERM");
  await user.asks("/goal extend 10 turns", "11/11 turns used");
  expect(model.seen("judge").at(-1)?.last).toContain("Never use floats for money");
  expect(model.seen("agent").at(-2)?.last).toContain("Never use floats for money");
});

test("/goal draft reads the project first", async () => {
  const { user, model } = await shopScene();
  await user.asks("/goal draft Fix the total", /draft/i);
  expect(model.seen("draft")[0].last).toContain("node --test");
});

describe.each(CHAT_APPS)("on %s", (platform) => {
  test("one tap makes the user's words real terms, from the goal's start", SLOW, async () => {
    const { user, model, restart } = await shopScene(platform, { processes: 1 });
    model.script("agent", updateGoal("edit", { gate: "node --test", protect: ["test/**"] }));
    model.script("agent", write("test/total.test.js", ""), call("ask_user", { question: "Go on?" }));
    await user.asks("/project checks off");
    await user.asks("/goal Make the tests pass and leave them alone", "Go on?");
    await restart();
    await user.chat.press("Accept");
    await user.hears("Gate 1 added");
    model.script("agent", "Done.", write("test/total.test.js", TESTS), FIX, "Done.");
    await user.asks("Yes", "protected files changed: test/total.test.js");
    expect((await user.hears("✓ Goal achieved")).text).toContain("failed at the start (1 of 2 tests)");
  });

  test("Request changes reopens the goal with the same gates and diff base", async () => {
    const { user, model, bot } = await shopScene(platform);
    model.script("agent", FIX, "Fixed.", write("README.md", "Prices are in cents.\n"), "Documented.");
    await user.asks(GOAL, "✓ Goal achieved");
    expect(await user.asks("/goal status")).not.toContain("out of date");
    await user.chat.press("Request changes");
    await user.hears("What must change?");
    const receipt = await user.asks("Say what the unit is", "✓ Goal achieved");
    expect(model.seen("judge").at(-1)?.text).toContain("Subgoal 1: Say what the unit is");
    expect(receipt).toContain("failed at the start (1 of 2 tests)");
    expect(receipt).toContain("added README.md, modified src/total.js");

    const diff = await user.asks("/diff ./src/");
    expect(diff).toContain("prices.reduce");
    expect(diff).not.toContain("README");
    expect(await user.asks("/diff test")).toContain("has not changed test");

    bot.write({ "src/total.js": "// by hand\n" });
    expect(await user.asks("/goal status")).toContain("⚠ The receipt is out of date. Changed since: src/total.js");
    model.always("agent", { hang: true });
    await user.asks("/revise Undo my slip", "Subgoal 2 added");
    expect(await user.asks("/revise More")).toContain("not complete yet");
  });
});
