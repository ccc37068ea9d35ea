import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Bot, MAIN } from "../support/bot.ts";
import { call, FakeModel } from "../support/fake-model.ts";
import { HAS_PTY, onTerminal } from "./pty.ts";

async function setUp(env = {}) {
  const model = await FakeModel.start();
  const bot = new Bot({ ...model.env, ...env });
  onTestFinished(() => Promise.all([bot.close(), model.close()]));
  return { model, bot };
}

describe.runIf(HAS_PTY)("on a real terminal", () => {
  test("chat asks for approval, stops on Ctrl-C, leaves on Ctrl-D and carries on next time", async () => {
    const { model, bot } = await setUp({ GOALPOST_APPROVALS: "always" });
    model.script("agent", call("shell", { command: "touch a.txt" }), { text: "Half a sentence", stall: true });
    model.script("agent", { text: "Back at it", stall: true }, "Finished.");
    const first = onTerminal(bot, ["chat"]);
    await first.sees("> ", "/goal Make a.txt\r");
    await first.sees("Approval needed", "/approve\r");
    await first.sees("$ touch a.txt");
    await first.sees("Half a sentence");
    await first.sees("⊙ turn 1/20", "\x03");
    await first.sees("Goal stopped", "/goal resume\r");
    await first.sees("Back at it", "\x04");
    await first.sees("The goal is unfinished");
    expect(await first.exited).toBe(0);
    expect(existsSync(join(bot.workspace, "a.txt"))).toBe(true);

    const second = onTerminal(bot, ["chat"]);
    await second.sees("✓ Goal achieved", "/exit\r");
    expect(await second.exited).toBe(0);
  });

  test("npm start without a bot token keeps the agent out of Goalpost's own folder", async () => {
    const { bot } = await setUp({ GOALPOST_WORKSPACE: undefined });
    bot.write({ "empty.env": "" });
    const start = ["start", "--config", join(bot.workspace, "empty.env")];
    const { sees, exited } = onTerminal(bot, start, {}, join(MAIN, "../.."));
    await sees(`in ${join(bot.dataDir, "workspace")}`);
    await sees("> ", "/goal Work\r");
    await sees("✓ Goal achieved", "\x04");
    expect(await exited).toBe(0);
  });

  test("run shows a status line, and Ctrl-C ends it with 130", async () => {
    const { model, bot } = await setUp();
    model.script("agent", { text: "Working on it", stall: true });
    const { sees, exited } = onTerminal(bot, ["run", "-m", "Anything"], { PORT: "3000" });
    await sees("Working on it");
    await sees("⊙ turn 1/20", "\x03");
    await sees("Goal stopped.");
    expect(await exited).toBe(130);
  });
});
