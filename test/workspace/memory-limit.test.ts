import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Machine } from "../../src/workspace/limits/machine.ts";
import type { WatchOptions } from "../../src/workspace/limits/watch.ts";
import { listProcesses, membersOf, sortInto } from "../../src/workspace/process/identity.ts";
import { SLOW } from "../support/slow.ts";
import { MB } from "../support/small-disk.ts";
import { until } from "../support/until.ts";
import { setUp, temporaryFolder, works, write } from "./setup.ts";

const hasBubblewrap = await works("bubblewrap");
const holding = (megabytes: number) =>
  `node -e 'const all = Buffer.alloc(${megabytes} * 2 ** 20, 1); fs.writeFileSync("held", ""); setTimeout(() => all, 60_000)'`;
const sleepers = (amount: number) => `trap '' TERM; for i in $(seq ${amount}); do sleep 60 & done; wait`;
const meminfo = (free: number) => ({ "proc/meminfo": `MemTotal: 1024000 kB\nMemAvailable: ${free * 1024} kB\n` });

async function limited(limits: WatchOptions["limits"], mode: "off" | "auto" = "off") {
  const made = await setUp({ limits, sandbox: { mode } });
  const notices: string[] = [];
  made.workspaces.notices.on("notice", (_chat, text) => notices.push(text));
  return { ...made, notices };
}

describe.runIf(process.platform === "linux")("limits on memory and processes", () => {
  test("a command with too many processes is ended, and a modest one goes on", async () => {
    const { start, processes, notices } = await limited({ processes: 20 });
    const [modest, greedy] = [await start(sleepers(3).replace("''", "-")), await start(sleepers(40))];
    await processes.exited(greedy);
    expect(await processes.output(greedy)).toContain("it ran more than 20 processes at once");
    expect(membersOf({ leader: greedy })).toEqual([]);
    expect(processes.running().map(({ pid }) => pid)).toEqual([modest]);
    expect(notices).toEqual([expect.stringContaining("run fewer jobs at once")]);
  });

  test.for([{ processesTogether: 30 }, { threads: 30 }])("the largest ends at %o", SLOW, async (limits) => {
    const { start, run, processes } = await limited({ processes: 40, ...limits }, "auto");
    await start(sleepers(8));
    expect((await run(sleepers(24))).output).toContain("all commands together had over 30");
    expect(processes.running()).toHaveLength(1);
  });

  test("of two commands that hold too much memory together, the larger is ended", SLOW, async () => {
    const { start, run, processes, folder } = await limited({ memory: 150 * MB });
    await start(holding(30));
    await until(() => existsSync(join(folder, "held")));
    expect((await run(holding(120))).output).toMatch(/it held 1\d\d MB of memory, and all commands .* 150 MB/);
    expect(processes.running()).toHaveLength(1);
  });

  test("pages that forked workers share count once", SLOW, async () => {
    const { run } = await limited({ memory: 100 * MB });
    const command = "printf -v all %20000000s; for i in $(seq 10); do (sleep 2.2; :) & done; wait";
    expect(await run(command)).toMatchObject({ exitCode: 0 });
  });

  test.runIf(hasBubblewrap || process.env.TEST_REQUIRE_ALL)(
    "the sandbox's /dev/shm counts as memory",
    SLOW,
    async () => {
      const { run } = await limited({ memory: 30 * MB }, "auto");
      expect((await run("head -c 40M /dev/zero > /dev/shm/a; sleep 60")).output).toMatch(/it held \d+ MB of memory/);
    },
  );

  test("when the machine runs low, a command that grew is ended and a steady one is not", SLOW, async () => {
    const root = temporaryFolder();
    write(root, meminfo(900));
    const { start, run, processes, folder } = await limited({ root });
    await start(holding(150));
    await until(() => existsSync(join(folder, "held")));
    // This outlasts one count, which notes what the first command holds.
    await run("sleep 2.2");
    write(root, meminfo(50));
    expect((await run(holding(100))).output).toContain("only 50 MB was left");
    expect(processes.running()).toHaveLength(1);
  });

  test("the kernel prefers a command, and its kill is explained", async () => {
    const root = temporaryFolder();
    const { run, notices } = await limited({ root });
    write(root, { "proc/vmstat": "oom_kill 3\n" });
    await run("until [ $(cat /proc/$$/oom_score_adj) = 1000 ]; do :; done; kill -KILL $$");
    expect(notices).toEqual([]);
    const { output } = await run(`echo oom_kill 4 > ${root}/proc/vmstat; kill -KILL $$`);
    expect([output, ...notices]).toEqual(Array(2).fill(expect.stringContaining("the system ran out of memory")));
  });

  test("what ps shows is enough to find a child that left the group, and its memory", async () => {
    const { start } = await setUp();
    const leader = await start("setsid sleep 60 & wait");
    await until(() => listProcesses().some(({ pid, parent, session }) => parent === leader && session === pid));
    const [members] = sortInto([{ leader }], listProcesses(false));
    expect(members.map(({ residentBytes = 0 }) => residentBytes > 0)).toEqual([true, true]);
  });
});

test.for([
  ["2", "0::/pod/box", "pod/memory.max", "pod/memory.current", "pod/memory.stat", "", "pod/box/pids.max"],
  [
    "1",
    "8:pids:/docker/a\n4:memory:/docker/a",
    "memory/memory.limit_in_bytes",
    "memory/memory.usage_in_bytes",
    "memory/memory.stat",
    "total_",
    "pids/pids.max",
  ],
])("a container's limits count, with cgroups version %s", ([, own, limit, used, stat, prefix, pids]) => {
  const root = temporaryFolder();
  write(root, { ...meminfo(900), "proc/self/cgroup": `${own}\n` });
  write(join(root, "sys/fs/cgroup"), {
    "pod/box/memory.max": "max\n",
    [limit]: `${512 * MB}\n`,
    [used]: `${500 * MB}\n`,
    [stat]: `${prefix}inactive_file ${200 * MB}\n${prefix}active_file ${100 * MB}\n`,
    [pids]: "300\n",
  });
  const machine = new Machine(root);
  expect([machine.memory / MB, machine.freeMemory() / MB, machine.threads]).toEqual([512, 312, 300]);
});
