import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { call } from "../support/fake-model.ts";
import { storeOf } from "../support/faults.ts";
import { GOAL, goalScene, POLLING, repoScene } from "../support/forge/scene.ts";
import { needingTest, shipped } from "../support/forge/shipped.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { HOUR, quietNow } from "../support/night.ts";
import { personIn, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const FIX = write("total.txt", "right\n");
const GREEN = { name: "test", conclusion: "success" };

/** Moves the clock, and waits until the gateway has dealt with the morning that this brings. */
async function passMorning(bot, hours: number) {
  const store = storeOf(bot);
  const read = async () => Number((await store.rows("digest:morning"))[0]?.value);
  const before = await until(read);
  clock.jump(hours * HOUR);
  await until(async () => (await read()) > before);
}

test("five tasks at night make no sound until the digest, and then one tap merges each", SLOW, async () => {
  const { user, model, github, bot, platform } = await repoScene("telegram", {
    env: { ...POLLING.env, ...quietNow(), GOALPOST_PRICES: "1,2" },
  });
  await user.asks("/project ship: auto", "Saved");
  model.always("agent", ({ messages, text }) => {
    const [, name] = /Write (\w+)/.exec(text) ?? [];
    return messages.at(-1)?.role === "tool" ? "Done." : write(`${name}.txt`, `${name}\n`);
  });
  const from = user.chat.messages.length;
  const sent = () => user.chat.messages.slice(from);
  const buzzes = () => sent().flatMap(({ loud, text }) => (loud ? text.slice(0, 9) : []));
  const counted = (start: string) => sent().filter(({ text }) => text.startsWith(start)).length;
  for (const name of "abcde") await user.asks(`/task Write ${name}\ngate: test -s ${name}.txt`, "Preparing");
  await until(() => counted("Ready to merge") === 5);
  // For each task: the answer, its start, its terms, the card, the receipt, the request and the offer.
  expect([sent().length, buzzes()]).toEqual([35, Array(5).fill("Preparing")]);

  await passMorning(bot, 4);
  const digest = await user.hears(/^Digest since .*: 5 ready to merge\./);
  const line =
    /— ready to merge, in #task\d, \S+pull\/\d\nProven · 1 file \(\+1 −0\) · Checks: none · \S+ tokens · \$/g;
  expect(digest.text.match(line)).toHaveLength(5);
  expect(digest.buttons).toEqual([1, 2, 3, 4, 5].map((number) => `${number} · Merge`));
  for (const label of digest.buttons) await user.chat.press(label, { message: digest });
  await until(() => counted("The pull request is merged") === 5);
  expect(github.git("ls-tree", "--name-only", "main").match(/^\w\.txt$/gm)).toHaveLength(5);
  expect(platform.buttonAnswers.toSorted()).toEqual([..."abcde"].map((name) => `Sent to: Write ${name}`));

  // The merges were the user's own doing, so the second morning has no digest.
  await passMorning(bot, 24);
  expect(await user.asks("/digest")).toMatch(/^Digest since .*: 5 over\./);
  expect([sent().length, buzzes()]).toEqual([47, [...Array(5).fill("Preparing"), "Digest si", "Digest si"]]);
});

test("a request for approval waits for the morning, whose digest comes once though the bot was down", async () => {
  const env = { ...quietNow(), GOALPOST_APPROVAL_SECONDS: "0.1" };
  const { user, model, bot, start } = await scene("telegram", { env });
  const risky = "echo ran >> runs || git push";
  model.script("agent", shell(risky));
  await user.says("/goal Ship it");
  expect(await user.hears("Goal set")).toMatchObject({ loud: true });
  expect(await user.hears("Approval needed")).toMatchObject({ loud: false });
  expect(await user.hears("Goal blocked")).toMatchObject({ loud: false });
  await storeOf(bot).delivered(user.chat.id);
  const downFor = async (hours: number) => {
    await bot.stop();
    clock.jump(hours * HOUR);
    await start();
  };
  await downFor(5);
  const digest = await user.hears(/1 needs you.*Ship it — blocked.*asks to run:\s+echo ran >> runs \|\| git push/s);
  expect(digest.loud).toBe(true);

  // It stays in the digest, but is no news for another morning.
  await downFor(6);
  await passMorning(bot, 24);
  expect(await user.asks("/digest")).toContain("1 needs you");
  expect(user.messages().filter(({ text }) => text.startsWith("Digest"))).toHaveLength(2);
  model.script("agent", shell(risky));
  await user.chat.press("1 · Allow once", { message: digest });
  expect(await user.hears("✓ Goal achieved")).toMatchObject({ loud: true });
  expect(fileOf(bot, "runs")).toBe("ran\n");
  expect(await user.asks("/digest")).toContain("Ship it — complete, here");
  expect(await user.asks("/digest")).toMatch(/^Nothing needs you/);
});

test("a digest has only its reader's goals, none from a private chat in a group, and so do its buttons", async () => {
  const env = { TELEGRAM_ALLOWED_USERS: "1001,1002", GOALPOST_WORKSPACE: undefined };
  const { user, join, model, platform, bot } = await scene("telegram", { env });
  const [group, bobs, asBob] = [join("group"), join("private"), { from: "1002" }];
  model.always("agent", call("ask_user", { question: "Which?", options: ["Red", "Blue"] }));
  await user.asks("/goal Plan the party", "Which?");
  await group.asks("/goal Paint the shed", "Which?");
  await bobs.asks("/goal Buy a present", "Which?", asBob);
  const named = (text: string) => text.match(/party|shed|present/g);
  expect(named(await group.asks("/digest"))).toEqual(["shed"]);
  expect(named(await group.asks("/digest", "", asBob))).toBeNull();
  expect(named(await group.asks("/goals", "", asBob))).toEqual(["shed"]);
  expect(named(await user.asks("/digest"))).toEqual(["party", "shed"]);
  const digest = user.messages().at(-1);

  await bobs.chat.press("1 · Red", { message: digest, ...asBob });
  await until(() => platform.buttonAnswers[0]?.includes("not yours"));
  model.always("agent", "Done.");
  await user.chat.press("2 · Blue", { message: digest });
  await group.hears("✓ Goal achieved");
  expect((await storeOf(bot).record(group.chat.id)).isPrivate).toBeUndefined();
  await user.chat.press("2 · Red", { message: digest });
  await until(() => platform.buttonAnswers[2]?.includes("did nothing"));
  await user.chat.press("1 · Red", { message: digest });
  await user.hears("✓ Goal achieved");
  expect(model.seen("agent").flatMap(({ last }) => /(Red|Blue)$/.exec(last)?.[1] ?? [])).toEqual(["Blue", "Red"]);
});

test(
  "an old Open PR or Merge takes no work that its line did not show, and /goals follows the request",
  SLOW,
  async () => {
    const { user, goal, revise, github, platform } = await goalScene(POLLING);
    await goal(GOAL, "echo right > total.txt");
    await user.asks("/digest", /Ready for a pull request.*Proven · 1 file/s);
    const first = user.messages().at(-1);
    await revise("touch more.txt", "✓ Goal achieved");
    await user.chat.press("1 · Open PR", { message: first });
    await until(() => platform.buttonAnswers[0]?.includes("has changed since"));
    await user.asks("/goals", "2 files");
    await user.chat.press("1 · Open PR");
    await user.hears("Ready to merge");

    await user.asks("/goals", "— ready to merge");
    const second = user.messages().at(-1);
    await revise("touch most.txt");
    await user.hears("Ready to merge");
    await user.chat.press("1 · Merge", { message: second });
    await user.hears("has changed since, so nothing is merged");
    expect(github.rules.merges).toEqual([]);
    github.pulls[0].state = "closed";
    await user.hears("is closed");
    expect(await user.asks("/goals")).toMatch(/Fix the total — pull request closed, here, \S+pull\/1$/);
  },
);

test("a request is ready after a green rerun, and needs the user for as long as it stays red", SLOW, async () => {
  const { user, github, tip } = await shipped({ before: needingTest });
  const red = { ...GREEN, conclusion: "failure" };
  github.ci.run(tip(), red);
  await user.hears("once more");
  expect(await user.asks("/digest")).toContain("1 under way");
  github.ci.run(tip(), GREEN);
  await user.hears("Ready to merge");
  expect(await user.asks("/digest")).toMatch(/: 1 ready to merge\..*Checks: 1 passed/s);
  github.ci.run(tip(), red);
  await user.hears("still red");
  for (const _ of [1, 2]) expect(await user.asks("/digest")).toMatch(/: 1 needs you\..*stuck.*Send \/revise/s);
  expect(user.messages().at(-1).buttons).toEqual([]);
});

test("on Discord, a user with a role gets the digest in the channel", SLOW, async () => {
  const env = { ...POLLING.env, ...quietNow(), DISCORD_ALLOWED_ROLES: "700000000000000077" };
  const { user, model, platform, bot, github } = await repoScene("discord", { kind: "group", env });
  const from = "800000000000000077";
  platform.roles.set(from, [env.DISCORD_ALLOWED_ROLES]);
  await user.asks("/project ship: auto", "Saved");
  model.script("agent", FIX);
  await user.asks(`/task ${GOAL}`, "Task started", { from });
  const thread = personIn([...platform.chats.values()].find(({ parent }) => parent));
  await thread.hears("Ready to merge");
  expect([thread.chat.messages.filter(({ loud }) => loud), platform.pings]).toEqual([[], []]);
  await passMorning(bot, 4);
  expect(await user.hears(/1 ready to merge.*in its thread/s)).toMatchObject({ loud: true });
  expect(platform.pings).toEqual([expect.stringContaining(from)]);
  await user.chat.press("1 · Merge", { from });
  await user.hears("Sent to: Fix the total");
  await thread.hears("The pull request is merged");
  expect(github.rules.merges).toHaveLength(1);
});

test("a run that could not start at night is in the digest, though the chat has never had a goal", SLOW, async () => {
  const { user, bot, github } = await repoScene("telegram", { env: quietNow() });
  await user.asks("/schedule every 2h Tidy up", "is set");
  rmSync(github.bare, { recursive: true });
  clock.jump(2 * HOUR);
  await user.hears("could not start");
  await user.asks("/schedule remove 1", "Removed");
  await passMorning(bot, 2);
  expect(await user.hears(/1 notice\..*could not start.*Tidy up/s)).toMatchObject({ loud: true });
});

test("the digest goes to a task's own topic when the topic that started it is deleted", SLOW, async () => {
  const { user, model, bot, platform } = await repoScene("telegram", { env: quietNow() });
  const { room } = user.chat;
  room.isThreaded = true;
  const first = personIn(platform.openTopic(user.chat));
  model.script("agent", call("ask_user", { question: "In euros?" }));
  await first.asks("/task Add prices", "Task started");
  const task = personIn([...room.topics.values()].at(-1));
  expect(await task.hears("In euros?")).toMatchObject({ loud: false });
  room.topics.delete(first.chat.topic);
  await passMorning(bot, 4);
  expect(await task.hears(/^Digest since .*: 1 needs you/)).toMatchObject({ loud: true });
  expect(platform.violations.splice(0)).toEqual([expect.stringContaining("thread not found")]);
});
