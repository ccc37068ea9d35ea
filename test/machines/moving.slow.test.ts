import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { servers } from "../store/backends.ts";
import { call } from "../support/fake-model.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";
import { oldGit } from "../support/forge/old-git.ts";
import { colleague, FILES, GOAL } from "../support/forge/scene.ts";
import { awaitFile, fileOf, isRunning, pidIn, shell, write } from "../support/loop.ts";
import { fleet } from "../support/machines.ts";
import { attached } from "../support/phone.ts";
import { personIn } from "../support/scene.ts";
import { until } from "../support/until.ts";
import { clientOf, HTTP_ENV } from "../support/web.ts";

const redisDatabase = 3;
const [postgres, redis] = servers;

describe.each([
  { ...postgres, platform: "telegram" as const },
  { ...redis, platform: "discord" as const },
])("through $name, on $platform", (server) => {
  const { platform } = server;

  test.skipIf(!server.available)("a moved chat has its goal, card, approvals and files there", async () => {
    const { user, model, bot, machine } = await fleet(server, { platform, redisDatabase });
    const laptop = await machine("laptop");
    await user.asks("Remember the word plum", "OK");
    expect(await user.asks("/machine")).toMatch(/gateway: 0 of 8 slots busy.*this chat\n.*laptop: 0 of 8 slots/);
    expect(await user.asks("/machine labtop")).toContain("Did you mean laptop?");
    expect(await user.asks("/machine Laptop.")).toMatch(
      /now runs on laptop[\s\S]*stays behind on gateway: the files in/,
    );

    // Several pieces, with what PostgreSQL's JSON refuses.
    const bytes = randomBytes(700_000);
    const copy = ({ last }) =>
      shell(
        `${"true && echo one more line of a long command\n".repeat(100)}cp ${/Attached file: ([^\]\n]+)/.exec(last)?.[1]} copy.bin || git push`,
      );
    model.script("agent", copy, call("send_file", { path: "copy.bin" }), "Copied \0 it \ud83c\udf89.");
    await user.asks("/goal Copy it\ngate: test -s copy.bin", "Approval needed", attached("data.bin", bytes));
    const lastPart = await user.hears("git push");
    expect(lastPart.buttons).toContain("Allow once");
    await until(() => user.cards()[0]?.pinned);
    expect(await user.asks("/machine gateway")).toContain("The agent is working");
    expect(await user.asks("/machine")).toMatch(/laptop: .*1 running goal ← this chat/);
    await user.chat.press("Allow once");
    await user.hears("✓ Goal achieved");
    await until(() => lastPart.buttons.length === 0);
    expect(
      user
        .messages()
        .find(({ file }) => file)
        ?.file?.bytes.equals(bytes),
    ).toBe(true);
    expect(readFileSync(join(laptop.bot.workspace, "copy.bin")).equals(bytes)).toBe(true);
    expect(fileOf(bot, "copy.bin")).toBeUndefined();
    expect(model.seen("agent")[1].text).toContain("plum");
    await until(() => user.cards()[0].text.includes("complete") && !user.cards()[0].pinned);
    expect(await user.asks("/diff")).toContain("copy.bin");
    expect(await user.asks("/goals")).toContain("Copy it");

    model.script("agent", shell("echo $$ > pid; exec sleep 600"));
    await user.says("/goal Sleep");
    const pid = await pidIn(laptop.bot, "pid");
    await user.asks("/stop", "⏹ Goal stopped");
    expect(isRunning(pid)).toBe(false);
    await user.asks("/machine gateway", "now runs on gateway");
    model.script("agent", write("back.txt", "here"), "Back.");
    await user.asks("Write it", "Back.");
    expect([fileOf(bot, "back.txt"), fileOf(laptop.bot, "back.txt")]).toEqual(["here", undefined]);
  });
});

test.skipIf(!redis.available)("the dashboard and the metrics see a chat on a machine", async () => {
  const { model, bot, machine } = await fleet(redis, { redisDatabase, gatewayEnv: HTTP_ENV });
  const [laptop, api] = [await machine("laptop"), await clientOf(bot)];
  expect((await api.post("a", "/machine laptop")).body.replies[0]).toContain("now runs on `laptop`");
  const { events } = await api.stream("a");
  model.script("agent", write("a.txt", "first line\n"), shell(awaitFile("go")), "Done.");
  expect((await api.post("a", "/goal Write it")).body).toMatchObject({ outcome: "done" });
  await until(async () => (await api.json("/a/goal")).body.activity?.includes("until"));
  expect((await api.json("/a/trace")).body.running.calls).toHaveLength(1);
  expect((await api.post("a", "/goal Another")).status).toBe(409);
  await until(async () => (await api.metric('goalpost_machine_workers_busy{machine="laptop"}')) === 1);
  expect([await api.metric('goalpost_goals{status="active"}'), await api.metric("goalpost_workers_limit")]).toEqual([
    1, 16,
  ]);

  laptop.bot.write({ go: "" });
  await until(() => events.some(({ type }) => type === "goal_finished"));
  expect((await api.json("")).body.sessions).toMatchObject([{ id: "web:a", goal: { status: "complete" } }]);
  expect((await api.json("/a/trace/0/diff")).body.diff).toContain("+first line");
  await until(async () => (await api.metric("goalpost_model_calls_total")) === model.requests.length);

  await laptop.bot.stop();
  expect(await api.metric('goalpost_machine_up{machine="laptop"}')).toBe(0);
  expect(await api.metric("goalpost_model_calls_total")).toBe(model.requests.length);
  expect((await api.json("/a/goal")).body.status).toBe("complete");
  expect(await api.post("a", "/stop")).toMatchObject({
    status: 202,
    body: { replies: [expect.stringContaining("not yet confirmed")] },
  });
});

test.skipIf(!postgres.available)(
  "tasks go to machines with room, unless their chat is pinned",
  async () => {
    const github = await FakeGitHub.start();
    colleague(github.bare).push(FILES);
    const env = { ...github.env, GOALPOST_CONCURRENCY: "1" };
    const { user, model, platform, machine } = await fleet(postgres, {
      platform: "discord",
      kind: "group",
      env,
      redisDatabase,
    });
    const [one] = await Promise.all([
      machine("one"),
      machine("two"),
      machine("no-token", { env: { GOALPOST_GIT_TOKEN: undefined } }),
    ]);
    const threads = () => [...platform.chats.values()].filter(({ parent }) => parent).map((chat) => personIn(chat));
    const start = async () => {
      await user.asks(`/task ${GOAL}`, "Task started");
      return /on the machine (\S+)\./.exec((await threads().at(-1)?.hears("Goal set"))?.text ?? "")?.[1] ?? "gateway";
    };
    await user.asks("/repo ada/shop", "Cloned");
    await user.asks("/project setup: echo ready > setup.log\ngate: test -e setup.log", "Saved");
    const fix = shell(`${awaitFile(join(one.bot.workspace, "go"))}; echo right > total.txt`);
    model.always("agent", ({ messages }) => (messages.at(-1)?.role === "tool" ? "Done." : fix));
    expect([await start(), await start(), await start()].sort()).toEqual(["gateway", "one", "two"]);

    one.bot.write({ go: "" });
    for (const thread of threads()) {
      await thread.hears("✓ Goal achieved");
      await thread.asks("/ship", "Opened a pull request");
      expect(thread.messages().filter(({ text }) => text.includes("restart"))).toEqual([]);
    }
    expect(await threads()[0].asks("/project")).toContain("setup.log");
    expect((await user.asks("/goals")).match(/pull request open, in its thread.*pull\/\d/g)).toHaveLength(3);

    await user.asks("/machine two", "Cloned");
    expect([await start(), await start()]).toEqual(["two", "two"]);
    await user.asks(`/schedule daily 03:00 ${GOAL}`, "Next run");
    await user.asks("/machine any", "go to a machine with room");
    await user.asks("/schedule run 1", "Scheduled run started");
    expect((await threads().at(-1)?.hears("Goal set"))?.text).toMatch(/on the machine (one|two)/);
  },
  120_000,
);

test.skipIf(!redis.available)(
  "a group keeps its machine as a supergroup, and blocking the bot pauses its goal",
  async () => {
    const { user, model, machine } = await fleet(redis, { kind: "group", redisDatabase });
    await machine("laptop");
    await user.asks("/machine laptop", "now runs on");
    model.script("agent", { hang: true });
    await user.asks("/goal Work", "Goal set");
    await until(() => model.requests.length);
    user.chat.migrate();
    await user.asks("/goal status", "Status: active");
    expect(await user.asks("/machine")).toMatch(/laptop: .*this chat/);
    user.chat.block();
    user.chat.unblock();
    await user.asks("/goal status", "the bot could not write to this chat");
  },
);

test.skipIf(!redis.available)("a machine whose git is too old refuses a task and a move, by its name", async () => {
  const github = await FakeGitHub.start();
  colleague(github.bare).push(FILES);
  const options = { platform: "discord", kind: "group", env: github.env, redisDatabase } as const;
  const { user, model, machine } = await fleet(redis, options);
  await machine("jammy", { env: oldGit().env });
  await user.asks("/repo ada/shop", "Cloned");
  for (const command of ["/task Work", "/machine jammy"])
    await user.asks(command, "need git 2.38 or later, and the machine jammy has 2.34.1");
  expect(model.requests).toEqual([]);
});

test.skipIf(!redis.available)(
  "with a repository, work is not left behind unawares, nor a set-up running",
  async () => {
    const github = await FakeGitHub.start();
    colleague(github.bare).push(FILES);
    const { user, model, machine } = await fleet(redis, {
      platform: "discord",
      kind: "group",
      env: github.env,
      redisDatabase,
    });
    const laptop = await machine("laptop");
    await user.asks("/repo ada/shop", "Cloned");
    const startSetUp = async (file: string) => {
      await user.asks(
        `/project setup: trap '' TERM; echo $$ > ${join(laptop.bot.workspace, file)}; ${awaitFile("never")}`,
        "Saved",
      );
      await user.says("/task Work");
      return pidIn(laptop.bot, file);
    };
    const first = await startSetUp("first");
    await user.asks("/stop", "Stopped");
    expect(isRunning(first)).toBe(false);
    await startSetUp("second");
    laptop.link.cut();
    await user.asks("/stop", "is not confirmed as stopped");
    await laptop.link.restore();
    await user.asks("/project clear");

    model.script("agent", write("total.txt", "right\n"));
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await until(async () => (await user.asks("/machine", "Machines")).includes("laptop: 0 of"));
    await user.asks("/machine laptop", "not shipped");
    await user.asks("/ship", "Opened");
    await user.asks("/machine laptop", "Cloned");
    await laptop.bot.stop();
    await user.asks("/stop", "not yet confirmed");
    await user.asks("/machine gateway", "Fetched");
    // The folder is the same again, but the goal's start is no longer known.
    await user.asks("/revise Say more", "has left its work behind");
  },
  120_000,
);

test.skipIf(!redis.available)("a long answer goes on where it was when the gateway is killed", async () => {
  const { user, model, machine, platform, restart } = await fleet(redis, { redisDatabase });
  await machine("laptop");
  await user.asks("/machine laptop", "now runs on");
  const lines = Array.from({ length: 600 }, (_, index) => `Line ${index} of many`);
  model.script("agent", lines.join("\n"));
  let sends = 0;
  platform.fault = (method) => (method === "sendMessage" && ++sends > 1 ? { status: 500 } : undefined);
  await user.says("Go on at length");
  await until(() => sends > 1);
  platform.fault = undefined;
  await restart();
  await user.hears("Line 599");
  expect(user.messages().flatMap(({ text }) => text.match(/^Line .*/gm) ?? [])).toEqual(lines);
});
