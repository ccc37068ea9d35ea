import { readdirSync, readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { FakeModel, type Step, verdict } from "../support/fake-model.ts";
import { storeOf } from "../support/faults.ts";
import { fileOf } from "../support/loop.ts";
import { GOAL, shopScene } from "../support/shop.ts";
import { until } from "../support/until.ts";
import { pathWithoutNesting, write } from "../workspace/setup.ts";
import { VENDORS } from "./vendors.ts";

if (Object.keys(networkInterfaces()).some((name) => name !== "lo")) throw new Error("Run these through .ci/agents.sh.");

const FIX = "echo 'module.exports = (all) => all.reduce((a, b) => a + b, 0);' > src/total.js";

/** The processes whose environment names this folder, which all of an agent's do. */
function processesUnder(folder: string) {
  const holds = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").includes(`GOALPOST_SCRATCHPAD=${folder}`);
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter((name) => /^\d+$/.test(name) && holds(name));
}

describe.each(Object.entries(VENDORS))("%s", { timeout: 300_000 }, (name, { env, files, shell, goalpost }) => {
  async function start(more = {}) {
    const model = await FakeModel.start({ key: null, checksRules: false });
    onTestFinished(() => model.close());
    const [worker, judge]: Step[][] = [[], []];
    model.always("agent", (seen) => {
      const isJudge = seen.text.includes("You are the judge");
      // Agents also ask for titles, with hardly any tools.
      if (!isJudge && (seen.body.tools?.length ?? 0) <= 3) return "A title";
      const step = isJudge
        ? (seen.body.tools?.length && judge.shift()) || verdict("done", "It adds up.")
        : (worker.shift() ?? "Done.");
      return typeof step === "function" ? step(seen) : step;
    });
    const none = { GOALPOST_MODEL: undefined, OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined };
    const context = await shopScene("telegram", {
      env: { ...none, ...env(model.url), GOALPOST_AGENT: name, GOALPOST_SANDBOX: "bubblewrap", ...more },
      processes: Infinity,
    });
    write(join(context.bot.dataDir, "agents", name), files?.(model.url) ?? {});
    return { ...context, model, worker, judge };
  }

  test.each(name === "codex" ? ["bubblewrap"] : ["bubblewrap", "landlock"])(
    "in %s, works on a goal, asks before a push, and judges on a copy",
    async (mode) => {
      const { user, worker, judge, bot, model } = await start({ GOALPOST_SANDBOX: mode });
      worker.push(
        shell("echo $TELEGRAM_BOT_TOKEN; echo '- [ ] Add' > $GOALPOST_SCRATCHPAD/PLAN.md && exit 3"),
        shell("git push", true),
        "All green.",
      );
      worker.push(shell(FIX), goalpost("update_goal", { action: "complete" }), "Fixed.");
      judge.push(shell("echo judged > src/total.js; cat src/total.js"));
      await user.asks(GOAL, "Approval needed");
      await user.asks("/deny", "gate failed");
      const { text } = await user.hears("✓ Goal achieved");
      expect(text).toContain("2 tests ran · failed at the start");
      expect(fileOf(bot, "src/total.js")).toContain("reduce");
      const judged = model.requests.filter((seen) => seen.text.includes("You are the judge"));
      expect(judged.at(-1)?.text).toMatch(/by the agent's own report FAILED, exit 3.*CHANGED FILES.*judged/s);
      expect(model.requests.map(({ raw }) => raw).join()).not.toContain(bot.env.TELEGRAM_BOT_TOKEN);
      const { goal } = await storeOf(bot).record(user.chat.id);
      expect(goal).toMatchObject({ claimedComplete: true, spent: { estimated: name === "opencode" } });
      expect(goal.spent.cost > 0).toBe(name !== "codex");
      expect(processesUnder(bot.dataDir)).toEqual([]);
    },
  );

  test.runIf(name === "codex")("in landlock, is refused with the fix before any spend", async () => {
    const { user, model } = await start({ GOALPOST_SANDBOX: "landlock" });
    expect(await user.asks(GOAL, /[⛔⏸⏳]/)).toContain("Install bubblewrap");
    expect(model.requests).toEqual([]);
  });

  test.runIf(name === "codex")(
    "where no sandbox may be nested, is refused with the cause before any spend",
    async () => {
      const { user, model } = await start({ PATH: pathWithoutNesting() });
      expect(await user.asks(GOAL, /[⛔⏸⏳]/)).toContain("cannot start inside bubblewrap");
      expect(model.requests).toEqual([]);
    },
  );

  test.each(["bubblewrap", "off"])(
    "is stopped mid-command with no process left, with the sandbox %s",
    async (sandbox) => {
      const { user, worker, bot, model } = await start({ GOALPOST_SANDBOX: sandbox });
      worker.push(shell("setsid sleep 600 & touch started; sleep 600"));
      await user.says(GOAL);
      await until(
        () => fileOf(bot, "started") === "",
        () => JSON.stringify(user.messages()),
      );
      expect(processesUnder(bot.dataDir).length).toBeGreaterThan(2);
      await user.asks("/stop", "⏹");
      const requests = model.requests.length;
      expect(processesUnder(bot.dataDir)).toEqual([]);
      await user.asks("/undo", "started");
      expect(model.requests).toHaveLength(requests);
    },
  );

  test("resumes its conversation after a kill, and replays nothing", async () => {
    const { user, worker, bot, model, restart } = await start();
    worker.push("Hello, Ada.", shell("echo once >> count; sleep 600"), shell(FIX));
    await user.asks("My name is Ada", "Hello, Ada.");
    await user.says(GOAL);
    await until(
      () => fileOf(bot, "count"),
      () => JSON.stringify(user.messages()),
    );
    await restart();
    await user.hears("✓ Goal achieved");
    const resumed = model.requests.find(
      ({ text, body }) => body.tools?.length > 3 && text.includes("interrupted by a restart"),
    );
    expect(resumed?.messages).toContainEqual({ role: "assistant", text: "Hello, Ada." });
    expect(fileOf(bot, "count")).toBe("once\n");
    expect(processesUnder(bot.dataDir)).toEqual([]);
  });

  test("counts each turn's tokens and cost once", async () => {
    const { user, worker, bot } = await start({ GOALPOST_JUDGE_AGENT: "builtin", GOALPOST_JUDGE_MODEL: "off" });
    const usage = { input: 20_000, cached: 15_000, output: 100 };
    const spent = [];
    for (const command of ["/goal Work\nturns: 1", "/goal resume"]) {
      worker.push({ ...shell("true"), usage }, { text: "Done.", usage });
      await user.asks(command, "1/1 turns used");
      spent.push((await storeOf(bot).record(user.chat.id)).goal.spent);
    }
    expect(spent[1].tokens - spent[0].tokens).toBe(10_200);
    if (name !== "codex") expect(spent[1].cost / spent[0].cost).toBeCloseTo(2, 0);
  });

  test.runIf(name !== "codex")(
    "asks for every command whatever its own settings say, and keeps to a cost limit",
    async () => {
      const { user, worker, bot } = await start({
        GOALPOST_APPROVALS: "always",
        GOALPOST_JUDGE_AGENT: "builtin",
        GOALPOST_JUDGE_MODEL: "off",
      });
      write(join(bot.dataDir, "agents", name), {
        "settings.json": '{ "permissions": { "allow": ["Bash"] } }',
        "config/opencode/opencode.json": '{ "agent": { "build": { "permission": { "bash": "allow" } } } }',
      });
      const usage = { input: 100_000, output: 10 };
      worker.push({ ...shell("touch first"), usage }, { text: "Done.", usage });
      await user.asks("/project checks off");
      await user.asks("/goal Work\nturns: 1", "touch first");
      await user.asks("/approve", "1/1 turns used");
      const { cost } = (await storeOf(bot).record(user.chat.id)).goal.spent;
      await user.asks(`/goal edit cost: $${(cost * 1.9).toFixed(2)}\nturns: 5`, "edited");
      worker.push({ ...shell("touch second"), usage }, { text: "Done.", usage });
      await user.asks("/goal resume", "touch second");
      await user.asks("/approve", "budget reached");
      expect(fileOf(bot, "second")).toBe("");
    },
  );

  test("blocks the goal when its login is refused", async () => {
    const { user, model } = await start();
    model.always("agent", { error: { status: 401, message: "Invalid API key", type: "authentication_error" } });
    expect(await user.asks(GOAL, /[⛔⏸⏳]/)).toMatch(`goalpost login ${name}`);
  });
});
