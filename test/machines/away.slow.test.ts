import { execSync } from "node:child_process";
import { appendFileSync, cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { recordKey } from "../../src/chat/record.ts";
import { recordSchema } from "../../src/features/records.ts";
import { open, servers, temporaryFolder } from "../store/backends.ts";
import { Bot, MAIN } from "../support/bot.ts";
import { awaitFile, fileOf, isRunning, pidIn, shell, write } from "../support/loop.ts";
import { fleet } from "../support/machines.ts";
import { held } from "../support/scene.ts";
import { until } from "../support/until.ts";

const redisDatabase = 4;
const SHORT_LEASE = { GOALPOST_MACHINE_LEASE_SECONDS: "6" };
const AWAY = "This chat's machine, laptop, is away";
const LONG_COMMAND = shell("echo ran >> runs; echo $$ > pid; exec sleep 600");
const [, redis] = servers;

async function onLaptop(server: (typeof servers)[number], gatewayEnv = {}) {
  const parts = await fleet(server, { redisDatabase, gatewayEnv });
  const laptop = await parts.machine("laptop");
  await parts.user.asks("/machine laptop", "now runs on");
  const timesHeard = (text: string) => parts.user.messages().filter((each) => each.text.includes(text)).length;
  return { ...parts, laptop, timesHeard };
}

describe.each(servers)("through $name", (server) => {
  const it = test.skipIf(!server.available);

  it("work goes on while the gateway is down, and the chat hears of it afterwards", async () => {
    const { user, model, bot, start, laptop, timesHeard } = await onLaptop(server);
    model.script(
      "agent",
      shell(`echo ran >> runs; ${awaitFile("go")}`),
      "First done.",
      write("next.txt", "x"),
      "Second done.",
    );
    await user.asks("/goal First", "Goal set");
    await user.asks("/goal next Second");
    await until(() => fileOf(laptop.bot, "runs"));
    await bot.stop("SIGKILL");
    laptop.bot.write({ go: "" });
    await until(() => model.seen("judge").length === 2);

    await start();
    await user.hears(/Goal achieved[\s\S]*added runs/);
    await user.hears(/Goal achieved[\s\S]*added next.txt/);
    await user.asks("/goal status", "Status: complete");
    expect([fileOf(laptop.bot, "runs"), timesHeard("restart"), timesHeard("away")]).toEqual(["ran\n", 0, 0]);
  });

  it("a machine that is cut off ends its jobs, and the /stop that was kept comes first", async () => {
    const { user, model, laptop, restart, timesHeard } = await onLaptop(server, SHORT_LEASE);
    model.script("agent", LONG_COMMAND);
    await user.says("/goal Work");
    const pid = await pidIn(laptop.bot, "pid");
    laptop.link.silence();
    laptop.link.cut();
    await user.hears(AWAY);
    expect(isRunning(pid)).toBe(false);

    await user.says("Are you there?");
    expect(await user.asks("/goal status")).toMatch(/Work[\s\S]*Status: active[\s\S]*laptop does not answer/);
    await user.asks("/undo", "That command is kept");
    expect(await user.asks("/stop")).toMatch(/stored, but not yet confirmed.*Dropped 2 queued messages/);
    await restart();
    expect(await user.asks("/status", "Status")).toContain("A stop is stored");

    await laptop.link.restore();
    await user.hears("⏹ Goal stopped");
    await user.asks("/goal status", "Status: aborted");
    expect([model.requests.length, fileOf(laptop.bot, "runs"), timesHeard(AWAY)]).toEqual([1, "ran\n", 1]);
  });

  it("after its lease a frozen machine's chat can be moved, and it then writes nothing there", async () => {
    const { user, model, bot, laptop, timesHeard } = await onLaptop(server, SHORT_LEASE);
    model.script("agent", shell(`echo ran >> runs; ${awaitFile("go")}`));
    await user.says("/goal Work");
    await until(() => fileOf(laptop.bot, "runs"));
    laptop.bot.process?.kill("SIGSTOP");
    expect(await user.asks("/machine gateway", /lease|now runs/)).toContain("may still be at work");
    await until(() => bot.stderr.includes("lease is over"));
    await user.asks("/machine gateway", "now runs on gateway");
    model.script("agent", write("new.txt", "here"), "Done here.");
    await user.asks("/goal Work here", "✓ Goal achieved");
    const asked = model.requests.length;

    // Its command has ended, so the first thing that it does is to store the result.
    laptop.bot.write({ go: "" });
    laptop.bot.process?.kill("SIGCONT");
    await laptop.joined(2);
    expect(await user.asks("/goal status")).toMatch(/Work here[\s\S]*Status: complete/);
    expect([model.requests.length, fileOf(bot, "runs"), fileOf(bot, "new.txt")]).toEqual([asked, undefined, "here"]);
    expect(timesHeard("Goal cleared")).toBe(1);
  });
});

describe.skipIf(!redis.available)("a machine", () => {
  test("that is killed carries on when it is back, with the messages that were kept, and runs no tool twice", async () => {
    const { user, model, laptop } = await onLaptop(redis);
    model.script("agent", LONG_COMMAND);
    await user.says("/goal Work");
    const pid = await pidIn(laptop.bot, "pid");
    await laptop.bot.stop("SIGKILL");
    await user.asks("/subgoal Keep it short", AWAY);
    await laptop.start();
    await user.hears("✓ Goal achieved");
    expect(model.seen("judge")[0].text).toContain("Keep it short");
    expect([fileOf(laptop.bot, "runs"), isRunning(pid)]).toEqual(["ran\n", false]);
  });

  test("that is away while no reply can be delivered has the chat told that some were dropped", async () => {
    const { user, platform, laptop, timesHeard } = await onLaptop(redis);
    await laptop.bot.stop();
    await user.asks("/goal status", /laptop/);
    platform.fault = (method) => (method === "sendMessage" ? { status: 502 } : undefined);
    for (let sent = 0; sent < 52; sent++) await user.says("/whoami");
    await until(() => platform.updates.pending.length === 0);
    platform.fault = undefined;
    await user.hears("could not be kept");
    expect(timesHeard("could not be kept")).toBe(1);
  });

  test("that wakes within its lease starts no tool before a /stop that was kept", async () => {
    const { user, model, laptop } = await onLaptop(redis);
    const next = held(shell("echo ran >> runs"));
    model.script("agent", next.step);
    await user.says("/goal Work");
    await next.asked();
    laptop.bot.process?.kill("SIGSTOP");
    next.release();
    await user.asks("/stop", "not yet confirmed");
    await user.asks("/machine gateway", "may still be at work");
    laptop.bot.process?.kill("SIGCONT");
    await user.hears("⏹ Goal stopped");
    expect([fileOf(laptop.bot, "runs"), model.requests.length]).toEqual([undefined, 1]);
  });

  test("ends its jobs when the gateway turns machines off", async () => {
    const { user, model, bot, start, laptop } = await onLaptop(redis);
    model.script("agent", LONG_COMMAND);
    await user.says("/goal Work");
    const pid = await pidIn(laptop.bot, "pid");
    await bot.stop();
    await start({ GOALPOST_MACHINES: "off" });
    await user.asks("/stop", "lives on the machine laptop, but machines are off");
    await until(() => laptop.bot.stderr.includes("none with GOALPOST_MACHINES=on"));
    expect(isRunning(pid)).toBe(false);
  });

  test("that misses a scheduled run is reported", async () => {
    const { user, bot, start, laptop, url } = await onLaptop(redis, { GOALPOST_MACHINE_LEASE_SECONDS: "3" });
    await user.asks("/schedule daily 03:00 Tidy up", "Next run");
    await laptop.bot.stop();
    await bot.stop();
    const store = await open({ dataDir: temporaryFolder(), url });
    const record = await store.read(recordKey(user.chat.id), recordSchema);
    record.features.tasks.schedules[0].nextAt = 1;
    await store.write(recordKey(user.chat.id), { ...record, outbox: [] });
    await start();
    expect((await user.hears(AWAY)).text).toContain("A scheduled run that is due waits");
  });

  test("that has left frees its chats at once", async () => {
    const { user, laptop } = await onLaptop(redis);
    expect(await laptop.bot.stop()).toBe(0);
    await user.asks("Hello again", AWAY);
    expect(await user.asks("/machine")).toContain("laptop: away ← this chat");
    await user.asks("/machine gateway", "now runs on gateway");
    await user.hears("OK");
  });

  test("is not needed for help, a list of goals or a mistyped command, and none of those waits for it", async () => {
    const { user, model, laptop, timesHeard } = await onLaptop(redis);
    model.script("agent", write("a.txt", "x"), "Done.");
    await user.asks("/goal Write a file", "Goal achieved");
    await laptop.bot.stop();
    expect(await user.asks("/help")).toContain("/machine [name]");
    expect(await user.asks("/whoami")).toContain(`Chat: ${user.chat.id}`);
    expect(await user.asks("/goals")).toMatch(/Write a file — complete, here/);
    expect(await user.asks("/stpo")).toBe("There is no /stpo command. Did you mean /stop?");
    await laptop.start();
    await user.asks("/goal status", "Status: complete");
    expect([timesHeard("/machine [name]"), timesHeard("/stpo"), timesHeard(AWAY)]).toEqual([1, 1, 0]);
  });

  test("is refused for another version, a name in use, a bad name or no store", async () => {
    const { machine, model, user } = await fleet(redis, { redisDatabase });
    const refusal = async ({ bot }: { bot: Bot }) => [await bot.exited, bot.stderr.trim().split("\n").at(-1)];
    const [root, copy] = [join(MAIN, "../.."), temporaryFolder()];
    cpSync(join(root, "dist"), join(copy, "dist"), { recursive: true });
    symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
    const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    const fromCopy = async () => refusal(await machine("other", { main: join(copy, "dist/main.js"), joins: false }));
    writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, version: "99.0.0" }));
    expect(await fromCopy()).toEqual([
      2,
      expect.stringMatching(`This machine has Goalpost 99.0.0 .*, and the gateway has ${manifest.version}`),
    ]);
    // Two commits that are installed from git have the same version number.
    writeFileSync(join(copy, "package.json"), JSON.stringify(manifest));
    cpSync(join(root, "src"), join(copy, "src"), { recursive: true });
    appendFileSync(join(copy, "src/chat/record.ts"), "// A later commit.\n");
    execSync(manifest.scripts.postbuild, { cwd: copy });
    expect(await fromCopy()).toEqual([2, expect.stringMatching(/\(build \d+\), and the gateway has .*\(build \d+\)/)]);

    const { bot } = await machine("laptop");
    const inUse = [2, expect.stringContaining("laptop is running already")];
    expect(await refusal(await machine("laptop", { joins: false }))).toEqual(inUse);
    expect(await refusal(await machine("laptop", { joins: false, env: { GOALPOST_DATA_DIR: bot.dataDir } }))).toEqual(
      inUse,
    );
    expect(await refusal(await machine("my laptop", { joins: false }))).toEqual([
      2,
      expect.stringContaining("--name is"),
    ]);
    const alone = new Bot(model.env).start(["machine", "--name", "alone"]);
    expect(await refusal({ bot: alone })).toEqual([2, expect.stringContaining("Set GOALPOST_STORE_URL")]);
    await alone.close();
    expect((await user.asks("/machine")).match(/slots/g)).toHaveLength(2);
  });
});
