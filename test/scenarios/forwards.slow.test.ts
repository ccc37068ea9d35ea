import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { storeOf } from "../support/faults.ts";
import { fileOf, shell } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { BOT } from "../support/telegram/rules.ts";
import { until } from "../support/until.ts";

const FROM_BOB = { forward_origin: { type: "user", date: 1, sender_user: { id: 7, first_name: "Bob" } } };
/** The longest wait, so that it is the test that ends it, by what it sends next. */
const env = { TELEGRAM_FORWARD_WAIT_MS: "5000" };

test("the model is asked at once, and a forward takes that turn back before it has done anything", async () => {
  const { user, model, bot } = await scene("telegram", { env });
  model.script("agent", shell("touch half"), shell("touch whole"), "Bob is right.");
  await user.says("Do what is right here");
  await until(() => model.requests.length === 1);
  await until(async () => (await storeOf(bot).record(user.chat.id)).turn?.tokens, "the first reply");
  clock.hurry();
  user.chat.post({ text: "It is the cache", ...FROM_BOB });
  await user.hears("Bob is right.");

  expect([fileOf(bot, "half"), fileOf(bot, "whole")]).toEqual([undefined, ""]);
  expect(user.messages()).toHaveLength(1);
  expect(model.requests[1].messages.map(({ role }) => role)).toEqual(["system", "user"]);
  expect(model.requests[1].last).toMatch(/> Bob: It is the cache\n\nDo what is right here$/);
  expect(model.requests[1].last.match(/<environment/g)).toHaveLength(1);
  expect((await storeOf(bot).record(user.chat.id)).traceCount).toBe(1);
});

test("an early turn that no forward joins is the only one, and a /stop comes before its first tool", async () => {
  const { user, model, bot } = await scene("telegram", { env });
  model.script("agent", "Hello, Ada.", shell("touch stopped"));
  await user.says("I am Ada");
  await until(() => model.requests.length === 1);
  await user.says("Make a file");
  await user.hears("Hello, Ada.");
  await until(async () => (await storeOf(bot).record(user.chat.id)).turn?.tokens, "the second reply");
  await user.asks("/stop", "⏹ Stopped.");

  expect(model.requests.map(({ messages }) => messages.length)).toEqual([2, 4]);
  expect(fileOf(bot, "stopped")).toBeUndefined();
});

test("a comment and its forward are one turn across a restart, and a goal and its forward one goal", async () => {
  const { user, model, bot, start } = await scene("telegram", { env });
  model.script("agent", { hang: true }, "Seen.");
  await user.says("Look at this");
  await until(() => model.requests.length === 1);
  await bot.stop();
  user.chat.post({ text: "It is the cache", ...FROM_BOB });
  const started = start();
  clock.hurry();
  await started;
  await user.hears("Seen.");
  expect(model.requests[1].messages.map(({ role }) => role)).toEqual(["system", "user"]);
  expect(model.requests[1].last).toMatch(/> Bob: It is the cache\n\nLook at this$/);

  user.chat.post({ text: "/goal Fix this" });
  user.chat.post({ text: "Logins fail", ...FROM_BOB });
  await user.hears("Goal set");
  await until(() => model.requests[2]);
  expect(model.requests[2].last).toMatch(/Fix this.*Bob: Logins fail/s);
});

test("a goal is steered once by a message that started early, with or without a forward", async () => {
  const { user, model, bot } = await scene("telegram", { env });
  model.script("agent", { hang: true }, { hang: true }, "Noted.", "Also noted.");
  await user.says("/goal Work");
  await user.says("/status");
  await until(() => model.requests.length === 1);
  await user.asks("/stop", "⏹");
  await user.says("Mind this");
  await until(() => model.requests.length === 2);
  clock.hurry();
  user.chat.post({ text: "It is the cache", ...FROM_BOB });
  await user.hears("Noted.");
  await user.says("And be brief");
  await user.says("/status");
  await user.hears("Also noted.");
  const { steering } = (await storeOf(bot).record(user.chat.id)).goal;
  expect(steering).toEqual([expect.stringMatching(/Bob: It is the cache.*Mind this/s), "And be brief"]);
});

test("a file that joins a bare mention takes its early turn back, and the two are answered together", async () => {
  const { user, model } = await scene("telegram", { env });
  model.script("agent", { hang: true }, "Read both.");
  const mention = `@${BOT.username}`;
  const entities = [{ type: "mention", offset: 0, length: mention.length }];
  const replied = user.chat.wire(1, { id: 7, is_bot: false, first_name: "Bob" }, { text: "It is the cache" });
  user.chat.post({ text: mention, entities, reply_to_message: replied });
  await until(() => model.requests.length === 1);
  await user.says("", { file: { name: "notes.txt", bytes: Buffer.from("Notes") } });
  await user.hears("Read both.");
  expect(model.requests[1].last).toContain("It is the cache");
  expect(model.requests[1].last).toContain("notes.txt");
});
