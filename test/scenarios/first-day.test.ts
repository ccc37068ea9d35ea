import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { USER } from "../support/discord/chat.ts";
import { call } from "../support/fake-model.ts";
import { shell } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { temporaryFolder, write } from "../workspace/setup.ts";

const BOB = { type: "user", date: 1, sender_user: { id: 7, first_name: "Bob" } };

test("on Discord, a goal's question and its end mention its owner, who can answer in the thread", SLOW, async () => {
  const other = "800000000000000002";
  const env = { DISCORD_ALLOWED_USERS: `${USER},${other}` };
  const { user, model, platform, restart, join } = await scene("discord", { kind: "thread", env, processes: 1 });
  model.script("agent", call("ask_user", { question: `Euros, <@${other}>?` }), shell("git push"), "Done.");
  await user.asks("/goal Work", "Euros");
  await restart();
  user.chat.write("No idea", { from: other });
  user.chat.write("Yes");
  await user.hears("Approval needed");
  await user.asks("/deny", "✓ Goal achieved");
  await join("private").asks("/goal Work", "✓ Goal achieved");
  expect(platform.pings).toEqual(Array(3).fill(`<@${USER}>`));
  expect(model.requests.map(({ raw }) => raw).join()).not.toContain("No idea");
});

test("on Discord, an alert's embed, a forum post's title and a forwarded message reach the agent", async () => {
  const { user, model, join } = await scene("discord", { kind: "group" });
  const embeds = [{ title: "CI failed", fields: [{ name: "Job", value: "lint" }] }];
  const components = [{ type: 17, components: [{ type: 10, content: "exit 2" }] }];
  await user.asks("/status", "There is no goal");
  const alert = user.chat.write("", {}, { embeds, components, webhook_id: "1" });
  await user.asks("/goal why did this fail?", "✓ Goal achieved", { replyTo: alert });
  expect(model.requests[0].last).toContain(String.raw`terms: "What the user points at: CI failed\nJob: lint\nexit 2"`);

  const post = join("thread");
  post.chat.name = "Fix the login";
  post.chat.write("/goal\nturns: 3", {}, { id: post.chat.channel });
  await post.hears("(3-turn budget): Fix the login");
  await post.hears("✓ Goal achieved");

  const later = join("thread");
  later.chat.name = "Fix the basket";
  later.chat.write("It is empty", {}, { id: later.chat.channel });
  later.chat.write("", {}, { message_snapshots: [{ message: { content: "A log", attachments: [] } }] });
  await later.asks("Please do this", "OK");
  expect(model.requests.at(-1)?.last).toContain("> Fix the basket\n> It is empty\n> A log");

  const direct = join("private");
  direct.chat.write("", {}, { message_snapshots: [{ message: { content: "", embeds, attachments: [] } }] });
  await direct.asks("Why?", "OK");
  expect(model.requests.at(-1)?.last).toMatch(/> Job: lint\n\nWhy\?$/);
});

test.each(["telegram", "discord"] as const)(
  "in a group on %s, commands work as an input method types them",
  async (name) => {
    const { user, model } = await scene(name, { kind: "group" });
    const type = (text: string) => ("write" in user.chat ? user.chat.write(text) : user.chat.post({ text }));
    if ("room" in user.chat) user.chat.room.isAdmin = true;
    model.script("agent", shell("sleep 60"));
    type("/goal：500k 修复登录\ngate：ｔｒｕｅ。");
    expect((await user.hears("Goal set")).text).toMatch(/修复登录\n(.*\n)*Gate 1: true \(/);
    expect(await user.asks("/status", "tokens")).toContain("500k");
    type("/stop。");
    await user.hears("⏹");
  },
);

test.each(["private", "group"] as const)(
  "a question with 25 forwarded messages is one turn, in a %s chat",
  SLOW,
  async (kind) => {
    const { user, model, platform } = await scene("telegram", { kind, env: { TELEGRAM_FORWARD_WAIT_MS: "2000" } });
    user.chat.room.isAdmin = true;
    const own = { ...BOB, sender_user: { id: Number(platform.userId), first_name: "Me" } };
    await user.says("Who is right?");
    for (let index = 1; index < 25; index++)
      user.chat.post({ text: `Point ${index} ${"x".repeat(400)}`, forward_origin: BOB });
    user.chat.post({ text: "/new", forward_origin: own });
    await user.hears("OK");
    // The model may have been asked about the question alone, before the first forward came.
    const [{ last, messages }] = model.requests.slice(-1);
    expect([messages.length, user.messages().length]).toEqual([2, 1]);
    expect(last.match(/> Bob: Point/g)).toHaveLength(24);
    expect(last).toMatch(/> Me: \/new\n\nWho is right\?$/);
    await user.says("One");
    await user.says("Two");
    await until(() => model.requests.at(-1)?.messages.length === 6);
  },
);

test.each(["Compare these", "/goal Compare these"])(
  "an album with a video goes through without it: %s",
  async (caption) => {
    const { user, model, platform } = await scene("telegram");
    platform.files.set("p1", Buffer.from("picture"));
    user.chat.post({ media_group_id: "1", caption, video: { file_id: "v1" } });
    user.chat.post({ media_group_id: "1", photo: [{ file_id: "p1", file_size: 7 }] });
    expect((await user.hears("Going on without 1 file")).text).toContain("video");
    await until(() => model.requests.length > 0);
    expect(model.requests[0].last).toMatch(/Compare these.*photo-\d+\.jpg/s);
  },
);

test("someone else's /stop does not overtake a goal that waits for forwarded messages", async () => {
  const env = { TELEGRAM_FORWARD_WAIT_MS: "5000" };
  const { user, model, bot, start, platform } = await scene("telegram", { kind: "group", env });
  await bot.stop();
  await start({ TELEGRAM_ALLOWED_USERS: `${platform.userId},77` });
  model.script("agent", shell("sleep 60"));
  await user.says("/goal Work");
  await user.says("/stop", { from: "77" });
  await user.hears("Goal set");
  await user.hears("⏹");
});

test("an anonymous admin is not obeyed, and is told why once", async () => {
  const { user } = await scene("telegram", { kind: "group" });
  user.chat.room.isAdmin = true;
  const sender_chat = { id: user.chat.room.id, type: "supergroup", title: "Team" };
  for (const text of ["Morning", "/goal Work", "/stop"]) user.chat.post({ text, sender_chat }, "1087968824");
  await user.hears("Remain Anonymous");
  await user.asks("/status", "There is no goal");
  expect(user.messages()).toHaveLength(2);
});

test("the agent's screenshot is a photo where Telegram takes one, and /file gives the file itself", async () => {
  const { user, model, bot } = await scene("telegram");
  const png = (height: number) =>
    Buffer.from(`89504e470d0a1a0a0000000d4948445200000320${height.toString(16).padStart(8, "0")}`, "hex");
  bot.write({ "shot.png": png(600), "page.png": png(12_000) });
  model.script("agent", call("send_file", { path: "shot.png" }), call("send_file", { path: "page.png" }), "Sent.");
  await user.asks("Show me", "Sent.");
  await user.asks("/file shot.png");
  const files = user.messages().flatMap(({ file }) => (file ? [[file.name, "isPhoto" in file]] : []));
  expect(files).toEqual([
    ["shot.png", true],
    ["page.png", false],
    ["shot.png", false],
  ]);
});

test("PATH in the settings file reaches gates", async () => {
  const tools = temporaryFolder();
  write(tools, { "bin/mytool": "#!/bin/sh\n", ".env": `PATH=${tools}/bin:$PATH\n` });
  chmodSync(join(tools, "bin/mytool"), 0o755);
  const { user } = await scene("telegram", { env: { GOALPOST_DATA_DIR: tools } });
  expect(await user.asks("/goal Work\ngate: mytool", "✓ Goal achieved")).toContain("mytool: exit 0");
});
