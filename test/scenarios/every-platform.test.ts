import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, verdict } from "../support/fake-model.ts";
import { held, scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

/** The terminal spells out buttons in a line of its own, which the chat apps do not need. */
const lines = (text: string) => text.split("\n").filter((line) => !/^(Resume|Add gate): \//.test(line));

describe.each(["telegram", "discord", "terminal"] as const)("on %s", (platform) => {
  test("a goal runs turn after turn until the judge says done", async () => {
    const { user, model, bot } = await scene(platform);
    model.script("agent", call("write_file", { path: "a.txt", content: "one" }), "Wrote it.");
    model.script("agent", call("shell", { command: "echo ' two' >> a.txt" }), "Added the rest.");
    model.script("judge", verdict("continue", "two is missing"), verdict("done", "a.txt holds both"));

    expect(await user.asks("/goal Write one_two into *a.txt*")).toBe(
      "⊙ Goal set (20-turn budget): Write one_two into *a.txt*",
    );
    await user.hears("↻ Continuing toward goal (1/20): two is missing");
    await user.hears("✓ Goal achieved: a.txt holds both");

    expect(readFileSync(join(bot.workspace, "a.txt"), "utf8")).toBe("one two\n");
    expect(model.seen("agent")[2].last).toContain("two is missing");
  });

  test("/goal status, /goal show and /stop answer while the model hangs", async () => {
    const { user, model } = await scene(platform);
    model.script("agent", { hang: true });
    expect(await user.asks("/goal status")).toBe("There is no goal here. Set one with /goal <what you want done>.");
    await user.asks("/goal Migrate auth\nverify: the tests pass\nscope: services/auth\ngate: npm test\nturns: 5");
    await until(() => model.requests.length);

    const status = lines(await user.asks("/goal status"));
    expect(status.with(3, status[3].replace(/\d+s$/, "Ns"))).toEqual([
      "Goal: Migrate auth",
      "Status: active",
      "Turns: 0/5",
      "Spent: 0 tokens · Ns",
      "Gate npm test: not run yet",
      "Now: thinking",
    ]);
    expect(lines(await user.asks("/goal show"))).toEqual([
      "Objective: Migrate auth",
      "Verify: the tests pass",
      "Boundaries: services/auth",
      "Gate 1: npm test (3 attempts, 5m timeout)",
      "Limits: 5 turns",
      expect.stringContaining("unconfined"),
    ]);
    expect(await user.asks("/goal Something else")).toContain("/stop first");
    expect(lines(await user.asks("/stop"))).toEqual([
      "⏹ Goal stopped — send /goal resume to go on, or set a new /goal.",
    ]);
    await until(() => model.requests[0].aborted);
    expect(await user.asks("/goal")).toContain("Status: aborted");
    expect(model.requests).toHaveLength(1);
  });

  test("/goal draft sets the drafted contract, and only offers its gate", async () => {
    const { user, model } = await scene(platform, { files: { "package.json": "{}" } });
    model.script("draft", JSON.stringify({ outcome: "All green", verify: "npm test exits 0", gate: "npm test" }));

    expect(lines(await user.asks("/goal draft Fix the tests"))).toEqual([
      "⊙ Goal set (20-turn budget): Fix the tests",
      "Outcome: All green",
      "Verify: npm test exits 0",
      "Suggested gate, not added: npm test",
    ]);
    await user.hears("rests on the judge alone");
    expect(model.seen("draft")[0].last).toContain("package.json");
  });

  test("a failed draft sets the plain goal, with a note", async () => {
    const { user, model } = await scene(platform);
    model.script("draft", "I would rather not.");
    expect(lines(await user.asks("/goal draft Fix the tests"))).toEqual([
      "⊙ Goal set (20-turn budget): Fix the tests",
      "Drafting failed (the model's answer was not a contract), so the goal is set as you wrote it.",
    ]);
    await user.hears("✓ Goal achieved");
  });

  test("pause lets the step finish, and resume starts exactly one turn", async () => {
    const { user, model, bot } = await scene(platform);
    const first = held(call("write_file", { path: "kept.txt", content: "kept" }));
    model.script("agent", first.step, "Finished.");
    await user.asks("/goal Do it");
    await first.asked();
    await user.asks("/goal pause", "⏸ Goal paused");
    first.release();
    await until(async () => (await user.asks("/goal status")).includes("Turns: 1/20"));
    expect(readFileSync(join(bot.workspace, "kept.txt"), "utf8")).toBe("kept");
    expect(model.requests).toHaveLength(1);

    await user.asks("/goal Resume", "✓ Goal achieved");
    expect(model.seen("agent")).toHaveLength(2);
    expect(await user.asks("/goal Clear", "cleared")).toBe("Goal cleared: Do it");
  });

  test("a plain message is an ordinary turn, and /new forgets it", async () => {
    const { user, model } = await scene(platform);
    model.script("agent", "Noted.", "/goal clear", "No idea.");
    expect(await user.asks("The word is marzipan")).toBe("Noted.");
    expect(await user.asks("Say a command")).toBe("/goal clear");
    await user.asks("/new", "fresh conversation");
    expect(await user.asks("What was the word?")).toBe("No idea.");
    expect(model.requests.map(({ text }) => text.includes("marzipan"))).toEqual([true, true, false]);
  });
});
