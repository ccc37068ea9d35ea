import { describe, expect, test } from "vitest";
import { fakeAgent } from "../support/acp/settings.ts";
import { call, verdict } from "../support/fake-model.ts";
import { awaitFile, fileOf, isRunning, pidIn, shell, updateGoal, write } from "../support/loop.ts";
import { FIX, GOAL, shopScene, TESTS } from "../support/shop.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

for (const [name, agent] of [
  ["the built-in agent", undefined],
  ["an installed agent", fakeAgent()],
  ["an installed agent with only what the protocol demands", fakeAgent("plain")],
] as const)
  describe(`with ${name}`, agent ? SLOW : {}, () => {
    const start = (options = {}) => shopScene("telegram", { agent, ...options });

    test("/stop leaves nothing running, and /undo takes the work back", async () => {
      const { user, model, bot } = await start();
      model.script(
        "agent",
        FIX,
        shell("setsid sleep 600 >/dev/null 2>&1 & echo $! > daemon.log; echo $$ > own.log; sleep 600"),
      );
      await user.says(GOAL);
      const pids = [await pidIn(bot, "daemon.log"), await pidIn(bot, "own.log")];
      await user.asks("/stop", "⏹");
      expect(pids.filter(isRunning)).toEqual([]);
      await user.asks("/undo", "src/total.js");
      expect(fileOf(bot, "src/total.js")).toContain("length");
      expect(model.requests).toHaveLength(2);
    });

    test("a message goes before the goal's next step", async () => {
      const { user, model, bot } = await start();
      model.script(
        "agent",
        shell(`echo $$ > own.log; ${awaitFile("go.log")}`),
        ({ last }) => `You asked: ${last.slice(-9)}`,
        FIX,
      );
      await user.says(GOAL);
      await pidIn(bot, "own.log");
      await user.says("How goes?");
      await user.asks("/goal status", "Status: active");
      bot.write({ "go.log": "" });
      await user.hears("You asked: How goes?");
      await user.hears("✓ Goal achieved");
    });

    test("after a kill the conversation goes on, and no command runs twice", SLOW, async () => {
      const { user, model, bot, restart } = await start({ processes: 1 });
      model.script(
        "agent",
        "Hello, Ada.",
        shell("echo once >> count.log; echo $$ > own.log; sleep 600"),
        FIX,
        "Fixed.",
      );
      await user.asks("My name is Ada", "Hello, Ada.");
      await user.says(GOAL);
      const pid = await pidIn(bot, "own.log");
      await restart();
      expect((await user.hears("Fixed.")).text).toBe("Fixed.");
      await user.hears("✓ Goal achieved");
      expect([fileOf(bot, "count.log"), isRunning(pid)]).toEqual(["once\n", false]);
      expect(model.seen("agent")[2].text).toMatch(/Hello, Ada.*nterrupted/s);
      expect(model.seen("judge")[0].text).not.toContain("an old command");
    });

    test("a budget ends a turn midway, and the wrap-up runs no tool", async () => {
      const { user, model, bot } = await start();
      let step = 0;
      model.always("agent", ({ last }) =>
        shell(last.includes("wrap up") ? "touch late" : `seq ${++step}0000 ${step}0500`),
      );
      model.always("judge", verdict("continue", "more"));
      await user.asks("/goal:10k Work", "◔ Goal budget reached");
      expect([step < 30, fileOf(bot, "late")]).toEqual([true, undefined]);
    });

    test("a risky command waits for the user, and silence blocks the goal", async () => {
      const { user, model, bot, restart } = await start();
      model.script("agent", shell("git push; touch denied"), shell("git push; touch allowed"), "Pushed.");
      await user.asks("/goal Ship it", "touch denied");
      await user.asks("/deny", "touch allowed");
      await user.asks("/approve", "✓ Goal achieved");
      expect([fileOf(bot, "denied"), fileOf(bot, "allowed")]).toEqual([undefined, ""]);

      bot.env.GOALPOST_APPROVAL_SECONDS = "0.1";
      await restart("SIGTERM");
      model.script("agent", shell("git push"));
      await user.asks("/goal Again", "⛔ Goal blocked — this still needs your approval");
    });

    test("a false claim meets the gate, the protection and the proof, and the judge works on a copy", async () => {
      const { user, model, bot } = await start();
      model.script("agent", updateGoal("edit", { objective: "Do nothing" }), updateGoal("complete"), "All green.");
      model.script("agent", write("test/total.test.js", ""), "Really.");
      model.script(
        "agent",
        write("test/total.test.js", TESTS),
        write("node_modules/same/index.js", "module.exports = () => {};"),
      );
      model.script("judge", shell("echo judged > src/total.js; cat src/total.js"));
      await user.asks(`${GOAL}\nprotect: test`, "gate failed");
      expect(model.seen("agent")[1].last).toContain("Only the user");
      await user.hears("protected files changed");
      expect((await user.hears("⛔")).text).toContain("⚠ The gates pass only with ignored files");
      expect(model.seen("judge")[1].last).toBe("judged\n");
      expect(fileOf(bot, "src/total.js")).toContain("length");
    });

    test("it can ask, send a file, and wait for a process that outlives its turn", async () => {
      const { user, model, bot } = await start();
      model.script("agent", call("ask_user", { question: "Which colour?", options: ["Red"] }));
      model.script(
        "agent",
        call("send_file", { path: "package.json" }),
        shell(`${awaitFile("go.log")}; echo built`, { background: true }),
      );
      model.script("agent", ({ last }) => updateGoal("wait", { process: Number(/pid (\d+)/.exec(last)?.[1]) }));
      await user.asks("/goal Paint", "⛔ Goal blocked — Which colour?");
      await user.asks("Red", "⏳");
      bot.write({ "go.log": "" });
      await user.hears("✓ Goal achieved");
      expect(model.seen("agent").at(-1)?.last).toContain("built");
      await until(() => user.messages().some(({ file }) => file?.name === "package.json"));
    });
  });
