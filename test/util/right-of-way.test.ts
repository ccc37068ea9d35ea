import { setImmediate as nextRound } from "node:timers/promises";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { LONGEST_HOLD_MS, RightOfWay } from "../../src/util/right-of-way.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

function setUp() {
  const way = new RightOfWay();
  const gone: string[] = [];
  const step = (chat: string) => way.giveWay(chat).then(() => gone.push(chat));
  return { way, gone, step };
}

test("steps go in order, one in each round of the event loop, and a lone one does not wait", async () => {
  const { gone, step } = setUp();
  const [first] = ["a", "b", "c"].map(step);
  await first;
  expect(gone).toEqual(["a"]);
  await nextRound();
  expect(gone).toEqual(["a", "b"]);
  await nextRound();
  expect(gone).toEqual(["a", "b", "c"]);
});

test("other chats wait until every command is answered, but a command's own chat does not", async () => {
  const { way, gone, step } = setUp();
  way.claim("a");
  const [other, stopped] = [step("other"), step("b")];
  way.claim("b");
  await Promise.all([stopped, step("a")]);
  way.release("a");
  await nextRound();
  expect(gone).toEqual(["b", "a"]);
  way.release("b");
  await other;
  expect(gone).toEqual(["b", "a", "other"]);
});

test("edits pass together unless a command is being answered", async () => {
  const { way, gone } = setUp();
  const edit = (chat: string) => way.giveWayIfClaimed(chat).then(() => gone.push(chat));
  await Promise.race([Promise.all(["a", "b"].map(edit)), nextRound()]);
  way.claim("command");
  const held = edit("c");
  await nextRound();
  expect(gone).toEqual(["a", "b"]);
  way.release("command");
  await held;
  expect(gone).toEqual(["a", "b", "c"]);
});

test("neither a slow command nor a stream of them holds a step up for long", async () => {
  const { way, gone, step } = setUp();
  way.claim("slow");
  const first = step("first");
  vi.advanceTimersByTime(LONGEST_HOLD_MS - 1);
  way.claim("next");
  await nextRound();
  expect(gone).toEqual([]);
  vi.advanceTimersByTime(1);
  await first;
  vi.advanceTimersByTime(LONGEST_HOLD_MS);
  await step("second");
  expect(gone).toEqual(["first", "second"]);
});
