import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { verdict } from "../test/support/fake-model.ts";
import { median, ms, percentile, Rig, type Row, writesOneFile } from "./rig.ts";

const FILES = 10_000;
const TURNS = 70;
/** The first turns load code, and are not counted on either side. */
const WARM_UP = 10;
/** Git reads a file again and again while it is as new as the index, which would slow both sides for a while. */
const SETTLE_MS = 1100;

/** From the reply that ends a turn to the next turn's request: checkpoint, changed files, judge and stored state. */
export async function gap(): Promise<Row[]> {
  return [
    await measure("Gap between turns, 10,000 files", "", 1.5),
    await measure("The same with an instant gate", "gate: true"),
  ];
}

function measure(name: string, terms: string, factor?: number): Promise<Row> {
  return Rig.use({}, async (rig) => {
    const { bot, model } = rig;
    const files = Array.from({ length: FILES }, (_, n) => [
      join(`part${n % 20}`, `module${n % 400}`, `${n}.js`),
      `export default ${n};\n`.repeat(40),
    ]);
    bot.write(Object.fromEntries(files));
    bot.env.GOALPOST_WORKSPACE = bot.workspace;
    await sleep(SETTLE_MS);
    const git = await bareGit(join(bot.root, "bare.git"), bot.workspace);
    const write = writesOneFile("part0/module0/0.js");
    const [gaps, floors]: number[][] = [[], []];
    let ended = 0;
    model.always("judge", verdict("continue", "More to do.")).always("agent", async (seen) => {
      const reply = write(seen);
      if (!reply.calls) ended = performance.now();
      else if (ended) {
        gaps.push(performance.now() - ended);
        // Goalpost waits for this reply, so git has the machine to itself, and finds the same change in the same folder.
        floors.push(await git.snapshot());
      }
      return reply;
    });
    try {
      await rig.start();
      await rig.ask(rig.telegram.openChat(), `/goal Improve it\nturns: ${TURNS}\n${terms}`, /^⏸/);
    } finally {
      git.close();
    }
    if (gaps.length < TURNS - 1) throw new Error(`The goal paused after ${gaps.length + 1} of ${TURNS} turns.`);
    const [ours, floor] = [gaps.slice(WARM_UP), median(floors.slice(WARM_UP))];
    const ratio = median(ours) / floor;
    const result = `${ms(median(ours))}, p90 ${ms(percentile(ours, 0.9))}; bare git ${ms(floor)}; ${ratio.toFixed(2)}x`;
    return factor ? [name, result, `≤ ${factor}x bare git`, ratio <= factor] : [name, result];
  });
}

/** Git with its default settings. It starts from a small shell, so that no fork of this process counts as its time. */
async function bareGit(repository: string, folder: string) {
  const env = { PATH: process.env.PATH, GIT_DIR: repository, GIT_WORK_TREE: folder, GIT_CONFIG_NOSYSTEM: "1" };
  const shell = spawn("/bin/sh", [], { cwd: folder, env, stdio: ["pipe", "pipe", "inherit"] });
  const time = async (command: string) => {
    const began = performance.now();
    shell.stdin.write(`{ ${command}; } >/dev/null; echo $?\n`);
    const [status] = await once(shell.stdout, "data");
    if (Number(status) !== 0) throw new Error(`${command} failed`);
    return performance.now() - began;
  };
  const snapshot = () => time("git add -A && git write-tree");
  await time("git init -q -b main");
  await snapshot();
  return { snapshot, close: () => shell.stdin.end() };
}
