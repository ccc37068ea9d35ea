import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serveGit } from "../test/support/forge/git-server.ts";
import { mib, Rig, type Row, writesOneFile } from "./rig.ts";

const TASKS = 10;
const GOAL = "Write a file\ngate: test -e work.txt";

/** Serves `ada/shop`, with this many files of this size. Their text compresses to about half, and no two are alike. */
async function withRepository<T>(files: number, bytes: number, work: (rig: Rig, bare: string) => Promise<T>) {
  const root = mkdtempSync(join(tmpdir(), "goalpost-bench-"));
  const bare = join(root, "ada/shop");
  const entries = Array.from({ length: files }, (_, index) => {
    const text = createHash("shake256", { outputLength: bytes / 2 })
      .update(`${index}`)
      .digest("hex");
    return `M 100644 inline src/${index % 50}/${Math.floor(index / 1000)}/${index}.txt\ndata ${bytes}\n${text}\n`;
  });
  const input = `commit refs/heads/main\ncommitter Ada <ada@example.com> 0 +0000\ndata 5\nFirst\n${entries.join("")}`;
  execFileSync("git", ["init", "-q", "--bare", "-b", "main", bare]);
  execFileSync("git", ["fast-import", "--quiet"], { cwd: bare, input });
  const server = createServer(async (request, response) =>
    request.url?.startsWith("/api/") ? response.writeHead(404).end() : (await serveGit(root, request, response))(),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const env = { GOALPOST_GIT_HOST: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  try {
    return await Rig.use(env, async (rig) => {
      rig.model.always("agent", writesOneFile());
      await rig.start();
      return work(rig, bare);
    });
  } finally {
    server.close();
    rmSync(root, { recursive: true, force: true });
  }
}

/** In MiB. A file with several hard links counts once. */
const diskOf = (folder: string) =>
  Number.parseInt(execFileSync("du", ["-sk", folder], { encoding: "utf8" }), 10) / 1024;

export function taskDisk(): Promise<Row[]> {
  return withRepository(1000, 10_000, async (rig, bare) => {
    const { bot, telegram } = rig;
    const chat = telegram.openChat("thread");
    chat.room.isAdmin = true;
    await rig.ask(chat, "/repo ada/shop", /Cloned/);
    const [before, notify] = [diskOf(bot.dataDir), telegram.onMessage];
    let completed = 0;
    telegram.onMessage = (where, message) => {
      if (message.text.startsWith("✓ Goal achieved")) completed++;
      notify?.(where, message);
    };
    // A group takes 20 calls a minute, so ten tasks would take minutes, and no time is measured here.
    await rig.fill(async () => {
      for (let task = 1; task <= TASKS; task++) {
        await chat.say(`/task ${GOAL}`);
        await rig.until(() => completed === task);
      }
    });
    const [used, trees] = [diskOf(bot.dataDir), join(bot.root, "trees")];
    mkdirSync(trees);
    for (let task = 0; task < TASKS; task++)
      execFileSync("git", ["worktree", "add", "-q", "--detach", join(trees, `${task}`)], { cwd: bare });
    const ratio = used / diskOf(trees);
    const result = `${mib(used)} (${ratio.toFixed(2)}x), of which ${mib(before)} before the first; ten work trees: ${mib(diskOf(trees))}`;
    return [["Data folder after ten tasks on a 10 MB repository", result, "≤ 1.5x", ratio <= 1.5]];
  });
}

/** From /repo, through two goals, to their pushes. The second follows unmerged work, so its gate runs again. */
function twoGoals(files: number) {
  return withRepository(files, 200, async (rig) => {
    const chat = rig.telegram.openChat();
    const times = [await rig.ask(chat, "/repo ada/shop", /Cloned/)];
    for (const name of ["work.txt", "more.txt"]) {
      rig.model.always("agent", writesOneFile(name));
      times.push(
        await rig.ask(chat, `/goal Write a file\ngate: test -e ${name}`, /^✓ Goal achieved(?!.*Not checked)/s),
      );
      times.push(await rig.ask(chat, "/ship", /^Pushed(?!.*gates could not)/s));
    }
    return { times, seconds: times.reduce((sum, time) => sum + time) / 1000, memory: rig.memory("VmHWM") };
  });
}

export async function manyFiles(): Promise<Row[]> {
  const [small, large] = [await twoGoals(5000), await twoGoals(50_000)];
  const [time, memory] = [large.seconds / small.seconds, large.memory / small.memory];
  return [
    [
      "Clone, two goals and two pushes: 5,000 → 50,000 files",
      `${small.seconds.toFixed(1)} s → ${large.seconds.toFixed(1)} s (${time.toFixed(1)}x)`,
      "≤ 10x",
      time <= 10,
    ],
    [
      "The gateway's peak memory in that",
      `${mib(small.memory)} → ${mib(large.memory)} (${memory.toFixed(1)}x)`,
      "≤ 10x",
      memory <= 10,
    ],
  ];
}

export async function mostFiles(): Promise<Row[]> {
  const { times, memory } = await twoGoals(250_000);
  const steps = times.map((time) => `${(time / 1000).toFixed(0)} s`).join(", ");
  return [["Clone, goal, push, goal, push: 250,000 files", `${steps}; ${mib(memory)} peak`]];
}
