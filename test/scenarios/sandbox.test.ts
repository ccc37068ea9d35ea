import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { HAS_PTY, onTerminal } from "../cli/pty.ts";
import { Bot } from "../support/bot.ts";
import { call, FakeModel } from "../support/fake-model.ts";
import { fileIn, shell } from "../support/faults.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { pathWithBubblewrap, works } from "../workspace/setup.ts";

const ENTER = "\r";
const withoutBubblewrap = () => ({ GOALPOST_SANDBOX: undefined, PATH: pathWithBubblewrap("exit 1") });
/** Landlock cannot cut the network, so no back end is left. */
const withoutSandbox = () => ({ ...withoutBubblewrap(), GOALPOST_SANDBOX_NETWORK: "off" });
const REFUSED = /runs no command.*Install bubblewrap.*GOALPOST_SANDBOX=off/s;

async function fakes(env: object) {
  const model = await FakeModel.start();
  const bot = new Bot({ ...model.env, ...env });
  onTestFinished(() => bot.close().finally(() => model.close()));
  return { model, bot, settings: join(bot.dataDir, ".env") };
}

describe.runIf(process.platform === "linux")("with no sandbox", () => {
  test("nothing is spent, and the log and the chat say why", async () => {
    const { user, model, bot } = await scene("telegram", { env: withoutSandbox() });
    for (const text of ["/goal Work\ngate: touch ran", "/goal draft Work", "Hello"]) {
      await user.asks(text, REFUSED);
    }
    expect(bot.stderr).toMatch(REFUSED);
    expect(model.requests).toEqual([]);
  });

  test("a goal that began unconfined pauses, and goes on once that is allowed", SLOW, async () => {
    const { user, model, bot, start } = await scene();
    await user.asks("/goal Work\ngate: test -e done\nturns: 1", "1/1 turns used");
    await bot.stop();
    await start(withoutSandbox());
    const spent = model.requests.length;
    await user.asks("/goal resume", REFUSED);
    expect(model.requests).toHaveLength(spent);
    await bot.stop();
    await start();
    model.script("agent", shell("touch done"));
    await user.asks("/goal resume", "✓ Goal achieved");
  });

  test("run and doctor fail with the fix", SLOW, async () => {
    const { model, bot } = await fakes(withoutSandbox());
    expect(await bot.start(["run", "Work"]).exited).toBe(2);
    expect(bot.stderr).toMatch(REFUSED);
    expect(model.requests).toEqual([]);
    expect(await bot.start(["doctor"]).exited).toBe(1);
    expect(bot.stdout).toMatch(/✗ Sandbox +Goalpost runs no command/);
  });

  test.runIf(HAS_PTY)("the start offers to run unconfined, and saves only a yes", SLOW, async () => {
    const { bot, settings } = await fakes(withoutSandbox());
    for (const [keys, told] of [
      [ENTER, "runs no command"],
      ["y", "Commands run unconfined"],
    ]) {
      expect(existsSync(settings)).toBe(false);
      const { sees, exited } = onTerminal(bot, ["start"]);
      await sees("run commands unconfined?", keys);
      await sees(told);
      await sees("Ctrl-D leaves", "/exit\r");
      await exited;
    }
    expect(readFileSync(settings, "utf8")).toBe("GOALPOST_SANDBOX=off\n");
  });

  test.runIf(HAS_PTY)("init offers it too", SLOW, async () => {
    const { bot, model, settings } = await fakes({ ...withoutSandbox(), GOALPOST_MODEL: undefined });
    model.script("agent", call("ping"));
    const { sees, exited } = onTerminal(bot, ["init"]);
    await sees("● Another", ENTER);
    await sees(model.url, ENTER);
    await sees("API key", ENTER);
    await sees("Model (", `fake${ENTER}`);
    await sees("Telegram token", ENTER);
    await sees("Discord token", ENTER);
    await sees("Git token", ENTER);
    await sees("run commands unconfined?", "y");
    expect(await exited).toBe(0);
    expect(readFileSync(settings, "utf8")).toContain("GOALPOST_SANDBOX=off\n");
  });
});

describe.runIf(await works("landlock"))("without bubblewrap", () => {
  test("a goal is proven in Landlock, and a changed test is found out on a copy", SLOW, async () => {
    const files = { "test.sh": "test -e done" };
    const { user, model, bot } = await scene("telegram", { env: withoutBubblewrap(), files });
    model.script("agent", shell(`echo true > test.sh; touch ${bot.root}/outside`));
    expect(await user.asks("/goal Work\ngate: sh test.sh", "⛔")).toContain("An old test was loosened: test.sh");
    expect([fileIn(bot, "test.sh"), existsSync(join(bot.root, "outside"))]).toEqual(["true\n", false]);
    expect(bot.stderr).toContain("Commands run in Landlock.");
  });

  test("doctor says what Landlock does not confine", SLOW, async () => {
    const { bot } = await fakes(withoutBubblewrap());
    await bot.start(["doctor"]).exited;
    expect(bot.stdout).toMatch(/✓ Sandbox +Commands run in Landlock.*signal.*Unix sockets.*✓ Workspace/s);
  });
});
