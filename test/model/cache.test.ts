import { expect, test, vi } from "vitest";
import { setUp } from "./setup.ts";

const prices = { input: 10, cached: 1, output: 0 };

async function conversation(api: string, options = {}) {
  vi.useFakeTimers({ toFake: ["Date"] });
  const context = await setUp(
    api,
    { caching: "opt-in", dialect: "openrouter", ...options },
    { name: "claude-x", prices },
  );
  context.messages[0] = { role: "user", text: "word".repeat(10_000) };
  /** Takes a step after a pause, and returns the lifetime that it asked for. */
  const after = async (minutes: number, newTokens = 1) => {
    vi.setSystemTime(Date.now() + minutes * 60_000);
    context.messages.push({ role: "user", text: "word".repeat(newTokens) });
    await context.step();
    return context.fake.requests.at(-1).body.cache_control.ttl ?? "5m";
  };
  return { ...context, after };
}

test.each(["messages", "chat"])("over %s, a slow gate brings the hour's cache, at its price", async (api) => {
  const { after, usages } = await conversation(api);
  expect([await after(0), await after(4), await after(6), await after(20), await after(59)].join()).toBe(
    "5m,5m,1h,1h,1h",
  );
  expect(usages.map(({ cached }) => cached > 0)).toEqual([false, true, false, true, true]);
  expect(usages[0].cost).toBeCloseTo((usages[0].input * 12.5) / 1e6, 9);
  expect(usages[2].cost).toBeCloseTo((usages[2].input * 20) / 1e6, 9);
  expect(usages[3].cost).toBeCloseTo((usages[3].cached + usages[3].written * 20) / 1e6, 9);
});

test("five minutes come back once the hour has cost more than it saves, or cannot bridge the pause", async () => {
  const { after } = await conversation("messages");
  await after(0);
  // The pause earns 1.15 × 10,000, and each 8,000 new tokens cost 0.75 × 8,000 more.
  expect([await after(6), await after(0, 8000), await after(0, 8000), await after(0)].join()).toBe("1h,1h,1h,5m");
  expect([await after(6), await after(61)].join()).toBe("1h,5m");
});

test("a server that refuses the hour still caches", async () => {
  const refuses = ({ body }) =>
    body.cache_control?.ttl && { status: 400, message: "cache_control.ttl: Extra inputs are not permitted" };
  const { after, usages } = await conversation("messages", { refuses });
  expect([await after(0), await after(6), await after(1)].join()).toBe("5m,5m,5m");
  expect(usages[2].cached).toBeGreaterThan(0);
});
