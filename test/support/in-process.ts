import { EventEmitter } from "node:events";
import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import type { Bot, Run } from "./bot.ts";
import { startClock } from "./clock.ts";

let isTaken = false;

/**
 * `goalpost start` or `goalpost chat`, as built, in the test's own process. It has its own folder, streams, signals and
 * clock. It borrows `process.env`, which commands inherit, so only one can run at a time.
 */
class InProcess extends EventEmitter implements Run {
  readonly stdin = new PassThrough();
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  exitCode: number | null = null;
  private readonly signals = new EventEmitter();

  constructor(command: "start" | "chat", folder: string, env: NodeJS.ProcessEnv) {
    super();
    if (isTaken) throw new Error("A bot runs in this process already. Start the second one with bot.start().");
    isTaken = true;
    this.run(command, folder, env).then(
      () => this.emit("close", this.exitCode),
      (error) => this.emit("error", error),
    );
  }

  kill(signal: NodeJS.Signals) {
    if (signal !== "SIGTERM" && signal !== "SIGINT")
      throw new Error(`${signal} needs a real process. Give the scene the option { processes: 1 }.`);
    const send = () => this.signals.emit(signal);
    // A program that is still starting gets the signal once it listens.
    if (!send()) this.signals.on("newListener", (name) => name === signal && setImmediate(send));
    return this.exitCode === null;
  }

  private async run(command: "start" | "chat", folder: string, env: NodeJS.ProcessEnv) {
    const { stdin, stdout, stderr, signals } = this;
    const system = Object.assign(signals, { stdin, stdout, stderr, cwd: () => folder });
    const unhandled: unknown[] = [];
    const onRejection = (error: unknown) => unhandled.push(error);
    const testEnv = replaceEnv(env);
    const stopClock = startClock();
    process.on("unhandledRejection", onRejection);
    try {
      const program = await import(`../../dist/cli/${command}.js`);
      this.exitCode = await program[command]({}, system);
    } finally {
      await stopClock();
      process.off("unhandledRejection", onRejection);
      replaceEnv(testEnv);
      isTaken = false;
      await Promise.all([stdout, stderr].map((stream) => finished(stream.on("error", () => {}).end())));
    }
    if (unhandled.length > 0) throw new Error("An error was not handled", { cause: unhandled[0] });
  }
}

export function startInProcess(bot: Bot, command: "start" | "chat" = "start", env: Bot["env"] = {}) {
  return bot.follow(new InProcess(command, bot.workspace, { ...bot.env, ...env }));
}

/** Gives the variables that were there. It changes them in place, since `os.homedir()` reads the real environment. */
function replaceEnv(env: NodeJS.ProcessEnv) {
  const before = { ...process.env };
  for (const name of Object.keys(before)) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
  return before;
}
