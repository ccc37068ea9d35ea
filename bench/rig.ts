import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Bot, MAIN } from "../test/support/bot.ts";
import { FakeModel, type Reply, type Seen } from "../test/support/fake-model.ts";
import { FakeTelegram, type FakeTelegramChat } from "../test/support/fake-telegram.ts";
import { until } from "../test/support/until.ts";

export const FLOOR = fileURLToPath(new URL("floor.mjs", import.meta.url));
export const PROBED = { NODE_OPTIONS: `--import=${new URL("probe.mjs", import.meta.url)}` };
/** Undoes what the tests' helpers set to save time, so that the program runs as a user's does. */
export const DEFAULTS = {
  GOALPOST_WORKSPACE: undefined,
  GOALPOST_SANDBOX: undefined,
  GOALPOST_SEND_PACING: undefined,
  GOALPOST_RETRY_DELAY_MS: undefined,
  TELEGRAM_FORWARD_WAIT_MS: undefined,
};
/** Telegram takes about one message a second in a chat. A faster series would measure the wait for that. */
export const MESSAGE_EVERY_MS = 1000;
const WITHOUT_WAITS = { GOALPOST_SEND_PACING: "off", TELEGRAM_FORWARD_WAIT_MS: "0" };
const PATIENCE_MS = 300_000;

export type Row = [measure: string, result: string, target?: string, isMet?: boolean];

export function percentile(values: number[], fraction: number) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))];
}

export const median = (values: number[]) => percentile(values, 0.5);
export const ms = (value: number) => `${value.toFixed(value < 20 ? 1 : 0)} ms`;
export const mib = (value: number) => `${value.toFixed(0)} MiB`;

export async function repeat<T>(times: number, work: (index: number) => Promise<T>) {
  const results: T[] = [];
  for (let index = 0; index < times; index++) results.push(await work(index));
  return results;
}

/** An agent that writes one file and then ends its turn. */
export function writesOneFile(name = "work.txt") {
  let writes = 0;
  return ({ messages }: Seen): Reply =>
    messages.at(-1)?.role === "tool"
      ? { text: "Wrote it." }
      : { calls: [{ name: "write_file", args: { path: name, content: `version ${++writes}\n` } }] };
}

/** A program between a fake Telegram and an instant fake model, with ways to time and weigh it. */
export class Rig {
  private readonly listeners = new Map<FakeTelegramChat, (text: string) => void>();

  private constructor(
    readonly model: FakeModel,
    readonly telegram: FakeTelegram,
    readonly bot: Bot,
  ) {
    telegram.onMessage = (chat, message) => {
      this.listeners.get(chat)?.(message.text);
      // Hours of messages would otherwise slow the fake itself down.
      chat.messages.length = 0;
    };
  }

  static async use<T>(env: Bot["env"], work: (rig: Rig) => Promise<T>, main = MAIN) {
    const model = await FakeModel.start({ record: false });
    const telegram = await FakeTelegram.start({ recordCalls: false });
    const rig = new Rig(model, telegram, new Bot({ ...model.env, ...telegram.env, ...DEFAULTS, ...env }, main));
    try {
      const result = await work(rig);
      const violations = [...model.violations, ...telegram.violations];
      if (violations.length > 0) throw new Error(`The fakes saw rules broken: ${violations.slice(0, 3)}`);
      return result;
    } finally {
      await rig.bot.close();
      await Promise.all([model.close(), telegram.close()]);
    }
  }

  /** Resolves to the time from spawning the program to its first poll. */
  async start(env: Bot["env"] = {}) {
    const polled = new Promise<number>((resolve) => {
      this.telegram.fault = (method) => void (method === "getUpdates" && resolve(performance.now()));
    });
    const began = performance.now();
    this.bot.start(["start"], env);
    await this.until(() => this.telegram.updates.isPolled);
    return (await polled) - began;
  }

  /** Builds up stored data that would take hours at Telegram's pace, then starts the program on its defaults again. */
  async fill(work: () => Promise<unknown>) {
    const restart = async (env?: Bot["env"]) => {
      await this.bot.stop();
      await this.until(() => !this.telegram.updates.isPolled);
      await this.start(env);
    };
    await restart(WITHOUT_WAITS);
    await work();
    await restart();
  }

  /** Times one message to a model that answers at once: until the model is asked, and until the answer is sent. */
  async exchange(chat: FakeTelegramChat, text: string) {
    let requested = 0;
    this.model.always("agent", () => {
      requested = performance.now();
      return "OK";
    });
    const sent = performance.now();
    const answer = await this.ask(chat, text, /^OK/);
    return { request: requested - sent, answer };
  }

  until<T>(check: () => T | Promise<T>) {
    return until(check, () => `${check}\n${this.bot.stderr.slice(-2000)}`, PATIENCE_MS);
  }

  /** Resolves to the time from sending `text` to the bot's first message that matches. */
  ask(chat: FakeTelegramChat, text: string, wanted = /^/) {
    const began = performance.now();
    return new Promise<number>((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`No ${wanted} after "${text}"`)), PATIENCE_MS);
      this.listeners.set(chat, (answer) => {
        if (!wanted.test(answer)) return;
        clearTimeout(timer);
        this.listeners.delete(chat);
        resolve(performance.now() - began);
      });
      void chat.say(text);
    });
  }

  /** In MiB: resident now, or the most so far. */
  memory(field: "VmRSS" | "VmHWM" = "VmRSS") {
    const status = readFileSync(`/proc/${this.bot.process?.pid}/status`, "utf8");
    return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) / 1024;
  }

  /** What the program holds after a garbage collection. Needs `PROBED` in its environment. */
  async probe() {
    const { bot } = this;
    const pid = bot.process?.pid;
    const read = bot.stdout.length;
    bot.process?.kill("SIGUSR2");
    const report = await this.until(() => /probe (.*)\n/.exec(bot.stdout.slice(read)));
    const { heap, timers } = JSON.parse(report[1]);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).length;
    const disk = Number.parseInt(execFileSync("du", ["-sk", bot.dataDir], { encoding: "utf8" }), 10) / 1024;
    return { heap, timers, children, disk, descriptors: readdirSync(`/proc/${pid}/fd`).length };
  }
}
