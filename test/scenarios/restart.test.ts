import { expect, test, vi } from "vitest";
import { call, verdict } from "../support/fake-model.ts";
import { countOf, ENDLESS, fileIn, processIn, shell, storeOf } from "../support/faults.ts";
import { held, scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

// Some of these start the program five times.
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

test("a wait on a process ends with the restart, and a wait for a time outlasts it", async () => {
  const { user, model, bot, restart } = await scene("telegram", { processes: 2 });
  const store = storeOf(bot);
  model.script("agent", call("shell", { command: ENDLESS, background: true }));
  model.script("agent", ({ last }) => call("update_goal", { action: "wait", process: Number(/\d+/.exec(last)[0]) }));
  model.always("agent", ({ last }) =>
    last.includes("outcome is unknown") ? call("update_goal", { action: "wait", seconds: 3000 }) : "Waiting.",
  );
  await user.asks("/goal Build it", "⏳ Goal waiting");
  const buildRuns = await processIn(bot);
  await store.delivered(user.chat.id);
  await restart();
  await user.hears(NOTICE);
  await user.hears("⏳ Goal waiting");
  expect(buildRuns()).toBe(false);

  await store.delivered(user.chat.id);
  const { wait } = (await store.record(user.chat.id)).goal;
  const asked = model.requests.length;
  await restart();
  await user.hears(NOTICE);
  await user.asks("/goal status", "Status: waiting");
  expect((await store.record(user.chat.id)).goal.wait).toEqual(wait);
  expect(model.requests).toHaveLength(asked);
  await user.asks("/goal unwait", "✓ Goal achieved");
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

test("SIGTERM ends a tool that ignores it, exits cleanly, and leaves the goal to the next start", async () => {
  const { user, model, bot, start } = await scene("telegram", { processes: 1 });
  model.script("agent", shell("trap '' TERM; sleep 120 & echo $! > pid; wait", "touch second"));
  await user.says("/goal Do it");
  const childRuns = await processIn(bot);
  expect(await bot.stop("SIGTERM")).toBe(0);
  expect(childRuns()).toBe(false);

  await start();
  await user.hears(NOTICE);
  await user.hears("✓ Goal achieved");
  expect(fileIn(bot, "second")).toBeUndefined();
});

test("a message survives a kill once confirmed, an answer once made, and neither is handled twice", async () => {
  const { user, model, bot, platform, restart, start } = await scene("telegram", { processes: 2 });
  const store = storeOf(bot);
  model.script("agent", HANG, "First answer.", "Second answer.");
  await user.says("First question");
  await until(() => model.requests.length > 0 && platform.updates.pending.length === 0);
  await restart();
  await user.hears("First answer.");
  expect(countOf(model.requests[1].messages, "First question")).toBe(1);

  platform.fault = (method) => (method === "sendMessage" ? { status: 500 } : undefined);
  await store.delivered(user.chat.id);
  await user.says("Second question");
  await until(async () => (await store.record(user.chat.id)).outbox.some(({ markdown }) => /Second/.test(markdown)));
  await bot.stop("SIGKILL");
  platform.fault = undefined;
  platform.redeliver();
  await start();
  await user.hears("Second answer.");
  await user.asks("/stop", "Nothing is running.");
  expect(countOf(user.messages(), "Second answer.")).toBe(1);
  expect(model.requests).toHaveLength(3);
});

test("a /stop sent while the program is down comes before the goal goes on", async () => {
  const { user, model, bot, start } = await scene("telegram", { processes: 1 });
  model.script("agent", HANG);
  await user.says("/goal Do it");
  await until(() => model.requests.length);
  await bot.stop("SIGKILL");
  await user.says("/stop");
  await start();
  await user.hears("⏹ Goal stopped");
  expect(model.requests).toHaveLength(1);
});
