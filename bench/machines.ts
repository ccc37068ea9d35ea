import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Bot } from "../test/support/bot.ts";
import { call, verdict } from "../test/support/fake-model.ts";
import { askPostgres, askRedis } from "../test/support/servers.ts";
import { DEFAULTS, MESSAGE_EVERY_MS, median, ms, percentile, Rig, type Row, repeat } from "./rig.ts";

const SIZES = [1, 2, 4, 8];
const SLOTS = 2;
/** More goals than slots, so that no slot is ever free. */
const GOALS_PER_MACHINE = 3;
/** All the machines share this computer. With shorter sleeps, the benchmark would measure its cores. */
const SLEEP_SECONDS = 3;
const TURNS_PER_SLOT = 6;
const SAMPLES = 50;
const BURST = 5;
const REDIS_DATABASE = 12;

/** Runs `work` on an empty database of each server that `.ci/servers.sh` has started. */
async function onEachServer(work: (name: string, url: string) => Promise<Row[]>): Promise<Row[]> {
  const { TEST_REDIS_URL: redis, TEST_POSTGRES_URL: postgres } = process.env;
  if (!redis || !postgres) return [["Machines", "not run: `source .ci/servers.sh; start_servers` first"]];
  const at = (server: string, database: string | number) =>
    Object.assign(new URL(server), { pathname: `/${database}` }).href;
  const database = `bench_${Date.now()}`;
  await Promise.all([
    askRedis(at(redis, REDIS_DATABASE), "FLUSHDB"),
    askPostgres(postgres, `CREATE DATABASE ${database}`),
  ]);
  try {
    return [...(await work("Redis", at(redis, REDIS_DATABASE))), ...(await work("PostgreSQL", at(postgres, database)))];
  } finally {
    await askPostgres(postgres, `DROP DATABASE ${database} WITH (FORCE)`);
  }
}

/** A gateway, and a way to add a machine that has joined it. */
function withFleet<T>(url: string, work: (rig: Rig, join: (name: string) => Promise<void>) => Promise<T>) {
  return Rig.use({ GOALPOST_STORE_URL: url, GOALPOST_MACHINES: "on" }, async (rig) => {
    const machines: Bot[] = [];
    const own = { ...DEFAULTS, GOALPOST_CONCURRENCY: `${SLOTS}` };
    await rig.start();
    return work(rig, async (name) => {
      const machine = new Bot({ ...rig.model.env, ...own, GOALPOST_STORE_URL: url }).start(["machine", "--name", name]);
      machines.push(machine);
      await rig.until(() => machine.stderr.includes("has joined"));
    }).finally(() => Promise.all(machines.map((machine) => machine.close())));
  });
}

/** User and system time so far. Linux counts both in hundredths of a second. */
function processorMs({ process }: Bot) {
  const [user, system] = readFileSync(`/proc/${process?.pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) * 10;
}

export function remoteCommand(): Promise<Row[]> {
  return onEachServer((server, url) =>
    withFleet(url, async (rig, join) => {
      await join("far");
      const [near, far] = [rig.telegram.openChat(), rig.telegram.openChat()];
      await rig.ask(far, "/machine far", /now runs/);
      for (const chat of [near, far]) await rig.ask(chat, "/goal Finish", /achieved/);
      // That has used up what Telegram lets a chat send in a burst, and the first samples would measure the wait.
      await sleep(BURST * MESSAGE_EVERY_MS);
      const pairs = await repeat(SAMPLES, async () => {
        await sleep(MESSAGE_EVERY_MS);
        return [await rig.ask(near, "/goal show", /Finish/), await rig.ask(far, "/goal show", /Finish/)];
      });
      const [here, there] = [0, 1].map((side) => pairs.map((pair) => pair[side]));
      const added = median(there) - median(here);
      const result = `${ms(added)}: median ${ms(median(there))} against ${ms(median(here))}, p99 ${ms(percentile(there, 0.99))}`;
      return [[`Added to a command on another machine, ${server}`, result]];
    }),
  );
}

export function scaling(): Promise<Row[]> {
  return onEachServer((server, url) =>
    withFleet(url, async (rig, join) => {
      let turns = 0;
      const work = call("shell", { command: `sleep ${SLEEP_SECONDS}; date +%N > work.txt` });
      rig.model.always("agent", ({ messages }) => (messages.at(-1)?.role === "tool" ? "Slept." : work));
      rig.model.always("judge", () => verdict("continue", `Turn ${++turns} is not the last.`));
      const timeOf = async (count: number) => {
        const last = turns + count;
        await rig.until(() => turns >= last);
        return performance.now();
      };
      const rates: number[] = [];
      let gatewayMs = 0;
      for (let size = 1; size <= Math.max(...SIZES); size++) {
        await join(`box-${size}`);
        await repeat(GOALS_PER_MACHINE, async () => {
          const chat = rig.telegram.openChat();
          await rig.ask(chat, `/machine box-${size}`, /now runs/);
          await rig.ask(chat, "/goal Keep at it\nturns: 100", /Goal set/);
        });
        if (!SIZES.includes(size)) continue;
        const [began, measured] = [await timeOf(size * SLOTS), size * SLOTS * TURNS_PER_SLOT];
        const used = processorMs(rig.bot);
        rates.push((1000 * measured) / ((await timeOf(measured)) - began));
        gatewayMs = (processorMs(rig.bot) - used) / measured;
      }
      const shares = rates.map((rate, index) => rate / (rates[0] * SIZES[index]));
      const result = rates.map((rate, index) => `${rate.toFixed(2)} (${shares[index].toFixed(2)})`).join(", ");
      return [
        [`Turns a second with ${SIZES.join(", ")} machines, ${server}`, result],
        ["The gateway's share of a turn, with the most machines", `${ms(gatewayMs)} of processor time`],
      ];
    }),
  );
}
