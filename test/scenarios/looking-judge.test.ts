import { expect, test } from "vitest";
import { approving, call, verdict } from "../support/fake-model.ts";
import { fileOf, shell, startedPidIn, toolResults, updateGoal } from "../support/loop.ts";
import { PNG } from "../support/phone.ts";
import { FIX, GOAL, shopScene } from "../support/shop.ts";

const toolsOffered = ({ body }) => (body.tools ?? []).map((tool) => tool.function.name);

test("the judge runs commands and views images on a copy, which the project never feels", async () => {
  const { user, model, bot } = await shopScene();
  model.script("agent", FIX, shell(`echo ${PNG.toString("base64")} | base64 -d > chart.png`), "Done.");
  model.script("judge", shell(`node -p 'require("./src/total.js")([40, 2])'; echo broken > src/total.js`));
  model.script("judge", call("read_file", { path: "src/total.js" }), call("diff", { path: "src" }));
  model.script("judge", call("write_file", { path: "a.txt", content: "" }), call("read_file", { path: "chart.png" }));
  await user.asks(GOAL, "✓ Goal achieved");
  const last = model.seen("judge")[5];
  expect(toolsOffered(last)).toEqual(["read_file", "shell", "diff"]);
  expect(toolResults(last).join("\n")).toMatch(/42.*broken.*\+module.exports = \(prices\) => prices.reduce/s);
  expect(last.images).toHaveLength(1);
  expect(fileOf(bot, "src/total.js")).toContain("reduce");
  expect(fileOf(bot, "a.txt")).toBeUndefined();
  expect(await user.asks("/goal log")).toMatch(/judge/);
});

test("the judge's risky command waits for the user like the agent's", async () => {
  const { user, model } = await shopScene();
  model.script("judge", shell("git push --force"));
  await user.asks("/goal Look around", "git push --force");
  await user.asks("/deny", "✓ Goal achieved");
  expect(toolResults(model.seen("judge")[1])[0]).toMatch(/denied/i);
});

test.each([
  ["2", 3],
  ["0", 1],
])("with GOALPOST_JUDGE_STEPS=%s the judge gets %i calls, which count in the budget", async (steps, calls) => {
  const { user, model } = await shopScene("telegram", { env: { GOALPOST_JUDGE_STEPS: steps } });
  const usage = { input: 100_000, output: 0 };
  model.always("judge", ({ body, messages }) => ({
    ...(body.tools && body.tool_choice !== "none" ? shell(`echo ${messages.length}`) : verdict("done", "fine")),
    usage,
  }));
  expect(await user.asks("/goal Look around", "✓ Goal achieved")).toMatch(new RegExp(` ${calls}0[\\d.]+k tokens`));
  expect(model.seen("judge")).toHaveLength(calls);
  expect(toolsOffered(model.seen("judge")[0])).toHaveLength(steps === "0" ? 0 : 3);
});

test("changed source that the judge never saw is named in the receipt", async () => {
  const { user, model } = await shopScene();
  model.script("agent", shell("for name in a b c; do seq 3000 | sed 's|^|// |' > src/$name.js; done"), FIX, "Done.");
  model.script("judge", call("read_file", { path: "src/b.js" }));
  expect(await user.asks(GOAL, "✓ Goal achieved")).toContain("never saw the changes to: src/a.js, src/c.js.");
});

test("the record has whole commands, marks changes, has background results, and gives up reads first", async () => {
  const { user, model } = await shopScene("telegram", { files: { "notes.txt": "a note\n".repeat(900) } });
  model.script("agent", shell(`echo ${"padding ".repeat(100)} > /dev/null; echo 'the end' >> src/total.js`));
  model.script("agent", shell("printf '\\033[31mCI is red\\033[0m'; exit 1", { background: true }));
  const reads = Array.from({ length: 40 }, (_, offset) => ({
    name: "read_file",
    args: { path: "notes.txt", offset: offset + 1 },
  }));
  model.script("agent", (seen) => updateGoal("wait", { process: startedPidIn(seen) }), { calls: reads }, "All green.");
  await user.asks("/project checks off");
  await user.asks("/goal Make CI pass", "✓ Goal achieved");
  const record = model.seen("judge")[0].last;
  expect(record).toMatch(/(padding ){100}.*the end.* → ok, exit 0, CHANGED FILES/);
  expect(record.match(/CHANGED FILES/g)).toHaveLength(1);
  expect(record).toContain('→ FAILED, exit 1: "CI is red"');
  expect(record).toMatch(/\d+ calls left out, file reads first/);
});

test("a done that skips a criterion is asked for again, and then counts as unreadable", async () => {
  const { user, model } = await shopScene();
  const unmet = [{ criterion: "Verify", met: false, evidence: "total([1]) gives NaN" }];
  model.script("judge", verdict("done", "fine"), verdict("done", "fine"));
  model.script("judge", verdict("done", "fine", { criteria: unmet }), verdict("done", "fine"), approving("checked"));
  model.script("agent", "Done.", FIX);
  await user.asks("/goal Fix the total\nverify: any list adds up", "it said done, and skipped Verify");
  await user.hears("✓ Goal achieved: checked");
  expect(model.seen("judge")[1].last).toContain("leave out: Verify");
  expect(model.seen("agent").at(-1)?.last).toContain("total([1]) gives NaN");
});
