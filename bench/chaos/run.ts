import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Bot, clockJumps } from "../../test/support/bot.ts";
import { FakeDiscord } from "../../test/support/fake-discord.ts";
import { FakeModel } from "../../test/support/fake-model.ts";
import { FakeTelegram } from "../../test/support/fake-telegram.ts";
import { startRelay } from "../../test/support/relay.ts";
import { until } from "../../test/support/until.ts";
import { count, type Evidence, type Findings, failuresOf } from "./count.ts";
import { DISCORD_FAULTS, Faults, MODEL_FAULTS, PROXY_FAULTS, TELEGRAM_FAULTS } from "./faults.ts";
import { ChaosMachine, LEASE_SECONDS } from "./machines.ts";
import { MARKS_FILE, play } from "./model.ts";
import { Random } from "./random.ts";
import { User } from "./user.ts";

const TICK_MS = 100;
/** Longer than the first two waits after a provider outage, which a run of model faults can cause. */
const PATIENCE_MS = 180_000;
const MOST_REQUESTS_PER_CHAT = 5;
const LONGEST_LAST_MOMENT_MS = 120;
const LONGEST_START_UP_MS = 1500;
const PERCENT_DURING_START_UP = 15;
const PERCENT_WITH_CUT_SOCKET = 30;
const PERCENT_WITH_STORE_FAULT = 30;
const PERCENT_GATEWAY_KILLS = 25;
const CLOCK_JUMP_MS = 45_000;

export interface Options {
  kills: number;
  chats: number;
  seed: number;
  store?: string;
  /** Besides the gateway. They need `store`. */
  machines?: number;
}

export interface Outcome {
  findings: Findings;
  faults: Record<string, number>;
  kills: number;
  /** Empty when the run passed. */
  failures: string[];
  evidence: Evidence;
  programLog: string;
}

export async function runChaos(options: Options, onKill = (_done: number) => {}): Promise<Outcome> {
  const { kills, chats, seed, store } = options;
  const [telegram, discord, model] = await Promise.all([
    FakeTelegram.start({ recordCalls: false }),
    FakeDiscord.start(),
    FakeModel.start({ record: false }),
  ]);
  const faults = new Faults(seed);
  const [telegramFault, hitsPoll] = [faults.source("telegram", TELEGRAM_FAULTS), faults.source("proxy", [true])];
  telegram.fault = (method) => {
    if (method === "sendDocument") return faults.note("proxy", PROXY_FAULTS[method]);
    return method === "getUpdates" && hitsPoll() ? PROXY_FAULTS[method] : telegramFault();
  };
  discord.fault = faults.source("discord", DISCORD_FAULTS);
  const names = Array.from({ length: options.machines ?? 0 }, (_, index) => `box-${index + 1}`);
  const machines = await Promise.all(names.map((name) => ChaosMachine.create(name, store ?? "", model.env)));
  const trespasses: string[] = [];
  const played = play(model, new Random(seed, "model"), faults.source("model", MODEL_FAULTS), (topic, machine) => {
    const user = users.find((each) => each.hasSent(topic));
    if (user && !user.isServedBy(machine)) trespasses.push(`${machine} worked on ${topic}`);
  });
  const relay = store ? await startRelay(store) : undefined;
  const own = { GOALPOST_WORKSPACE: undefined, GOALPOST_STORE_URL: relay?.url, ...clockJumps(CLOCK_JUMP_MS) };
  const asHub = {
    GOALPOST_MODEL: "gateway",
    GOALPOST_MACHINES: machines.length > 0 ? "on" : "off",
    GOALPOST_MACHINE_LEASE_SECONDS: `${LEASE_SECONDS}`,
  };
  const bot = new Bot({ ...telegram.env, ...discord.env, ...model.env, ...own, ...asHub });
  let severed: { far: { destroy(): void } }[] = [];
  let numbers = 0;
  const users = Array.from({ length: chats }, (_, index) => {
    const kind = (["private", "group", "thread"] as const)[index % 3];
    const chat = [telegram, discord][index % 2].openChat(kind);
    return new User(chat, discord, new Random(seed, `user ${index}`), () => ++numbers);
  });
  const random = new Random(seed, "kills");
  const troubles: string[] = [];
  let done = 0;
  let ticker: NodeJS.Timeout | undefined;

  async function waitFor(isMet: () => unknown, what: string): Promise<void> {
    const hasExited = () => bot.process?.exitCode !== null || machines.some((each) => each.hasExitedByItself);
    await until(() => hasExited() || isMet(), what, PATIENCE_MS);
    if (hasExited()) throw new Error(`The program exited by itself before ${what}`);
  }

  const pickMachine = (): ChaosMachine | undefined => {
    const machine = random.pick(machines);
    return machine.isDown ? undefined : machine;
  };

  /** Lets a random amount of work happen, so that the kills land in work on a machine of any speed. */
  async function untilTheKill(isGateways: boolean): Promise<void> {
    if (random.percent(PERCENT_DURING_START_UP)) return sleep(random.below(LONGEST_START_UP_MS));
    const [first, requests] = [played.requests, 2 + random.below(MOST_REQUESTS_PER_CHAT * chats)];
    await waitFor(() => played.requests - first >= requests / 2, "more model requests");
    if (random.percent(PERCENT_WITH_CUT_SOCKET)) discord.dropSocket({ resumable: random.percent(50) });
    // The next start has the true time again, so the clock also goes back.
    if (done % 3 === 0) faults.note("clock", bot.process?.kill("SIGUSR2"));
    if (machines.length > 0 && (!faults.injected["long cut"] || random.percent(PERCENT_WITH_STORE_FAULT)))
      pickMachine()?.breakLink(random, faults);
    if (relay && isGateways && (!faults.injected.store || random.percent(PERCENT_WITH_STORE_FAULT))) {
      severed = faults.note("store", random.percent(50) ? relay.resetClientSide() : relay.silence()) ?? [];
    }
    await waitFor(() => played.requests - first >= requests, "more model requests");
    await sleep(random.below(LONGEST_LAST_MOMENT_MS));
  }

  try {
    try {
      bot.start();
      await Promise.all([telegram.connected(), discord.connected()]);
      // Discord can be asked only about channels that the bot knows.
      for (const user of users) user.ask();
      await waitFor(() => users.every((user) => user.isContent), "the first answers");
      for (const machine of machines) machine.start();
      await waitFor(() => machines.every(({ bot }) => bot.stderr.includes("has joined")), "the machines to join");
      for (const [index, user] of names.length > 0 ? users.entries() : []) {
        user.machines = ["gateway", ...names];
        user.move(names[index % names.length]);
      }
      faults.isCalm = false;
      ticker = setInterval(() => {
        for (const user of users) user.act(!faults.isCalm);
      }, TICK_MS);
      while (done < kills) {
        const isGateways = machines.length === 0 || random.percent(PERCENT_GATEWAY_KILLS);
        await untilTheKill(isGateways);
        const machine = isGateways ? undefined : pickMachine();
        if (machine) {
          await faults.note("machine kill", machine)?.kill(random);
          onKill(++done);
          continue;
        }
        if ((await bot.stop("SIGKILL")) !== null) throw new Error("The program exited by itself");
        // The server's keep-alive would end these in time. Until then, a dead gateway's lock keeps the next one out.
        for (const { far } of severed.splice(0)) far.destroy();
        onKill(++done);
        bot.start();
      }
      faults.isCalm = true;
      await waitFor(() => users.every((user) => user.isContent), "every answer and every goal's end");
    } catch (error) {
      troubles.push(String(error));
    }
    clearInterval(ticker);
    const bots = [bot, ...machines.map((machine) => machine.bot)];
    // A machine that is still at work would change the folders that are read below.
    await Promise.all(bots.map((each) => each.stop("SIGKILL")));
    const programLog = bots.map(({ output }, index) => `== ${names[index - 1] ?? "gateway"}\n${output}`).join("");
    if (programLog.includes("An error was not handled")) troubles.push("The program logged an unhandled error");
    const evidence = {
      chats: users.map((user) => user.log),
      marks: bots.flatMap(readMarks),
      brokenRules: model.violations,
      trespasses,
    };
    const findings = count(evidence);
    const failures = [...troubles, ...failuresOf(findings, faults.injected, kills)];
    return { findings, faults: faults.injected, kills: done, failures, evidence, programLog };
  } finally {
    await Promise.all([bot, ...machines].map((each) => each.close()));
    relay?.cut();
    await Promise.all([telegram.close(), discord.close(), model.close()]);
  }
}

function readMarks({ dataDir }: Bot): string[] {
  return readdirSync(dataDir, { recursive: true, encoding: "utf8" })
    .filter((path) => basename(path) === MARKS_FILE)
    .flatMap((path) => readFileSync(join(dataDir, path), "utf8").split("\n").filter(Boolean));
}
