import { describe, expect, test } from "vitest";
import { call, verdict } from "../support/fake-model.ts";
import { CHAT_APPS, cardWith } from "../support/phone.ts";
import { held, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

describe.each(CHAT_APPS)("on %s", (platform) => {
  test("buttons fit the status and work after a restart, but not for a later goal", SLOW, async () => {
    const { user, model, restart } = await scene(platform, { processes: 1 });
    const first = held(call("write_file", { path: "a.txt", content: "one\n" }));
    model.script("agent", first.step).always("agent", { hang: true });
    await user.asks("/goal Do it");
    await first.asked();
    await cardWith(user, "Status: active");
    await user.chat.press("Pause");
    expect((await user.hears("⏸ Goal paused")).buttons).toEqual(["Resume", "Diff"]);
    first.release();
    expect((await cardWith(user, "1/20 turns")).buttons).toEqual(["Resume", "Diff"]);

    await restart();
    await user.chat.press("Diff");
    await user.hears("+one");
    await user.chat.press("Resume");
    await user.hears("▶ Goal resumed");
    await user.asks("/goal wait 10m");
    expect((await cardWith(user, "Status: waiting")).buttons).toEqual(["Pause", "Stop", "Diff"]);
    await user.chat.press("Stop");
    const stopped = await user.hears("⏹ Goal stopped");
    expect(stopped.buttons).toEqual(["Resume", "Diff"]);

    await user.asks("/goal Another");
    await user.asks("/goal pause");
    await user.chat.press("Resume", { message: stopped });
    await user.hears("belongs to an earlier goal");
    expect(await user.asks("/goal status")).toContain("Status: paused");
  });

  test("Extend raises whichever limit ended the run, and then leaves its message", async () => {
    const { user, model } = await scene(platform);
    model.always("judge", verdict("continue", "more"));
    model.script("agent", { text: "Costly.", usage: { input: 20_000, output: 10 } });
    await user.says("/goal:10k Do it\nturns: 2");
    const reached = await user.hears("◔ Goal budget reached");
    expect(reached).toMatchObject({
      loud: true,
      buttons: ["Extend by 200k", "Diff"],
    });
    await user.chat.press("Extend by 200k");
    expect(await user.hears("2/2 turns used")).toMatchObject({
      loud: true,
      buttons: ["Resume", "Extend by 10 turns", "Diff"],
    });
    await until(() => reached.buttons.join() === "Diff");
    expect(reached.text).toContain("Goal budget reached");
    model.always("agent", { hang: true });
    await user.chat.press("Extend by 10 turns");
    await user.hears("12");
    expect(await user.asks("/goal status")).toMatch(/Status: active\nTurns: 2\/12.*\nSpent: .* of 210k/);
  });

  test("an option answers the question once, as plain text even if it looks like a command", async () => {
    const { user, model, restart } = await scene(platform);
    const long = `Keep them | ${"and archive them ".repeat(10)}`.trim();
    model.script("agent", call("ask_user", { question: "Delete the rows?", options: ["/goal clear", "No", long] }));
    await user.says("/goal Tidy up");
    const question = await user.hears("⛔ Goal blocked — Delete the rows?");
    expect(question).toMatchObject({
      loud: true,
      buttons: ["/goal clear", "No", expect.stringMatching(/^1: Keep.*…$/)],
    });

    const unrefreshed = { ...question };
    await restart("SIGTERM");
    await user.chat.press("/goal clear");
    await user.hears("✓ Goal achieved");
    expect(model.seen("agent")[1].last).toMatch(/\/goal clear$/);
    await until(() => question.buttons.length === 0);
    await user.chat.press("No", { message: unrefreshed });
    await user.hears("has been used or is out of date");
    expect(model.seen("agent")).toHaveLength(2);
  });

  test("a drafted gate is added only by its button", async () => {
    const { user, model } = await scene(platform);
    const gate = `npm test -- ${"--long-flag ".repeat(8)}| tee log`;
    model.script("draft", JSON.stringify({ verify: "It passes", gate })).always("agent", { hang: true });
    await user.asks("/goal draft Fix the tests", "Suggested gate");
    expect(await user.asks("/goal gate list")).not.toContain("--long-flag");
    await user.chat.press("Add gate");
    await user.hears(gate);
    expect(await user.asks("/goal show")).toContain(`Gate 1: ${gate}`);
  });
});

test("Discord's New goal button opens a form for the contract", async () => {
  const { user, model } = await scene("discord");
  model.always("agent", { hang: true });
  await user.asks("/start");
  await user.chat.press("New goal");
  await user.chat.submitForm({
    Objective: "clear\nthe cache",
    "How to verify it": "It is empty",
    "Gate: a command that must exit 0": "test ! -e cache",
    "Token budget": "50k",
  });
  expect((await user.hears("⊙ Goal set")).text).toMatch(/clear\nthe cache.*It is empty.*test ! -e cache.*50k/s);
  await until(() => model.requests.length);
});

test("the terminal spells out what the buttons would do", async () => {
  const { user, model } = await scene("terminal");
  model.script("agent", call("ask_user", { question: "Which one?", options: ["Red", "Blue"] }));
  expect(await user.asks("/goal Paint it", "⛔")).toMatch(/Which one\?.*Red.*Blue/s);
  expect(await user.asks("/stop", "⏹")).toContain("Resume: /goal resume · Diff: /diff");
});

test("Discord's form asks before it touches an unfinished goal, and keeps what was typed", SLOW, async () => {
  const { user, model } = await scene("discord");
  model.always("agent", { hang: true });
  await user.asks("/start");
  const start = user.messages().at(-1);
  await user.chat.press("New goal");
  await user.asks("/goal Paint the shed", "Goal set");
  await user.asks("/stop", "Goal stopped");
  await user.chat.submitForm({ Objective: "Mow the lawn" });
  expect((await user.hears(/Goal set|not started/)).text).toMatch(/not started.*unfinished: Paint the shed/);
  await user.chat.press("Replace it");
  await user.hears(/Goal set.*Mow the lawn/);

  await user.chat.press("New goal", { message: start });
  await user.chat.submitForm({ Objective: "Rake the leaves" });
  await user.hears("running: Mow the lawn");
  await user.chat.press("Queue the new goal");
  await user.hears(/Queued.*Rake the leaves/is);
});
