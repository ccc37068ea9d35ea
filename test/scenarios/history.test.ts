import { describe, expect, test } from "vitest";
import { call } from "../support/fake-model.ts";
import { ENDLESS, fileIn, processIn, shell } from "../support/faults.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";

// The fake model fails a test in which any request has a call without exactly one result.
describe.each(["chat", "responses"])("over the %s API", (api) => {
  test.each(["stop", "crash"])("after a %s between three calls, each has one result", async (interruption) => {
    const { user, model, bot, restart } = await scene("telegram", {
      env: { GOALPOST_MODEL_API: api },
      processes: Number(interruption === "crash"),
    });
    model.script("agent", shell("echo first | tee -a runs", ENDLESS, "touch third"), "Carried on.");
    await user.says("Do three things");
    await processIn(bot);
    if (interruption === "crash") await restart();
    else {
      await user.asks("/stop", "⏹");
      await user.says("What happened?");
    }
    await user.hears("Carried on.");

    expect(model.requests[1].messages.filter(({ role }) => role === "tool").map(({ text }) => text)).toEqual([
      "first\n",
      expect.stringContaining("outcome is unknown"),
      expect.stringContaining("Not run"),
    ]);
    expect([fileIn(bot, "runs"), fileIn(bot, "third")]).toEqual(["first\n", undefined]);
  });

  test("a reply cut inside a call's arguments runs nothing, and stays valid after a restart", SLOW, async () => {
    const { user, model, bot, restart } = await scene("telegram", { env: { GOALPOST_MODEL_API: api }, processes: 1 });
    const cut = { calls: [...shell("touch ran").calls, ...call("shell", '{"command": "touch ha').calls] };
    model.script("agent", { ...cut, cut: true }, { ...cut, finish: "length" }, "Too long, sorry.", "Still fine.");
    await user.asks("Do it", "Too long, sorry.");
    expect(model.requests[2].last).toContain("cut off");
    await restart();
    await user.asks("Again?", "Still fine.");
    expect([fileIn(bot, "ran"), fileIn(bot, "ha")]).toEqual([undefined, undefined]);
  });
});
