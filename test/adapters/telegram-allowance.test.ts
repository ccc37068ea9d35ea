import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Allowance } from "../../src/adapters/telegram/allowance.ts";

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

/** `flood` makes one call in each of many chats. Every call resolves to the time at which it was let through. */
function setUp() {
  const allowance = new Allowance();
  let chats = 100;
  const take = (chat, call) => allowance.take(chat, call).then(() => Date.now());
  const flood = (count, call) => Promise.all(Array.from({ length: count }, () => take(chats++, call)));
  return { allowance, take, flood };
}

test("answers pass at once amid a flood of cards and progress, which all arrive within Telegram's limit", async () => {
  const { flood } = setUp();
  const others = [flood(60, "card"), flood(60, "message")];
  await vi.advanceTimersByTimeAsync(1300);
  const [few, many] = [flood(9, "answer"), flood(60, "answer")];
  await vi.runAllTimersAsync();

  expect(await few).toEqual(Array(9).fill(1300));
  const times = (await Promise.all([...others, few, many])).flat().sort((a, b) => a - b);
  expect(times.filter((time, index) => times[index + 25] < time + 1000)).toEqual([]);
});

test("a flood of cards does not hold up progress", async () => {
  const { take, flood } = setUp();
  flood(60, "card");
  await vi.advanceTimersByTimeAsync(300);
  const progress = take(1, "message");
  await vi.runAllTimersAsync();
  expect(await progress).toBe(300);
});

test("the progress that an answer must follow is hurried, until the answer is sent", async () => {
  const { allowance, take, flood } = setUp();
  flood(60, "message");
  const inOrder = async () => {
    const times = [];
    for (const call of ["message", "message", "answer", "message"]) times.push(await take(1, call));
    return times;
  };
  const times = inOrder();
  await vi.advanceTimersByTimeAsync(300);
  allowance.expectAnswer(1);
  await vi.runAllTimersAsync();
  expect(await times).toEqual([300, 300, 300, 3000]);
});
