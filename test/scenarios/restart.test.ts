import { expect, test } from "vitest";
import { call } from "../support/fake-model.ts";
import { countOf, ENDLESS, fileIn, processIn, shell, storeOf } from "../support/faults.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const NOTICE = "Goalpost restarted";
const HANG = { hang: true } as const;

test("a wait on a process ends with the restart, and a wait for a time outlasts it", SLOW, async () => {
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

test("SIGTERM ends a tool that ignores it, exits cleanly, and leaves the goal to the next start", SLOW, async () => {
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

test("a /stop sent while the program is down comes before the goal goes on", SLOW, async () => {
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
