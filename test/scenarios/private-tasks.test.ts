import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { call } from "../support/fake-model.ts";
import { storeOf } from "../support/faults.ts";
import { GOAL, repoScene } from "../support/forge/scene.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { HOUR } from "../support/night.ts";
import { personIn } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const FIX = write("total.txt", "right\n");

test("without Threaded Mode a task shares the chat, and its buttons and replies reach it alone", SLOW, async () => {
  const { user, model, bot, restart, changedOn } = await repoScene();
  const ask = (question: string, options?: string[]) => call("ask_user", { question, options });
  model.script("agent", ask("Which title?"), ask("In euros?", ["Yes", "No"]), ask("Why?"), FIX);
  await user.asks("/goal Write the news", "Which title?");
  await user.asks(`/task ${GOAL}`, "Task started in #task1");
  await until(() => user.messages().some(({ text }) => /In euros\?.*#task1 Fix the total$/s.test(text)));
  await until(() => user.cards().some(({ text, pinned }) => pinned && text.includes("#task1")));
  await restart("SIGTERM");
  await user.chat.press("Yes");
  const replyTo = await user.hears("Why?");
  // Only the first piece of a split paste is a reply.
  await user.says(`${"Because. ".repeat(600)}The end`, { replyTo });
  await user.hears(/✓ Goal achieved.*#task1/s);
  expect(model.seen("agent")[3].last).toMatch(/Because\. The end/);
  await user.chat.press("Open PR");
  await user.hears(/Opened a pull request.*#task1/s);
  expect([changedOn(), fileOf(bot, "shop/total.txt")]).toEqual(["M total.txt", "wrong\n"]);
  expect(await user.asks("/goal status", "", { replyTo })).toContain("Fix the total");
  expect(await user.asks("/goal status")).toMatch(/Write the news\nStatus: blocked/);
  await user.asks("/shp", /#task1 Fix the total · send commands as a reply$/, { replyTo });
  const { text, entities } = user.chat.messages.findLast(({ text }) => text.includes("/shp"));
  expect(entities).toContainEqual({ type: "code", offset: text.indexOf("/ship"), length: 5 });
  await user.asks("/task Tidy up", "#task2");
  await user.asks("/goal Add the tax", /Goal set[^\n]*Add the tax\n(?!.*refers to)/s, { replyTo });
});

test("with Threaded Mode a new topic inherits the last repository and terms, also weeks later", SLOW, async () => {
  const { user, model, platform, bot, github } = await repoScene();
  user.chat.room.isThreaded = true;
  const newTopic = () => personIn(platform.openTopic(user.chat));
  await user.asks("/project gate: sh test/check.sh", "Saved");
  const idle = newTopic();
  await idle.asks("/goals", "not started a goal");
  expect((await storeOf(bot).record(idle.chat.id)).root).toBeUndefined();

  const first = newTopic();
  expect(await first.asks("/project ship: auto", "Saved")).toMatch(/Gate: sh test\/check.sh.*Ship: auto/s);
  const { path } = (await storeOf(bot).record(first.chat.id)).features.forge.repository;
  clock.jump(8 * 24 * HOUR);
  await first.hears("checkout is removed");
  expect(existsSync(path)).toBe(false);
  await newTopic().asks("/repo ada/nowhere");

  const second = newTopic();
  model.script("agent", FIX);
  await second.asks("/goal Fix the total", /Proven.*sh test\/check.sh/s);
  await second.hears("Opened a pull request");
  expect([github.pulls.length, fileOf(bot, "shop/total.txt")]).toEqual([1, "wrong\n"]);
  await newTopic().asks("/task Tidy up", "Task started in its topic");
  await first.asks("What is in it?", "Cloned");
  expect(existsSync(`${path}/total.txt`)).toBe(true);
});

test(
  "in a shared chat /stop ends every running task, and an answer that is no reply says where it went",
  SLOW,
  async () => {
    const { user, model, bot } = await repoScene();
    model.script("agent", call("ask_user", { question: "In euros?" }), shell("sleep 60"));
    expect(await user.asks("/task /plan Add prices")).toContain("cannot start as a plan");
    await user.asks("/task Add prices", "In euros?");
    await user.asks("/approve", "To reach #task1, send it as a reply");
    await user.asks("/task Tidy up", "Task started in #task2");
    await until(() => model.seen("agent").length === 2);
    await user.asks("/status", "To reach #task1 or #task2");
    await user.asks("Yes, in euros", "To reach #task1, send");

    await user.says("/stop");
    const statusOf = async (task: string) => (await storeOf(bot).record(`${user.chat.id}:${task}`)).goal.status;
    await until(async () => (await statusOf("task2")) === "aborted");
    await until(() =>
      user.messages().some(({ text }) => /Stopping #task2\. Each says when it has stopped\.$/.test(text)),
    );
    expect(await statusOf("task1")).toBe("blocked");
  },
);
