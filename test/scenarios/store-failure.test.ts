import { expect, onTestFinished, test } from "vitest";
import { Bot } from "../support/bot.ts";
import { clock } from "../support/clock.ts";
import { call } from "../support/fake-model.ts";
import { countOf, ENDLESS, fileIn, processIn, shell, storeOf } from "../support/faults.ts";
import { held, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const ON_HOLD = "Work is on hold";
const usage = { input: 1000, output: 0 };

/** A scene whose log says each time that a chat has found the store still down. */
async function watchedScene() {
  const made = await scene("telegram", { env: { GOALPOST_LOG_LEVEL: "debug" } });
  clock.hurry();
  const probes = () => made.bot.stderr.split("Still waiting for the store").length;
  const stillDown = async () => {
    const before = probes();
    await until(() => probes() > before, "the store to be tried again");
  };
  return { ...made, store: storeOf(made.bot), stillDown };
}

test("a command that cannot be stored is not acknowledged, and takes effect once it can", async () => {
  const { user, model, store, platform } = await watchedScene();
  await store.fail();
  await user.asks("/goal Do it", "could not be stored");
  expect([user.messages().length, model.requests.length, platform.updates.pending.length]).toEqual([1, 0, 1]);
  await store.mend();
  await user.hears("✓ Goal achieved");
  expect(countOf(user.messages(), "⊙ Goal set")).toBe(1);
});

test("nothing is run or spent while the store is down, and the call that it missed is counted", async () => {
  const { user, model, bot, store, stillDown } = await watchedScene();
  const reply = held({ ...shell("touch ran"), usage });
  model.script("agent", reply.step, { text: "Done.", usage });
  model.script("judge", { text: '{"verdict":"done","reason":"yes"}', usage });
  await user.asks("/goal Do it");
  await reply.asked();
  await store.fail();
  reply.release();
  expect((await user.hears(ON_HOLD)).text).toContain("disk is full");
  await stillDown();
  expect([model.requests.length, fileIn(bot, "ran")]).toEqual([1, undefined]);

  await store.mend();
  await user.hears("✓ Goal achieved");
  expect((await store.record(user.chat.id)).goal.spent).toMatchObject({ turns: 1, tokens: 3000 });
  expect(countOf(user.messages(), ON_HOLD)).toBe(1);
});

test("a draft is not asked for again while the store is down, nor after a /stop", async () => {
  const { user, model, store, stillDown } = await watchedScene();
  const draft = held(JSON.stringify({ outcome: "Green", verify: "It passes" }));
  model.always("draft", draft.step);
  await user.says("/goal draft Fix it");
  await draft.asked();
  await store.fail();
  draft.release();
  await stillDown();
  await user.asks("/stop", "Nothing is running now");
  await store.mend();
  await user.hears("cancelled by /stop");
  await user.asks("/goal status", "There is no goal");
  expect(model.requests).toHaveLength(1);
});

test("a draft whose goal cannot be stored is paid for once", async () => {
  const { user, model, bot, store } = await watchedScene();
  model.always("draft", JSON.stringify({ outcome: "Green", verify: "It passes" }));
  await store.fail("NEW.key LIKE 'chat:%' AND NEW.value LIKE '%Goal set%'");
  await user.says("/goal draft Fix it");
  await until(() => bot.stderr.includes("result was not stored"));
  await store.mend();
  await user.hears("✓ Goal achieved");
  expect(model.seen("draft")).toHaveLength(1);
});

test("a question or an approval that cannot be stored fails its call, and runs nothing", async () => {
  const { user, model, bot, store } = await watchedScene();
  await store.fail(`NEW.key LIKE 'chat:%' AND (NEW.value LIKE '%Which one?%' OR NEW.value LIKE '%Approval needed%')`);
  const calls = [...call("ask_user", { question: "Which one?" }).calls, ...shell("touch ran; git push").calls];
  model.script("agent", { calls }, "Neither worked.");
  await user.asks("Go", "Neither worked.");
  expect(countOf(model.requests[1].messages, "Could not write to the store")).toBe(2);
  expect(fileIn(bot, "ran")).toBeUndefined();
  await user.asks("/approve", "Nothing is waiting");
});

test.each(["tool", "gate"])(
  "/stop ends a %s while the store is down, and holds once it is back",
  SLOW,
  async (kind) => {
    const { user, model, bot, store, stillDown } = await watchedScene();
    const command = `echo ran >> runs; ${ENDLESS}`;
    if (kind === "tool") model.script("agent", shell(command));
    await user.says(`/goal Do it\ngate: ${command}`);
    const isRunning = await processIn(bot);
    await store.delivered(user.chat.id);
    await store.fail();
    await user.asks("/stop", "Nothing is running now");
    expect(isRunning()).toBe(false);
    await stillDown();
    expect(countOf(user.messages(), "Goal stopped")).toBe(0);

    await store.mend();
    await user.hears("⏹ Goal stopped");
    await user.asks("/goal status", "Status: aborted");
    expect([model.requests.length, fileIn(bot, "runs")]).toEqual([1, "ran\n"]);
    expect(countOf(user.messages(), "Goal stopped")).toBe(1);
  },
);

test("tools end when /stop is stuck behind a message that cannot be stored", async () => {
  const { user, model, bot, store } = await watchedScene();
  model.script("agent", shell(ENDLESS)).always("agent", { hang: true });
  await user.says("/goal Do it");
  const isRunning = await processIn(bot);
  await store.fail();
  await user.says("/goal status");
  await user.says("/stop");
  await until(() => !isRunning());
  await store.mend();
  await user.hears("⏹ Goal stopped");
});

test("when the store is back, a /stop behind another command is read before any work", async () => {
  const { user, model, bot, store, stillDown } = await watchedScene();
  const reply = held(shell("touch first"));
  model.script("agent", reply.step).always("agent", shell("echo ran >> runs"));
  await user.asks("/goal Do it");
  await reply.asked();
  await store.delivered(user.chat.id);
  await store.fail();
  reply.release();
  await user.hears(ON_HOLD);
  await user.says("/goal status");
  await user.says("/stop");
  for (let times = 0; times < 3; times++) await stillDown();
  await store.mend();
  await user.hears("⏹ Goal stopped");
  expect([model.requests.length, fileIn(bot, "runs")]).toEqual([1, undefined]);
});

test("a damaged record stops its own goal alone, and is kept", SLOW, async () => {
  const { user, model, bot, join, start } = await scene("telegram", {
    env: { GOALPOST_WORKSPACE: undefined },
    processes: 1,
  });
  const [store, other] = [storeOf(bot), join()];
  model.script("agent", { hang: true }, { hang: true });
  await user.says("/goal One");
  await other.says("/goal Two");
  await until(() => model.requests.length === 2);
  await bot.stop("SIGKILL");
  await store.put(`chat:${user.chat.id}`, '{"goal": {"contr');
  await store.put(`transcript:${user.chat.id}:first:0`, "not JSON");
  await start();

  await other.hears("✓ Goal achieved");
  const { text } = await user.hears("stored state is damaged");
  const [kept] = await store.rows("damaged:chat:");
  expect([text, JSON.parse(kept.value)]).toEqual([expect.stringContaining(kept.key), '{"goal": {"contr']);
  await user.asks("/goal Three", "conversation is damaged");
  await user.hears("✓ Goal achieved");
});

test("a second gateway is refused, while `run` works beside the first and spares its tools", SLOW, async () => {
  const { user, model, bot } = await scene();
  model.script("agent", shell(ENDLESS));
  await user.says("/goal Keep going");
  const isRunning = await processIn(bot);
  const second = new Bot({ ...bot.env, GOALPOST_WORKSPACE: undefined });
  onTestFinished(() => second.close());

  expect(await second.start(["start"]).exited).toBe(2);
  expect(second.stderr).toContain("Another Goalpost gateway is using this store");
  expect(await second.start(["run", "--goal", "-m", "Say OK"]).exited).toBe(0);
  expect(isRunning()).toBe(true);
  await user.asks("/goal status", "Status: active");
});
