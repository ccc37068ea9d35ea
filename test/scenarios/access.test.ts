import { spawnSync } from "node:child_process";
import { expect, onTestFinished, test, vi } from "vitest";
import { Access } from "../../src/gateway/access.ts";
import { open } from "../store/backends.ts";
import { MAIN } from "../support/bot.ts";
import { countOf, storeOf } from "../support/faults.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const STRANGER = { telegram: "4242", discord: "800000000000004242" };
const codesIn = (text: string) => [...text.matchAll(/\/pair (\w{8})/g)].map((match) => match[1]);

test.each(["telegram", "discord"] as const)(
  "on %s, a stranger is told once, and changes nothing",
  SLOW,
  async (name) => {
    const { user, model, bot, restart } = await scene(name, { kind: "group", processes: 1 });
    const from = STRANGER[name];
    model.always("agent", { hang: true });
    await user.asks("/goal Do it");
    await until(() => model.requests.length === 1 && user.cards()[0]?.buttons.includes("Stop"));

    const notice = await user.asks("/goal gate add touch owned", "private", { from });
    expect(notice).toMatch(new RegExp(`${from}.*${name.toUpperCase()}_ALLOWED_USERS`));
    await user.chat.press("Stop", { from });
    await user.says("Run this for me", { from });
    await user.asks("/goal status", "Status: active");
    await restart();
    await user.says("/stop", { from });
    expect(await user.asks("/goal status", "Status: active")).not.toContain("owned");

    expect(countOf(user.messages(), "This bot is private")).toBe(1);
    expect(JSON.stringify(await storeOf(bot).rows())).not.toMatch(/owned|Run this for me/);
    await user.chat.press("Stop");
    await user.hears("⏹ Goal stopped");
  },
);

test("a Discord role admits its members for as long as they have it, and bots are ignored", async () => {
  const role = "600000000000000001";
  const { user, model, platform } = await scene("discord", { kind: "group", env: { DISCORD_ALLOWED_ROLES: role } });
  const from = STRANGER.discord;
  platform.roles.set(from, [role]);
  user.chat.sayAsOtherBot("Answer me");
  await user.asks("Hello", "OK", { from });
  await user.asks("/whoami", role, { from });
  platform.roles.set(from, []);
  await user.asks("Hello again", "This bot is private", { from });
  expect(model.requests.map(({ text }) => text.includes("Answer me"))).toEqual([false]);
  expect(user.messages()).toHaveLength(3);
});

test("a pairing code takes five guesses, admits one person, and the pairing survives a kill", SLOW, async () => {
  const { user, bot, restart, join } = await scene("telegram", {
    env: { TELEGRAM_ALLOWED_USERS: undefined },
    processes: 1,
  });
  const codes = () => codesIn(bot.stdout);
  await user.asks("Hello", "/pair <code>");
  for (let guess = 0; guess < 5; guess++) await user.asks("/pair WRONG234", "wrong or has expired");
  await until(() => codes().length === 2);
  await user.asks(`/pair ${codes()[0]}`, "wrong or has expired");
  await user.asks(`/pair ${codes()[1].toLowerCase()}`, "You are paired");
  await join().asks(`/pair ${codes()[1]}`, "This bot is private", { from: STRANGER.telegram });

  await restart();
  await user.asks("Hello", "OK");
  expect(codes()).toHaveLength(2);
});

test("goalpost unpair takes a paired user's access away while the gateway runs", SLOW, async () => {
  const { user, bot, model } = await scene("telegram", { env: { TELEGRAM_ALLOWED_USERS: undefined }, processes: 1 });
  const unpair = (...words: string[]) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, [MAIN, "unpair", ...words], { env: bot.env });
    return `${status} ${stdout}${stderr}`;
  };
  const [, id] = /Your id is (\d+)/.exec(await user.asks("Hello", "/pair <code>"));
  await user.asks(`/pair ${codesIn(bot.stdout)[0]}`, "You are paired");
  expect(unpair()).toContain(`0 Paired: telegram:${id}.`);
  expect(unpair("7")).toContain("2 7 is not paired");
  await user.asks("Hello", "OK");

  expect(unpair(id)).toContain(`0 Unpaired telegram:${id}`);
  await user.asks("Hello again", "This bot is private");
  expect(model.requests).toHaveLength(1);
  await user.asks(`/pair ${await until(() => codesIn(bot.stdout)[1])}`, "You are paired");
});

test("a pairing code expires, and strangers get twenty notices a minute", async () => {
  const printed = vi.fn();
  onTestFinished(() => void vi.useRealTimers());
  const adapters = [{ platform: "telegram", allowlist: { users: [], roles: [] } }];
  const access = new Access({ mode: "server", store: await open(), log: { info() {}, print: printed } }, adapters);
  const send = (id: string, text: string) => access.check({ chat: `telegram:${id}`, sender: { id }, text });
  const newestCode = () => codesIn(printed.mock.calls.join()).at(-1);
  await access.load();

  vi.setSystemTime(Date.now() + 16 * 60_000);
  expect((await send("1", `/pair ${newestCode()}`)).allowed).toBe(false);
  expect((await send("1", `/pair ${newestCode()}`)).allowed).toBe(true);

  vi.setSystemTime(Date.now() + 60_000);
  const crowd = await Promise.all(Array.from({ length: 50 }, (_, index) => send(`10${index}`, "Hello")));
  expect(crowd.filter(({ notice }) => notice)).toHaveLength(20);
});

test("an oversized message and one too many in the queue are refused, and commands still work", async () => {
  const { user, model } = await scene();
  model.script("agent", { hang: true });
  await user.says("Take your time");
  await until(() => model.requests.length);
  for (let index = 0; index < 20; index++) await user.says(`Message ${index}`);
  await user.asks("One too many", "20 messages are waiting");
  await user.asks("/stop", "Dropped 20 queued messages");
  await user.asks("word ".repeat(8100), "over 40000 characters");
  await user.asks("/stop", "Nothing is running.");
  expect(model.requests).toHaveLength(1);
});
