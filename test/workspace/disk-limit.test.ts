import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statfsSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, type TestContext, test } from "vitest";
import { createLog } from "../../src/util/log.ts";
import { DiskFull, guardDisk } from "../../src/workspace/limits/disk.ts";
import { makeRoom } from "../../src/workspace/limits/make-room.ts";
import { SLOW } from "../support/slow.ts";
import { MB, mountSmallDisk } from "../support/small-disk.ts";
import { until } from "../support/until.ts";
import { setUp, temporaryFolder, works, write } from "./setup.ts";

const hasBubblewrap = await works("bubblewrap");
const limits = { timeoutMs: 30_000, signal: new AbortController().signal };
/** Writes 1 MB at a time, and goes on when the disk is full. */
const DRIP = "for i in $(seq 500); do head -c 1M /dev/zero; sleep 0.01; done";

/** The data folder, a project with a user's files, and a folder `shared` that stands for the real /tmp. */
async function onSmallDisk({ skip }: TestContext, mode: "off" | "auto" = "off") {
  const disk = mountSmallDisk(join(temporaryFolder(), "disk"), skip);
  write(disk.folder, { "project/notes.txt": "mine\n", "project/data/table.csv": Buffer.alloc(4 * MB), "shared/a": "" });
  utimesSync(join(disk.folder, "project/data/table.csv"), 1e9, 1e9);
  const made = await setUp({ sandbox: { mode } }, disk.folder);
  const notices: string[] = [];
  made.workspaces.notices.on("notice", (chat, text) => notices.push(`${chat} ${text}`));
  const otherChat = async (folder?: string) => {
    const other = await made.workspaces.open("terminal:other", folder);
    onTestFinished(() => other.processes.killAll());
    return other;
  };
  const outside = (command: string) =>
    execFileSync("sh", ["-c", `${command}; :`], { cwd: disk.folder, stdio: "ignore" });
  const has = (path: string) => existsSync(join(made.folder, path));
  return { ...made, freeMegabytes: disk.freeMegabytes, notices, otherChat, outside, has };
}

async function expectCleared(context: TestContext, mode: "off" | "auto", command: string, removed: string) {
  const { run, folder, root, notices, freeMegabytes } = await onSmallDisk(context, mode);
  const { exitCode, timedOut, output } = await run(command);
  expect(output).toMatch(/\[Goalpost ended this command: it (filled the disk|made more files).* Removed: /);
  expect([exitCode, timedOut]).toEqual([null, false]);
  expect(notices).toEqual([expect.stringMatching(/^terminal:test ⚠️ The command .* was ended/)]);
  expect(notices[0].split("Removed: ")[1]).toContain(removed);
  expect(freeMegabytes()).toBeGreaterThan(40);
  expect(statfsSync(root).ffree).toBeGreaterThan(2800);
  expect(readdirSync(folder).sort()).toEqual(["data", "notes.txt"]);
}

describe("a command that fills the disk is ended, and what it left is removed", () => {
  test.for([
    ["yes > out.log", "`out.log`"],
    ["fallocate -l 42M big", "`big` (42 MB)"],
    ["cd ../shared && yes > out.log", "shared/out.log"],
  ])("%s", ([command, removed], context) => expectCleared(context, "off", command, removed));

  test.for([
    [`(${DRIP}) > slow.log`, "`slow.log`"],
    ['yes > "$GOALPOST_SCRATCHPAD/out"', "scratchpad/out"],
    ['yes > "é a b.log" 2>/dev/null; true', "`é a b.log`"],
    ["fallocate -l 42M big; sleep 60", "`big`"],
    ["mkdir -p a/b; for i in $(seq 5000); do : > a/b/$i; done; sleep 60", "`a` ("],
    ["for i in $(seq 5000); do : > part$i.txt; done", "`p*.txt` ("],
    ["yes | split -b 100k", "`x*` ("],
    ["mkdir out; for i in $(seq 20); do cp -a data out/$i; done", "`out` ("],
    [`node -e 'for (let i = 0; i < 99; i++) fs.appendFileSync("a" + "b", Buffer.alloc(2 ** 20))'`, "`ab`"],
  ])("%s", SLOW, ([command, removed], context) => expectCleared(context, "off", command, removed));

  test.runIf(hasBubblewrap || process.env.TEST_REQUIRE_ALL).for([
    ["yes > /tmp/out.log", "`/tmp/out.log`"],
    [`(${DRIP}) > /var/tmp/slow.log`, "`/tmp/slow.log`"],
    ['mkdir -p "$npm_config_cache"; yes > "$npm_config_cache/blob"', "cache/npm"],
    ["for i in $(seq 5000); do : > /tmp/f$i; done", "`/tmp/f*`"],
  ])("in the sandbox: %s", SLOW, ([command, removed], context) => expectCleared(context, "auto", command, removed));

  test.for(["off", "auto"] as const)("on a copy, with the sandbox %s", SLOW, async (mode, context) => {
    const { withCopy, freeMegabytes, has } = await onSmallDisk(context, mode);
    await withCopy(limits, async (copy) => {
      expect((await copy.run(`(${DRIP}) > out.log`, limits)).output).toMatch(/Removed: \S*out.log/);
      expect(freeMegabytes()).toBeGreaterThan(35);
    });
    expect(has("data/table.csv")).toBe(true);
  });

  test("and so is one that spills into a shared folder", SLOW, async (context) => {
    const { run, outside, has } = await onSmallDisk(context);
    outside("echo theirs > shared/spill.0");
    const spill = "for i in $(seq 500); do exec > $(mktemp -p ../shared spillXXXX); head -c 2M /dev/zero; done";
    expect((await run(spill)).output).toContain("it filled the disk");
    expect(has("../shared/spill.0")).toBe(true);
  });

  test("and so is one that writes a deleted file", SLOW, async (context) => {
    const { run, freeMegabytes } = await onSmallDisk(context);
    expect((await run(`exec 3> gone; unlink gone; (${DRIP}) >&3`)).output).toContain("it filled the disk");
    expect(freeMegabytes()).toBeGreaterThan(40);
  });
});

describe("the user's data stays", () => {
  test("a file that was appended to is named, and the reserve goes to the store", async (context) => {
    const { run, folder, freeMegabytes } = await onSmallDisk(context);
    expect((await run("yes >> notes.txt")).output).toMatch(/Kept, since it may hold the user's own data: notes.txt/);
    expect(readFileSync(join(folder, "notes.txt"), "latin1").slice(0, 7)).toBe("mine\ny\n");
    expect(freeMegabytes()).toBeGreaterThan(2);
    expect(await run("truncate -s 5 notes.txt")).toMatchObject({ exitCode: 0 });
  });

  test.for([
    ["mkdir out; mv data out; yes > out/log", "out/data/table.csv"],
    ["sed -i s/a/b/ data/*.csv; yes > log", "data/table.csv"],
    ["sed -i s/a/b/ data/*.csv; yes >> notes.txt", "data/table.csv"],
    ["mkdir out; cat data/* > out/all; rm data/*; yes > out/log", "out/all"],
    ["ln -s notes.txt link; yes >> link", "notes.txt"],
  ])("%s", SLOW, async ([command, kept], context) => {
    const { run, folder } = await onSmallDisk(context);
    expect((await run(command)).output).toContain("it filled the disk");
    expect(statSync(join(folder, kept)).size).toBeGreaterThanOrEqual(4 * MB);
  });

  test("files that were unpacked in place of their archives", SLOW, async (context) => {
    const { run, outside, has } = await onSmallDisk(context);
    outside("for n in 1 2 3; do head -c 20M /dev/zero | gzip > project/$n.gz; touch -d 2020-01-01 project/$n.gz; done");
    expect((await run("gunzip *.gz")).output).toContain("Kept");
    expect([1, 2, 3].filter((n) => has(`${n}`) || has(`${n}.gz`))).toHaveLength(3);
  });
});

describe("only the guilty command is ended", () => {
  test("not another chat's in the same folder, nor the same chat's server", async (context) => {
    const { run, start, processes, folder, otherChat, notices, has } = await onSmallDisk(context);
    const other = await otherChat(folder);
    await other.start("while :; do echo alive; sleep 0.01; done > other.log");
    await start("sleep 60");
    await run('head -c 20M /dev/zero > "$GOALPOST_SCRATCHPAD/wanted"');
    const pid = await start(`(${DRIP}) > out.log`);
    await processes.exited(pid);
    expect(await processes.output(pid)).toContain("Removed: out.log");
    expect(notices).toEqual([expect.stringMatching(/^terminal:test ⚠️ The background process/)]);
    expect([other.processes.running().length, processes.running().length, has("other.log")]).toEqual([1, 1, true]);
  });

  test.for(["shared/theirs", "project/theirs"])("none, when another program fills %s", async (path, context) => {
    const { run, start, processes, outside, notices, root, dataDir, freeMegabytes } = await onSmallDisk(context);
    await start("while :; do echo alive; sleep 0.01; done >> notes.txt");
    outside(`yes > ${path}`);
    await until(() => !existsSync(join(dataDir, "reserve")));
    expect(freeMegabytes()).toBeGreaterThan(2);
    expect(await run("echo a > small")).toMatchObject({ exitCode: 0 });
    expect([notices, processes.running().length, existsSync(join(root, path))]).toEqual([[], 1, true]);
  });

  test("but two that fill it together both are", SLOW, async (context) => {
    const { run, otherChat, notices, freeMegabytes } = await onSmallDisk(context);
    await Promise.all([run(`(${DRIP}) > a`), (await otherChat()).run(`(${DRIP}) > b`, limits)]);
    expect(notices.map((notice) => notice.split(" ")[0]).sort()).toEqual(["terminal:other", "terminal:test"]);
    expect(freeMegabytes()).toBeGreaterThan(40);
  });

  test("a server that was cleared of blame is still ended when its own log runs away", SLOW, async (context) => {
    const { start, processes, outside, has, dataDir } = await onSmallDisk(context);
    const pid = await start(`until [ -e go ]; do sleep 0.01; done; (${DRIP}) > out.log`);
    outside("yes > shared/theirs");
    await until(() => !existsSync(join(dataDir, "reserve")));
    outside("touch project/go");
    await processes.exited(pid);
    expect([has("out.log"), has("../shared/theirs")]).toEqual([false, true]);
  });

  test.for([
    ["bytes", "yes > shared/theirs"],
    ["inodes", "cd shared; seq 4000 | xargs touch"],
  ])("a disk with no %s left still runs the command that makes room", SLOW, async ([, fill], context) => {
    const { run, outside, dataDir, scratchpad, notices, has } = await onSmallDisk(context);
    for (const folder of [join(dataDir, "processes"), join(scratchpad, "output")]) mkdirSync(folder);
    outside(fill);
    expect(await run("rm -r ../shared")).toMatchObject({ exitCode: 0 });
    expect([notices, has("../shared")]).toEqual([[], false]);
  });
});

test("a start frees temporary folders only on a low disk, and not under a running command", async (context) => {
  const { start, workspaces, dataDir, outside } = await onSmallDisk(context);
  const [busy, idle] = [workspaces.home("terminal:test"), workspaces.home("terminal:idle")];
  await start("sleep 60");
  write(busy, { "tmp/a": "" });
  write(idle, { "tmp/a": Buffer.alloc(20 * MB), "cache/a": "", "workspace/a": "" });
  const left = async () => {
    await makeRoom(dataDir, createLog("silent", String));
    return [existsSync(join(busy, "tmp/a")), ...readdirSync(idle).sort()];
  };
  expect(await left()).toEqual([true, "cache", "tmp", "workspace"]);
  outside("yes > shared/theirs");
  expect(await left()).toEqual([true, "cache", "workspace"]);
});

test("guarded work is aborted when its disk runs low, but may use a disk that was low already", async (context) => {
  const { root, outside } = await onSmallDisk(context);
  const writing = (megabytes: number) =>
    guardDisk([join(root, "not/yet/made")], limits.signal, async (signal) => {
      outside(`head -c ${megabytes}M /dev/zero >> shared/clone`);
      if (megabytes > 1) await until(() => signal.aborted);
      throw new Error("its own failure");
    });
  await expect(writing(42)).rejects.toBeInstanceOf(DiskFull);
  await expect(writing(1)).rejects.toThrow("its own failure");
});
