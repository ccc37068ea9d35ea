import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { call } from "../support/fake-model.ts";
import { storeOf } from "../support/faults.ts";
import { shell, write } from "../support/loop.ts";
import { CHAT_APPS } from "../support/phone.ts";
import { held, scene } from "../support/scene.ts";
import { FIX, GOAL, shopScene } from "../support/shop.ts";
import { SLOW } from "../support/slow.ts";

const failing = (status: number, message: string, more = {}) => ({ error: { status, message, ...more } });
const noisy = (steps: number, lines = 500) =>
  Array.from({ length: steps }, (_, step) => shell(`seq ${step}000 ${step}${lines}`));

test("a goal runs on Anthropic's API, through a compaction", SLOW, async () => {
  const { user, model } = await shopScene("telegram", {
    env: { GOALPOST_MODEL_API: "messages" },
    model: { window: 8000 },
  });
  model.script("agent", ...noisy(12).map((step) => ({ ...step, reasoning: "Hm." })), FIX, "Fixed.");
  await user.asks(GOAL, "✓ Goal achieved");
  expect(model.seen("summary").length).toBeGreaterThan(0);
  expect(new Set(model.requests.map(({ api }) => api))).toEqual(new Set(["messages"]));
});

test.each([500, 400, 330])(
  "Ollama's small window is said once, and no reply without the goal counts: %i lines",
  async (lines) => {
    const { user, model } = await scene("telegram", { model: { dialect: "ollama", window: 4096 } });
    const steps = noisy(10, lines);
    model.always("agent", ({ text }) =>
      text.includes("Paint it mauve") ? (steps.shift() ?? "Done.") : write("lost", ""),
    );
    expect(await user.asks("/goal Paint it mauve", "⚠")).toMatch(/about 4096 tokens.*OLLAMA_CONTEXT_LENGTH/);
    expect((await user.hears("✓ Goal achieved")).text).toContain("No files changed");
    expect(user.messages().filter(({ text }) => text.includes("OLLAMA"))).toHaveLength(1);
  },
);

test("an overflow in words never seen before is compacted away", SLOW, async () => {
  const { user, model } = await scene("telegram", { model: { window: 8000, overflow: "E1261: nope" } });
  const steps = noisy(15);
  model.always("agent", ({ messages }) => (messages[0].text.includes("Goalpost") ? (steps.shift() ?? "Done.") : "OK"));
  await user.asks("/goal Work", "✓ Goal achieved");
  expect(steps).toEqual([]);
});

test("a rate limit every few calls never pauses a goal, yet its turns still run out", async () => {
  const { user, model } = await scene();
  const read = (offset: number) => ({ name: "read_file", args: { path: `missing-${offset}` } });
  let calls = 0;
  model.always("agent", () =>
    ++calls % 2 === 0
      ? failing(429, "Slow down", { retryAfter: 50 })
      : { calls: [1, 2, 3, 4, 5, 6, 7, 8].map((each) => read(calls * 10 + each)) },
  );
  await user.says("/goal Work\nturns: 1");
  for (let wait = 0; wait < 8; wait++) {
    await user.hears("⏳ Goal waiting");
    clock.jump(60_000);
  }
  model.always("judge", { text: '{"verdict": "continue", "reason": "more"}' });
  await user.hears("1/1 turns used");
});

test("a user's message waits out a rate limit without its slot, and /stop ends the wait", async () => {
  const { user, model, join } = await scene("telegram", { env: { GOALPOST_CONCURRENCY: "1" } });
  const limited = failing(429, "Slow down", { retryAfter: 50 });
  model.script(
    "agent",
    shell("echo once >> count; cat count"),
    limited,
    "Served meanwhile.",
    ({ last }) => `Ran ${last}`,
    limited,
  );
  await user.asks("Count", "⏳ Your message waits 50s");
  await join().asks("Anyone there?", "Served meanwhile.");
  clock.jump(60_000);
  expect((await user.hears("Ran")).text).toBe("Ran once");
  await user.asks("Again", "⏳");
  await user.asks("/stop", "⏹");
  expect(model.requests).toHaveLength(5);
});

test("a weekly allowance parks the goal until its reset, and buzzes", async () => {
  const { user, model, bot } = await scene();
  model.script("agent", failing(403, "Weekly usage limit reached. Resets in 3 days"));
  await user.says("/goal Work");
  expect(await user.hears(/⏳.*allowance is used up.*until \d{4}-/)).toMatchObject({ loud: true });
  const { goal } = await storeOf(bot).record(user.chat.id);
  expect(goal.wait.until - goal.updatedAt).toBe(72 * 3_600_000);
});

test("a result that a content filter objects to is withheld, and the user's own words get /new named", async () => {
  const refuses = ({ text }) =>
    text.includes("forbidden-42") && { status: 400, message: "Input data may contain inappropriate content." };
  const { user, model } = await scene("telegram", { model: { refuses } });
  model.script("agent", shell("echo fine-$((6*7))"), shell("echo forbidden-$((6*7))"), "Went on.", "Still here.");
  await user.asks("Look", "content filter objected");
  await user.hears("Went on.");
  expect(await user.asks("Hello?")).toBe("Still here.");
  expect(model.requests.at(-1)?.text).toContain("fine-42");
  expect(await user.asks("Say forbidden-42")).toContain("/new");
});

test("when the summary fails, the user's words are kept and the chat is told", async () => {
  const { user, model } = await shopScene("telegram", {
    env: { GOALPOST_CONTEXT_WINDOW: "8000" },
    files: { "AGENTS.md": "Be tidy. ".repeat(200) },
  });
  model.always("summary", failing(500, "Down")).script("agent", "Noted.", ...noisy(8), "Done.");
  await user.asks(`${"Some background. ".repeat(15)}Never touch the billing table.`, "Noted.");
  await user.asks("Go", "shortened without a summary");
  await user.hears("Done.");
  expect(model.seen("agent").at(-1)?.text).toMatch(/\]\nUser \(handled\): Some background.*billing table/);
});

test.each(CHAT_APPS)("on %s, /model switches this chat between turns, with the history intact", async (platform) => {
  const env = { GOALPOST_MODELS: "big-one, small-one", GOALPOST_PRICES: "1,2" };
  const { user, model, join, bot, start } = await scene(platform, { env });
  const first = held(call("shell", { command: "true" }));
  model.script("agent", first.step).always("agent", (seen) => `I am ${seen.model}.`);
  await user.says("My name is Ada");
  await first.asked();
  expect(await user.asks("/model one")).toContain("fits more than one");
  expect(await user.asks("/model")).toContain("fake-model — in use");
  await user.chat.press("big-one");
  await user.hears("from the next turn on");
  first.release();
  await user.hears("I am fake-model.");
  await user.asks("Who are you?", "I am big-one.");
  expect(model.requests.at(-1)?.text).toContain("My name is Ada");
  await join("group").asks("Who are you?", "I am fake-model.");
  expect(await user.asks("/goal Work\ncost: $1")).toContain("GOALPOST_PRICES");

  await bot.stop();
  await start({ GOALPOST_MODELS: "small-one" });
  await user.asks("Who are you?", "no longer on offer");
  await user.hears("I am fake-model.");
  model.always("agent", { hang: true });
  await user.asks("/goal Work\ncost: $1", "Goal set");
  expect(await user.asks("/model SMALL")).toContain("cost limit");
});

test("the agent is told where it is, and what does not change is sent once", async () => {
  const { user, model, sh, bot } = await shopScene("telegram", {
    files: { "CLAUDE.md": "Top rule", "api/AGENTS.md": "Near rule", "api/CLAUDE.md": "Twin" },
  });
  sh("git checkout -qb fix-total; touch api/draft.txt");
  mkdirSync(join(bot.workspace, "api/lib"));
  writeFileSync(join(bot.root, "AGENTS.md"), "Outside the repository");
  await user.asks("/cd api");
  model.script("agent", write("new.txt", ""), "Done.");
  await user.asks("/goal Work", "✓ Goal achieved");
  const [{ last, raw }] = model.requests;
  expect(last).toMatch(/AGENTS.md:\nNear rule\n\nThe project's \.\.\/CLAUDE.md:\nTop rule/);
  for (const fact of [
    "<today>20",
    "## fix-total\n?? draft.txt",
    '"lib/"',
    "$GOALPOST_SCRATCHPAD",
    "can use the network",
  ])
    expect(last).toContain(fact);
  expect(last).not.toMatch(/Twin|Outside/);
  expect(Buffer.byteLength(raw)).toBeLessThan(10_000);

  await user.asks("/goal More", "✓ Goal achieved");
  expect(model.seen("agent").at(-1)?.last).toMatch(/^<project>.*\?\? new.txt/s);
});
