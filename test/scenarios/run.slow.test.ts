import { execFile, execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { Bot, MAIN } from "../support/bot.ts";
import { call, FakeModel, verdict } from "../support/fake-model.ts";
import { held, scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

async function commandLine() {
  const model = await FakeModel.start();
  const bot = new Bot({ ...model.env, GOALPOST_WORKSPACE: undefined });
  onTestFinished(async () => {
    await bot.close();
    await model.close();
    expect(model.violations).toEqual([]);
  });
  /** Runs the program to its end, and gives what that run alone printed. */
  const goalpost = async (args: string[], env = {}) => {
    Object.assign(bot, { stdout: "", stderr: "" });
    const code = await bot.start(args, env).exited;
    expect(bot.stderr).not.toMatch(/^\s+at /m);
    return { code, stdout: bot.stdout, stderr: bot.stderr };
  };
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await goalpost(["run", "--json", ...args]);
    expect(stdout, stderr).toMatch(/^\{.*\}\n$/);
    return { code, stderr, ...JSON.parse(stdout) };
  };
  return { model, bot, goalpost, run };
}

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

describe("goalpost run", () => {
  test("exits 0 once every gate passes, with only JSON on standard output", async () => {
    const { model, run } = await commandLine();
    model.script("agent", call("shell", { command: "touch a" }), "Made a.", call("shell", { command: "touch b" }));
    const result = await run("--goal", "500k", "-m", "Make a and b", "--gate", "test -f a", "--gate", "test -f b");
    expect(result).toMatchObject({
      code: 0,
      objective: "Make a and b",
      status: "complete",
      rounds: 2,
      budget: 500_000,
    });
    expect(result.gates).toEqual([
      { command: "test -f a", exit_code: 0 },
      { command: "test -f b", exit_code: 0 },
    ]);
    expect(result.used).toBeGreaterThan(0);
    expect(result.stderr).toMatch(/gate failed \(exit 1\): test -f b.*✓ Goal achieved/s);
  });

  test("takes contract lines and flags in -m, and -1 as no token limit", async () => {
    const { model, goalpost, run } = await commandLine();
    const message = "--turns 7 Fix bug: commas vanish\nKeep the header.\nverify: commas stay\ngate: true";
    const { code, stdout, stderr } = await goalpost(["run", "--goal", "-m", message, "--gate", "echo second"]);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expect(stdout).toContain("⊙ Goal set (7-turn budget): Fix bug: commas vanish");
    expect(stdout).toMatch(/Verify: commas stay\nGate 1: true .*\nGate 2: echo second /);
    expect(model.seen("judge")[0].last).toMatch(/Fix bug: commas vanish\s+Keep the header\..*commas stay/s);

    const unlimited = await run("--goal", "-1", "-m", "Tidy up");
    expect(unlimited).toMatchObject({ code: 0, budget: -1, gates: [] });
    expect(unlimited.stderr).toContain("100-turn");
    expect(model.seen("agent")[1].text).not.toContain("commas");
  });

  test("joins a repeated -m into lines", async () => {
    const { run } = await commandLine();
    const result = await run("-m", "Tidy up", "-m", "gate: true");
    expect(result).toMatchObject({ objective: "Tidy up", gates: [{ command: "true" }] });
  });

  test("does not wait for a provider that has never answered", async () => {
    const { model, run } = await commandLine();
    model.always("agent", { error: { status: 502, message: "Bad gateway" } });
    expect(await run("-m", "Tidy up")).toMatchObject({ code: 1, status: "paused" });
  });

  test.each(["status", "draft a reply", "/stop"])("takes -m %s as the objective", async (objective) => {
    const { run } = await commandLine();
    expect(await run("-m", objective)).toMatchObject({ code: 0, objective });
  });

  test.each([
    { ending: "the turn limit", status: "paused", line: "turns: 1", says: "1/1 turns used" },
    { ending: "a gate that stays red", status: "paused", line: "gate: false", says: "same failure 3 times" },
    { ending: "no progress", status: "paused", says: "no progress" },
    { ending: "a used-up budget", status: "budget_limited", line: "budget: 1k", says: "◔ Goal budget reached" },
    { ending: "a blocked verdict", status: "blocked", judge: verdict("blocked", "needs a key"), says: "needs a key" },
    { ending: "a question", status: "blocked", agent: call("ask_user", { question: "Which?" }), says: "Which?" },
    {
      ending: "a refused key",
      status: "paused",
      agent: { error: { status: 401, message: "Bad key" } },
      says: "Bad key",
    },
  ])("exits 1 after $ending", async ({ status, line = "", agent = "Done!", judge, says }) => {
    const { model, run } = await commandLine();
    model.always("agent", agent).always("judge", judge ?? verdict("continue", "not yet"));
    const result = await run(`Do it\n${line}`);
    expect(result).toMatchObject({ code: 1, status, stderr: expect.stringContaining(says) });
    expect(result.stderr).not.toMatch(/ \/[a-z]+\b(?!\/)|Reply to/);
    expect(result.stderr).toContain("To go on, run it again");
  });

  test("stays through a wait", async () => {
    const { model, run } = await commandLine();
    model.script("agent", call("update_goal", { action: "wait", seconds: 0.2 }));
    expect(await run("-m", "Do it")).toMatchObject({ code: 0, stderr: expect.stringContaining("⏳ Goal waiting") });
  });

  test("finishes after the reader of its output has left", async () => {
    const { bot } = await commandLine();
    bot.start(["run", "-m", "Do it"]).process?.stdout.destroy();
    expect([await bot.exited, bot.stderr]).toEqual([0, ""]);
  });

  test("exits 130 on SIGINT with the tool's process gone, and the next run starts afresh", async () => {
    const { model, bot, run } = await commandLine();
    model.script("agent", call("shell", { command: "echo $$ > new && mv new pid && exec sleep 600" }));
    const running = run("-m", "Sleep");
    await until(() => existsSync(join(bot.workspace, "pid")));
    const pid = Number(readFileSync(join(bot.workspace, "pid"), "utf8"));
    expect(isRunning(pid)).toBe(true);
    bot.process?.kill("SIGINT");
    expect(await running).toMatchObject({ code: 130, status: "aborted", stderr: expect.stringContaining("⏹") });
    expect(isRunning(pid)).toBe(false);
    expect(model.requests).toHaveLength(1);
    expect(await run("-m", "Wake")).toMatchObject({ code: 0, objective: "Wake", rounds: 1 });
  });

  test("does not even open the folder's .env, which a password manager may serve through a pipe", async () => {
    const { bot, model } = await commandLine();
    execFileSync("mkfifo", [join(bot.workspace, ".env")]);
    bot.write({ "own.env": `GOALPOST_MODEL=${model.env.GOALPOST_MODEL}` });
    bot.start(["run", "--config", "own.env", "-m", "Tidy up"], { GOALPOST_MODEL: undefined });
    await until(() => bot.stdout.includes("✓ Goal achieved"), "the goal's end");
  });

  test("denies a risky command, and reads the folder's .env only when asked", async () => {
    const { model, bot, goalpost, run } = await commandLine();
    bot.write({ ".env": "GOALPOST_APPROVALS=never\nGOALPOST_MAX_TURNS=3\n" });
    model.script("agent", call("shell", { command: "touch ran; git push" }));
    expect((await run("-m", "Publish")).stderr).toContain("20-turn");
    expect(model.seen("agent")[1].last).toContain("nobody is here to approve it");
    expect(existsSync(join(bot.workspace, "ran"))).toBe(false);
    expect((await goalpost(["run", "--config", ".env", "-m", "Publish"])).stdout).toContain("3-turn");
  });

  test("refuses a second run in the same folder, and leaves the first alone", async () => {
    const { model, bot, goalpost } = await commandLine();
    const first = held("Done.");
    model.script("agent", first.step);
    const { exited } = bot.start(["run", "-m", "First"]);
    try {
      await first.asked();
      const second = await goalpost(["run", "-m", "Second"]);
      expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(bot.workspace) });
    } finally {
      first.release();
      expect(await exited).toBe(0);
    }
    expect(model.requests.filter(({ text }) => text.includes("Second"))).toEqual([]);
  });

  test("gives advice that needs no chat when a chat's goal holds the folder", async () => {
    const { model, bot, user } = await scene();
    const first = held("Done.");
    model.script("agent", first.step);
    await user.says("/goal First");
    await first.asked();
    const options = { cwd: bot.workspace, env: bot.env };
    const second = await promisify(execFile)(process.execPath, [MAIN, "run", "Second"], options).catch(
      (error) => error,
    );
    first.release();
    expect(second).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/from telegram:\d+\. Wait for it to end, or run in another folder\.\n$/),
    });
  });

  test.each([
    ["Fix it\nskills: x", "There is no skill named x."],
    ["verify: the tests pass", "The goal has no objective."],
    [
      "Fix it\nprotect: /repo/logs",
      'Cannot protect "/repo/logs". Write a path inside the project folder, such as tests/**.',
    ],
  ])("refuses %j without a fix that needs a chat", async (objective, printed) => {
    const { bot } = await scene();
    const options = { cwd: bot.workspace, env: bot.env };
    const failure = await promisify(execFile)(process.execPath, [MAIN, "run", objective], options).catch(
      (error) => error,
    );
    expect(failure).toMatchObject({ code: 2, stderr: `${printed}\n` });
  });
});

describe("goalpost chat with piped input", () => {
  test("leaves a line for each command, without secrets, and reads nothing after /exit", async () => {
    const { model, bot } = await commandLine();
    const commands = ["echo one\necho two", "exit 3", `echo ${model.options.key}`];
    model.script("agent", ...commands.map((command) => call("shell", { command })));
    model.script("agent", call("process", { action: "list" }), "All run.");
    bot.start(["chat"]).process?.stdin.write("Run them\n/exit\n/help\n");
    expect(await bot.exited).toBe(0);
    expect(bot.stdout).toMatch(/^\$ echo one echo two\n\n\$ exit 3 \(exit 3\)\n\n\$ echo .*\n\nAll run.\n\n$/);
    expect(bot.stdout).not.toContain(model.options.key);
  });

  test("stays through a wait", async () => {
    const { model, bot } = await commandLine();
    model.script("agent", call("update_goal", { action: "wait", seconds: 0.2 }));
    bot.start(["chat"]).process?.stdin.end("/goal Do it\n");
    expect(await bot.exited).toBe(0);
    expect(bot.stdout).toMatch(/⏳ Goal waiting.*✓ Goal achieved/s);
  });

  test.each([
    ["", "Denied", false],
    ["/approve\n", "Allowed once", true],
  ])("waits for no approval after input that ends with %j", async (last, says, ran) => {
    const { model, bot } = await commandLine();
    model.script("agent", call("shell", { command: "touch a" }), call("shell", { command: "touch b" }));
    bot.start(["chat"], { GOALPOST_APPROVALS: "always" }).process?.stdin.write("Make a and b\n");
    await until(() => bot.stdout.includes("Approval needed"));
    bot.process?.stdin.end(last);
    expect(await bot.exited).toBe(0);
    expect(bot.stdout).toContain(says);
    expect(bot.stdout).not.toContain("Nothing is waiting");
    expect(["a", "b"].map((name) => existsSync(join(bot.workspace, name)))).toEqual([ran, false]);
  });
});

describe("the command line", () => {
  test.each([
    [["run"], "--message"],
    [["run", "--goal", "fix it"], "read as a token budget"],
    [["run", "fix", "it"], "too many arguments"],
    [["run", "-m", "Do it", "--gate", "npm", "test"], "put quotes around"],
    [["run", "-m", " "], "objective is empty"],
    [["run", "-m", "Do it", "--goal", "plenty"], "plenty"],
    [["run", "-m", "Do it\nturns: 0", "--json"], "turn"],
    [["run", "-m", "Do it", "--gate", "true\nfalse"], "one line"],
    [["run", "-m", "Do it", "--gate", "true\rfalse"], "one line"],
    [["run", "-m", "Do it", "--gate", ""], "gate"],
    [["run", "-m", "Do it", "--gates", "true"], "--gates"],
    [["run", "-m", "Do it", "--config", "missing.env"], "missing.env"],
    [["rnu"], "Did you mean run"],
    [["start"], "TELEGRAM_BOT_TOKEN"],
  ])("exits 2 for %j", async (args, says) => {
    const { model, goalpost } = await commandLine();
    expect(await goalpost(args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(says) });
    expect(model.requests).toEqual([]);
  });

  test("names every wrong setting at once", async () => {
    const { goalpost } = await commandLine();
    const wrong = { GOALPOST_MODEL: "", GOALPOST_MAX_TURNS: "many", GOALPOST_SANDBOX: "maybe" };
    const { code, stderr } = await goalpost(["run", "-m", "Do it"], wrong);
    expect(code).toBe(2);
    for (const name of Object.keys(wrong)) expect(stderr).toContain(`- ${name} `);
  });

  test("gives help and the version without any settings", async () => {
    const { goalpost } = await commandLine();
    const unset = { GOALPOST_MODEL: undefined };
    const { version } = JSON.parse(readFileSync("package.json", "utf8"));
    expect(await goalpost(["--version"], unset)).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
    expect(await goalpost(["--help"], unset)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/start.*chat.*run/s),
    });
    expect(await goalpost(["run", "--help"], unset)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/--goal.*--gate.*--json/s),
    });
  });
});
