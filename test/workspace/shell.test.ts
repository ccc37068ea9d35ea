import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { MAX_REMEMBERED, MAX_RUNNING } from "../../src/workspace/process/background.ts";
import { identify } from "../../src/workspace/process/identity.ts";
import { MAX_FILE_BYTES, MAX_FILES, MAX_FOLDER_BYTES } from "../../src/workspace/process/output.ts";
import { until } from "../support/until.ts";
import { setUp, write } from "./setup.ts";

describe("commands", () => {
  test("run in the folder with no input, and both streams arrive in order", async () => {
    const { run, folder, scratchpad } = await setUp();
    expect(await run("cat; pwd; echo b >&2; echo c >/dev/stderr; echo $GOALPOST_SCRATCHPAD; exit 3")).toEqual({
      exitCode: 3,
      timedOut: false,
      output: `${folder}\nb\nc\n${scratchpad}\n`,
    });
    expect(readdirSync(join(scratchpad, "output"))).toEqual([]);
  });

  test("get no secrets but the shared ones", async () => {
    const secret = {
      GOALPOST_MODEL: "m",
      PORT: "1",
      GH_TOKEN: "t",
      AWS_SECRET_ACCESS_KEY: "k",
      NOTE: "a hunter2hunter2",
      DB: "postgres://u:p@db/x",
    };
    const kept = { NPM_TOKEN: "shared", TOKENIZERS_PARALLELISM: "false", GIT_AUTHOR_NAME: "Test" };
    for (const [name, value] of Object.entries({ ...secret, ...kept })) vi.stubEnv(name, value);
    const { run } = await setUp({ secrets: ["hunter2hunter2"], sandbox: { sharedVariables: ["NPM_TOKEN"] } });
    const names = (await run("compgen -e")).output.split("\n");
    expect(Object.keys({ ...secret, ...kept }).filter((name) => names.includes(name))).toEqual(Object.keys(kept));
  });

  test("that time out fail even if they then exit with 0", async () => {
    const { run } = await setUp();
    expect(await run("trap 'exit 0' TERM; sleep 60 & wait", 100)).toMatchObject({ exitCode: null, timedOut: true });
  });

  test("end with all their children on abort, though they ignore SIGTERM", async () => {
    const { run, folder } = await setUp();
    const stop = new AbortController();
    const running = run("trap '' TERM; sleep 60 & echo $$ $! > new; mv new pids; wait", 30_000, stop.signal);
    await until(() => existsSync(join(folder, "pids")));
    const pids = readFileSync(join(folder, "pids"), "utf8").split(" ").map(Number);
    expect(pids.map(identify)).toEqual([expect.any(String), expect.any(String)]);
    stop.abort(new Error("stopped"));
    await expect(running).rejects.toThrow("stopped");
    expect(pids.map(identify)).toEqual([undefined, undefined]);
    await expect(run("touch late", 30_000, stop.signal)).rejects.toThrow("stopped");
    expect(existsSync(join(folder, "late"))).toBe(false);
  });

  test("leave no child behind", async () => {
    const { run } = await setUp();
    const pid = Number((await run("sleep 60 & echo $!")).output);
    expect(pid).toBeGreaterThan(1);
    expect(identify(pid)).toBeUndefined();
  });

  test.runIf(process.platform === "linux").each([
    ["a group of its own", "timeout 60"],
    ["a group of its own and no environment", "timeout 60 env -i"],
    ["a session of its own", "setsid"],
    ["a session of its own, no environment and no parent", "setsid --fork env -i"],
  ])("end a child that has %s, and no other command's", async (_name, prefix) => {
    const { run, start, folder } = await setUp();
    const stop = new AbortController();
    const child = `${prefix} /bin/sh -c 'echo $$ > new; /bin/mv new pid; exec /bin/sleep 60'`;
    const running = run(`${child} & sleep 60`, 30_000, stop.signal);
    await until(() => existsSync(join(folder, "pid")));
    const pid = Number(readFileSync(join(folder, "pid"), "utf8"));
    const other = await start("sleep 60");
    expect(identify(pid)).toBeDefined();
    stop.abort(new Error("stopped"));
    await expect(running).rejects.toThrow("stopped");
    expect([identify(pid), identify(other)]).toEqual([undefined, expect.any(String)]);
  });

  test("still run after one deleted the folder, and impossible ones are refused", async () => {
    const { run, folder, scratchpad } = await setUp();
    await run(`rm -r '${folder}' '${scratchpad}'`);
    expect((await run("pwd")).output).toBe(`${folder}\n`);
    await expect(run("echo \0")).rejects.toThrow("NUL");
    await expect(run("#".repeat(200_000))).rejects.toThrow("Write it to a file");
  });
});

describe("long output", () => {
  test("shows its start and end, and names a file that holds it all", async () => {
    const { run, capOutput } = await setUp();
    const whole = Array.from({ length: 50_000 }, (_, index) => `${index + 1}\n`).join("");
    const chinese = `a${"汉".repeat(20_000)}b`;
    for (const [text, shown] of [
      [whole, (await run("seq 50000")).output],
      [chinese, await capOutput(chinese)],
    ]) {
      const [start, note, end] = shown.split(/\n\[…(.*)\]\n/);
      expect(shown.length).toBeLessThan(12_100);
      expect([text.startsWith(start), text.endsWith(end)]).toEqual([true, true]);
      expect(readFileSync(note.split("Full output: ")[1], "utf8")).toBe(text);
    }
  });

  test("is bounded on disk by size and by number", async () => {
    const { run, capOutput, scratchpad } = await setUp();
    const folder = join(scratchpad, "output");
    write(folder, { "0.log": "" });
    truncateSync(join(folder, "0.log"), MAX_FOLDER_BYTES);
    expect((await run("head -c 30000000 /dev/zero; echo end")).output).toMatch(/First 10 MB.*end\n$/s);
    expect(readdirSync(folder).map((name) => statSync(join(folder, name)).size)).toEqual([MAX_FILE_BYTES]);
    for (let i = 0; i < MAX_FILES + 5; i++) await capOutput("x".repeat(13_000));
    expect(readdirSync(folder)).toHaveLength(MAX_FILES);
  });

  test("never follows a planted link", async () => {
    const { run, root } = await setUp();
    write(root, { "outside/keep": "" });
    await run(`cd "$GOALPOST_SCRATCHPAD"; rmdir output; ln -s '${root}/outside' output; seq 50000`);
    expect(readdirSync(join(root, "outside"))).toEqual(["keep"]);
  });
});

describe("background processes", () => {
  test("report output and exit code to their own chat, in any folder", async () => {
    const { start, processes, workspaces, folder } = await setUp();
    const pid = await start("echo up; until [ -e go ]; do sleep 0.01; done; exit 4");
    await until(async () => (await processes.output(pid)) === "up\n");
    expect((await workspaces.open("terminal:test")).processes.list()).toMatchObject([{ pid, running: true }]);
    await expect((await workspaces.open("web:other")).processes.kill(pid)).rejects.toThrow("not a background process");
    write(folder, { go: "" });
    await processes.exited(pid);
    expect(processes.list()).toMatchObject([{ pid, running: false, exitCode: 4 }]);
  });

  test("are limited while running and once finished", async () => {
    const { start, processes } = await setUp();
    const starts = Array.from({ length: MAX_RUNNING }, () => start("sleep 60"));
    await expect(start("sleep 60")).rejects.toThrow("limit");
    const pids = await Promise.all(starts);
    await processes.killAll();
    expect(pids.filter(identify)).toEqual([]);
    for (let i = 0; i < MAX_REMEMBERED; i++) await processes.exited(await start("true"));
    expect(processes.list()).toHaveLength(MAX_REMEMBERED);
  });

  test("that are still starting do not escape killAll", async () => {
    const { start, processes } = await setUp();
    const refused = expect(start("sleep 60")).rejects.toThrow("aborted");
    await processes.killAll();
    await refused;
    expect(processes.list()).toEqual([]);
  });
});
