import { expect, test, vi } from "vitest";
import { verdict } from "../support/fake-model.ts";
import { countOf, ENDLESS, fileIn, processIn, shell, storeOf } from "../support/faults.ts";
import { held, scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

// These start the program five times.
vi.setConfig({ testTimeout: 180_000 });

const NOTICE = "Goalpost restarted";
const HANG = { hang: true } as const;
const usage = { input: 1000, output: 0 };

test("killed in a model call, a tool, a gate and the judge, a goal goes on in its topic with its counters", async () => {
  const { user, model, bot, restart, platform } = await scene("telegram", { kind: "thread", processes: 4 });
  const store = storeOf(bot);
  const [thinking, judging] = [held(HANG), held(HANG)];
  model.script("agent", thinking.step, { ...shell(`echo ran >> runs; ${ENDLESS}`), usage }, { text: "One.", usage });
  model.script("agent", { ...shell("touch slow"), usage }, { text: "Two.", usage });
  model.script("judge", { ...verdict("continue", "more"), usage }, judging.step, {
    ...verdict("done", "all"),
    usage,
  });
  let kills = 0;
  const kill = async (turns: number) => {
    await store.delivered(user.chat.id);
    await restart();
    expect((await user.hears(NOTICE)).text).toContain(`(${turns}/20 turns)`);
    expect(countOf(user.messages(), NOTICE)).toBe(++kills);
  };

  await user.says("/goal Do it\ngate: if rm slow; then echo $$ > gate; exec sleep 120; fi");
  await thinking.asked();
  await kill(0);

  const toolRuns = await processIn(bot);
  await kill(0);
  expect(toolRuns()).toBe(false);

  const gateRuns = await processIn(bot, "gate");
  await kill(2);
  expect(gateRuns()).toBe(false);

  await judging.asked();
  await kill(2);
  await user.hears("✓ Goal achieved: all");

  expect(fileIn(bot, "runs")).toBe("ran\n");
  expect(model.seen("agent")[2].last).toContain("outcome is unknown");
  expect((await store.record(user.chat.id)).goal.spent).toMatchObject({ turns: 2, tokens: 6000 });
  expect(countOf(user.messages(), NOTICE)).toBe(4);
  expect(new Set(platform.callsTo("sendMessage").map(({ params }) => params.message_thread_id))).toEqual(
    new Set([user.chat.topic]),
  );
});

test("a crash loop pauses a goal and gives up on a message, and both chats work afterwards", async () => {
  const { user, model, restart, join } = await scene("telegram", { processes: 4 });
  const other = join();
  const tries = (text: string) => model.requests.filter((request) => request.last.includes(text)).length;
  model.always("agent", HANG);
  await user.says("/goal Poisoned goal");
  await other.says("Poisoned message");
  for (const round of [1, 2, 3, 4]) {
    await until(() => tries("Poisoned message") === round && tries("Poisoned goal") === Math.min(round, 3));
    if (round === 4) await user.hears(/⏸ Goal paused.*restarted 3 times/);
    await restart();
  }
  await other.hears(/could not answer.*interrupted/);
  expect(model.requests).toHaveLength(7);

  model.always("agent", "Fine.");
  await other.asks("And now?", "Fine.");
  await user.asks("/goal resume", "✓ Goal achieved");
});
