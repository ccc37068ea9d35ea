import { expect, onTestFinished, test } from "vitest";
import { FakeModel } from "../support/fake-model.ts";
import { shell, storeOf } from "../support/faults.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";

const failing = (status: number, message: string, more = {}) => ({ error: { status, message, ...more } });

async function secondProvider() {
  const provider = await FakeModel.start();
  onTestFinished(async () => {
    await provider.close();
    expect(provider.violations).toEqual([]);
  });
  return provider;
}

test.each(["chat", "responses"])("an empty reply after tool results ends the turn, over %s", async (api) => {
  const { user, model } = await scene("telegram", { env: { GOALPOST_MODEL_API: api } });
  model.script("agent", shell("true"), { text: "", reasoning: "Nothing to add." }, "Still here.");
  await user.asks("/goal Do it", "✓ Goal achieved");
  expect(model.seen("agent")).toHaveLength(2);
  expect(await user.asks("Hello?")).toBe("Still here.");
});

test.each([
  ["deepseek", "chat", /"reasoning_content":"Private thought"/],
  ["gemini", "chat", /"thought_signature":"[\da-f]{8}"/],
  ["openai", "responses", /"encrypted_content":"[\da-f]{8}"/],
] as const)("opaque fields from %s survive a kill, and go to no other provider", SLOW, async (dialect, api, field) => {
  const { user, model, bot, restart, start } = await scene("telegram", {
    model: { dialect },
    env: { GOALPOST_MODEL_API: api },
    processes: 2,
  });
  model.script("agent", { ...shell("true"), reasoning: "Private thought" }, "One.", "Two.");
  await user.asks("First", "One.");
  await restart();
  await user.asks("Second", "Two.");
  expect(model.requests[2].raw).toMatch(field);

  const other = (await secondProvider()).script("agent", "Three.");
  await bot.stop("SIGKILL");
  await start(other.env);
  await user.asks("Third", "Three.");
  expect(other.requests.map(({ raw }) => field.test(raw))).toEqual([false]);
});

test("calls without ids pair up, missing usage is estimated, and a stalled stream is tried again", async () => {
  const { user, model, bot } = await scene("telegram", {
    model: { ids: "missing", indexes: "missing" },
    env: { GOALPOST_STREAM_IDLE_SECONDS: "2" },
  });
  model.script("agent", { text: "Hm", stall: true }, { ...shell("echo one", "echo two"), usage: null });
  await user.asks("/goal Do it", "✓ Goal achieved");
  const results = model.seen("agent")[2].messages.filter(({ role }) => role === "tool");
  expect(results.map(({ text }) => text)).toEqual(["one\n", "two\n"]);
  expect((await storeOf(bot).record(user.chat.id)).goal.spent.estimated).toBe(true);
});

test(
  "a long rate limit parks the goal without its slot, and it wakes by itself, after a restart too",
  SLOW,
  async () => {
    const { user, model, bot, join, start } = await scene("telegram", {
      env: { GOALPOST_CONCURRENCY: "1" },
      processes: 1,
    });
    const store = storeOf(bot);
    model.script("agent", failing(429, "Slow down", { retryAfter: 600 }), "Served meanwhile.");
    expect(await user.asks("/goal Do it", "⏳ Goal waiting")).toContain("Slow down");
    await join().asks("Anyone there?", "Served meanwhile.");
    expect(model.requests).toHaveLength(2);

    await bot.stop("SIGKILL");
    const record = await store.record(user.chat.id);
    expect(record.goal).toMatchObject({ turns: 0, wait: { on: "provider" } });
    expect(Math.round((record.goal.wait.until - record.goal.updatedAt) / 1000)).toBe(600);
    record.goal.wait.until = Date.now() + 1500;
    await store.put(`chat:${user.chat.id}`, JSON.stringify(record));
    await start();
    await user.hears("✓ Goal achieved");
    expect((await store.record(user.chat.id)).goal.turns).toBe(1);
  },
);

test("a passing failure is retried, and an empty balance pauses at once with the provider's words", async () => {
  const { user, model } = await scene();
  model.script("agent", failing(503, "Busy"), failing(429, "No credit left", { code: "credit_balance_exhausted" }));
  expect(await user.asks("/goal Do it", "⏸ Goal paused")).toContain("No credit left");
  expect(model.requests).toHaveLength(2);
  await user.asks("/goal resume", "✓ Goal achieved");
});

test("the fallback model finishes a turn that the main one fails, and judges it", async () => {
  const spare = await secondProvider();
  const { user, model } = await scene("telegram", {
    model: { dialect: "deepseek" },
    env: {
      GOALPOST_FALLBACK_MODEL: "spare",
      GOALPOST_FALLBACK_BASE_URL: spare.url,
      GOALPOST_FALLBACK_API_KEY: spare.options.key,
    },
  });
  model.script("agent", { ...shell("echo begun"), reasoning: "Thought" }).always("agent", failing(500, "Down"));
  await user.asks("/goal Do it", "✓ Goal achieved");
  expect(spare.requests.map(({ role }) => role)).toEqual(["agent", "judge"]);
  expect(spare.requests[0].last).toBe("begun\n");
});
