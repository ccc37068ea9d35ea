import { existsSync, readdirSync, readFileSync } from "node:fs";
import { getPriority } from "node:os";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { identify, membersOf } from "../../src/workspace/process/identity.ts";
import { readRecord, recordsIn } from "../../src/workspace/records.ts";
import { until } from "../support/until.ts";
import { setUp, startOtherProcess, temporaryFolder, works } from "./setup.ts";

const sandbox = { mode: "bubblewrap" } as const;

/** The record of the one running command. */
function noted(dataDir: string) {
  const [file] = recordsIn(join(dataDir, "processes"));
  return readRecord(file) as { leader: number; marker: string };
}

describe.runIf(await works("bubblewrap"))("a sandboxed command", () => {
  test("gets its words, variables and streams as they are, and no descriptor of the gateway", async () => {
    const awkward = `it's "$(touch made)" \`touch made\` %s\n\\ * é😀`;
    vi.stubEnv("AWKWARD", awkward);
    const { run, folder } = await setUp({ sandbox });
    const command = `cat; pwd; echo b >&2; echo c >/dev/stderr; printf %s "$AWKWARD" # ) ' \nexit 3`;
    expect(await run(command)).toEqual({ exitCode: 3, timedOut: false, output: `${folder}\nb\nc\n${awkward}` });
    // Some builds of Node.js pass high descriptors to every child.
    expect((await run("ls /proc/$$/fd; :")).output).toMatch(/^0\n1\n2\n(\d{2,}\n)*$/);
    expect((await run("readlink /proc/1/fd/*")).output).not.toContain("socket");
    expect((await run(`#${"'".repeat(100_000)}\necho long`)).output).toBe("long\n");
    expect((await run("trap")).output).toBe("");
  });

  test("gets variables with odd names", async () => {
    vi.stubEnv("odd.name", "kept");
    const { run } = await setUp({ sandbox });
    expect((await run("printenv odd.name")).output).toBe("kept\n");
  });

  test("runs behind the gateway, as an unconfined one does", async () => {
    for (const mode of ["auto", "off"] as const) {
      const { run, folder, dataDir } = await setUp({ sandbox: { mode } });
      const stop = new AbortController();
      const running = run("nice > niceness; touch up; sleep 60", 30_000, stop.signal);
      await until(() => existsSync(join(folder, "up")));
      expect(getPriority(noted(dataDir).leader)).toBeGreaterThan(Math.min(getPriority(), 18));
      expect(Number(readFileSync(join(folder, "niceness"), "utf8"))).toBeGreaterThan(Math.min(getPriority(), 18));
      stop.abort(new Error("stopped"));
      await expect(running).rejects.toThrow("stopped");
    }
  });

  test.each([
    ["ends", "touch go", 30_000],
    ["is stopped, though it ignores SIGTERM", "", 30_000],
    ["kills its own process group", "kill -KILL 0", 30_000],
    ["suspends its own process group", "kill -STOP 0", 1500],
  ])("leaves no process when it %s, and the next one runs", async (_name, last, timeoutMs) => {
    const { run, folder, dataDir } = await setUp({ sandbox });
    const stop = new AbortController();
    const command = `trap '' TERM; setsid sleep 60 & touch up; until [ -e go ]; do sleep 0.01; done; ${last}`;
    const running = run(command, timeoutMs, stop.signal).catch((error) => error.message);
    await until(() => existsSync(join(folder, "up")));
    const { marker } = noted(dataDir);
    expect(membersOf({ marker }).length).toBeGreaterThan(2);
    if (last) await run("touch go");
    else stop.abort(new Error("stopped"));
    expect(await running).toEqual(
      last ? expect.objectContaining({ exitCode: last === "touch go" ? 0 : null }) : "stopped",
    );
    expect(membersOf({ marker })).toEqual([]);
    expect(recordsIn(join(dataDir, "processes"))).toEqual([]);
    expect((await run("echo next")).output).toBe("next\n");
  });

  test("may clean up when it is ended", async () => {
    const { run, folder } = await setUp({ sandbox });
    const stop = new AbortController();
    const running = run("trap 'touch bye; exit' TERM; sleep 60 & touch up; wait", 30_000, stop.signal);
    await until(() => existsSync(join(folder, "up")));
    stop.abort(new Error("stopped"));
    await expect(running).rejects.toThrow("stopped");
    expect(existsSync(join(folder, "bye"))).toBe(true);
  });

  test("leaves no process and no pipe, however early it times out", async () => {
    const temporary = temporaryFolder();
    const { run } = await setUp({ sandbox });
    vi.stubEnv("TMPDIR", temporary);
    for (let timeoutMs = 0; timeoutMs < 20; timeoutMs += 2) {
      expect(await run(`sleep 60 # ${temporary}`, timeoutMs)).toMatchObject({ exitCode: null, timedOut: true });
      const mentions = (pid: string) => identify(Number(pid)) && commandLineOf(pid).includes(`# ${temporary}`);
      expect(readdirSync("/proc").filter(mentions)).toEqual([]);
    }
    expect(readdirSync(temporary)).toEqual([]);
  });

  test.each([
    "touch up",
    "setsid sh -c 'touch left; sleep 0.2; touch up' & until [ -e left ]; do :; done; kill -STOP 0",
  ])("dies with Goalpost after %s", async (step) => {
    const root = temporaryFolder();
    const { crash } = await startOtherProcess(root, `setsid sleep 60 & ${step}; sleep 60`, "bubblewrap", "run");
    await until(() => existsSync(join(root, "project/up")));
    const family = noted(join(root, "data"));
    expect(membersOf(family)).not.toEqual([]);
    await crash();
    await until(() => membersOf(family).length === 0);
  });
});

function commandLineOf(pid: string) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8");
  } catch {
    return "";
  }
}
