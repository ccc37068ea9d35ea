import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Pacer } from "../../src/adapters/pacer.ts";

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

test("a burst passes at once, and the rest follow in order as the window slides", async () => {
  const pacer = new Pacer(2, 1000);
  const passed = [];
  const call = (name) => pacer.wait("chat").then(() => passed.push(`${name}@${Date.now()}`));
  call("a");
  await vi.advanceTimersByTimeAsync(400);
  for (const name of "bcde") call(name);
  await vi.runAllTimersAsync();
  expect(passed).toEqual(["a@0", "b@400", "c@1000", "d@1400", "e@2000"]);
});

test("keys do not hold each other up, and leave memory when idle", async () => {
  const pacer = new Pacer(1, 1000);
  await Promise.all([pacer.wait("a"), pacer.wait("b")]);
  expect(pacer.size).toBe(2);
  await vi.advanceTimersByTimeAsync(1000);
  expect(pacer.size).toBe(0);
});
