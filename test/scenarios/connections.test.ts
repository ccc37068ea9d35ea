import { expect, onTestFinished, test } from "vitest";
import { Bot } from "../support/bot.ts";
import { clock } from "../support/clock.ts";
import { FakeDiscord } from "../support/fake-discord.ts";
import { FakeModel } from "../support/fake-model.ts";
import { FakeTelegram } from "../support/fake-telegram.ts";
import { startInProcess } from "../support/in-process.ts";
import { personIn, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

/** Both platforms, and a bot that is not started yet. */
async function bothPlatforms() {
  const [telegram, discord, model] = await Promise.all([FakeTelegram.start(), FakeDiscord.start(), FakeModel.start()]);
  const bot = new Bot({ ...telegram.env, ...discord.env, ...model.env });
  onTestFinished(async () => {
    await bot.close();
    await Promise.all([telegram.close(), discord.close(), model.close()]);
    expect(bot.stderr).not.toContain("An error was not handled");
  });
  const answers = async (platform: FakeTelegram | FakeDiscord) => {
    await platform.connected();
    expect(await personIn(platform.openChat(), () => bot.output).asks("Hello", "OK")).toBe("OK");
  };
  const logs = (text: string) =>
    until(
      () => bot.output.includes(text),
      () => `"${text}" in ${bot.output}`,
    );
  return { telegram, discord, bot, answers, logs };
}

const HTTP = { PORT: "0", GOALPOST_HTTP_TOKEN: "a-token-for-tests" };

/** Where the bot's first or a later run listens. */
const originOf = (bot: Bot, run = 0) => until(() => bot.output.match(/(?<=are at )http:\/\/127\.0\.0\.1:\d+/g)?.[run]);

test("polling recovers from ten conflicts in a row, which health and the log show meanwhile", async () => {
  const { user, platform, bot } = await scene("telegram", { env: HTTP });
  clock.hurry();
  const health = async () => (await fetch(`${await originOf(bot)}/healthz`)).status;
  let conflicts = 0;
  platform.fault = (method) => {
    if (method !== "getUpdates") return undefined;
    conflicts++;
    return { status: 409, description: "Conflict: terminated by other getUpdates request" };
  };
  await user.asks("Before", "OK");
  await user.says("During");
  await until(() => conflicts >= 10);
  expect(await health()).toBe(503);
  expect(bot.output).toContain("Is another program using TELEGRAM_BOT_TOKEN?");

  platform.fault = undefined;
  await user.hears("OK");
  await until(async () => (await health()) === 200);
});

test("a webhook takes updates that carry its secret, once each, and those sent while it was down", async () => {
  const webhook = { TELEGRAM_WEBHOOK_URL: "https://bot.example.com/hook", TELEGRAM_WEBHOOK_SECRET: "a-webhook-secret" };
  const { user, model, platform, bot, start } = await scene("telegram", { env: { ...HTTP, ...webhook } });
  // Unset while the bot is down, since its port is then anybody's.
  let origin = await originOf(bot);
  const post = async (body: string, headers = {}) =>
    origin ? fetch(`${origin}/hook`, { method: "POST", body, headers }) : Response.error();
  platform.updates.webhookTarget = async (request) => post(await request.text(), request.headers);
  model.script("agent", "First.", "Second.");

  const message = user.chat.wire(99, { id: Number(platform.userId), first_name: "User" }, { text: "No secret" });
  expect((await post(JSON.stringify({ update_id: 1, message }))).status).toBe(401);
  await user.asks("One", "First.");
  platform.redeliver();
  await until(() => platform.updates.pending.length === 0);
  origin = undefined;
  await bot.stop();
  await user.says("Two");
  await start();
  origin = await originOf(bot, 1);
  await user.hears("Second.");
  expect(model.requests.map(({ last }) => /One|Two|No secret/.exec(last)?.[0])).toEqual(["One", "Two"]);
  expect(platform.callsTo("getUpdates")).toEqual([]);
});

test("without the Message Content intent both platforms work, and the log names the switch", async () => {
  const { telegram, discord, bot, answers, logs } = await bothPlatforms();
  discord.disallowIntent();
  startInProcess(bot);
  await answers(telegram);
  await answers(discord);
  await logs("Message Content Intent is off");
});

test("a wrong token leaves the other platform running, and two wrong tokens end the program", SLOW, async () => {
  const { telegram, discord, bot, answers, logs } = await bothPlatforms();
  const wrong = {
    TELEGRAM_BOT_TOKEN: "123456:AAWrongTelegramToken_for-tests",
    DISCORD_BOT_TOKEN: "wrong.discord-token",
  };
  startInProcess(bot, "start", { TELEGRAM_BOT_TOKEN: wrong.TELEGRAM_BOT_TOKEN });
  await logs("Telegram does not know the token in TELEGRAM_BOT_TOKEN");
  await answers(discord);
  expect(await bot.stop()).toBe(0);

  startInProcess(bot, "start", { DISCORD_BOT_TOKEN: wrong.DISCORD_BOT_TOKEN });
  await logs("Discord rejected DISCORD_BOT_TOKEN");
  await answers(telegram);
  expect(await bot.stop()).toBe(0);

  expect(await bot.start(["start"], wrong).exited).toBe(2);
  for (const token of Object.values(wrong)) expect(bot.output).not.toContain(token);
});

test.each(["telegram", "discord"] as const)("while %s is down the other works, and it joins later", async (name) => {
  const { telegram, discord, bot, answers } = await bothPlatforms();
  const [down, up] = name === "telegram" ? [telegram, discord] : [discord, telegram];
  down.fault = () => ({ status: 503 });
  startInProcess(bot);
  await answers(up);
  down.fault = undefined;
  await answers(down);
});

test.each(["telegram", "discord"] as const)(
  "on %s, a /stop sent while the bot is down comes first",
  SLOW,
  async (name) => {
    const { user, model, platform, bot, start } = await scene(name, { processes: 1 });
    model.script("agent", { hang: true }, "It is stopped.");
    await user.asks("/goal Do it");
    await until(() => model.requests.length);
    await bot.stop("SIGKILL");
    await user.says("/stop");

    // The backlog is slow to come, so a goal that did not wait for it would have time to start.
    if (platform instanceof FakeTelegram) platform.fail("getUpdates", { status: 500, times: 4 });
    else platform.fail(/^GET \/channels\/\d+\/messages/, { status: 500, times: 2 });
    await start();
    await user.hears("⏹ Goal stopped");
    await user.asks("Is it running?", "It is stopped.");
    expect(model.requests).toHaveLength(2);
    expect(model.requests[1].last).toContain("Is it running?");
    expect(user.messages().filter(({ text }) => text.includes("carries on"))).toEqual([]);
  },
);

test("a bot that is stopped before it has connected leaves its goals untouched", async () => {
  const { user, model, platform, bot, start } = await scene();
  model.script("agent", { hang: true });
  await user.asks("/goal Do it");
  await until(() => model.requests.length);
  await bot.stop();

  const calls = platform.callsTo("getMe").length;
  platform.fail("getMe", { status: "hang" });
  startInProcess(bot);
  await until(() => platform.callsTo("getMe").length > calls);
  expect(await bot.stop()).toBe(0);
  expect(bot.output).not.toContain("could not be opened");

  await start();
  await user.hears("✓ Goal achieved");
  expect(user.messages().filter(({ text }) => text.includes("restarted"))).toHaveLength(1);
});
