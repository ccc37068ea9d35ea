import { spawn } from "node:child_process";
import { type EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../../dist/main.js", import.meta.url));

/** A test's processes end before optimised code would repay its compilation. Benchmarks run without these flags. */
export const SHORT_LIVED = process.env.VITEST ? ["--no-opt", "--liftoff-only"] : [];

/** Settings under which SIGUSR2 makes the clock of a real process jump ahead, for the chaos run. */
export const clockJumps = (ms: number) => ({
  NODE_OPTIONS: `--import=${new URL(`clock-jump.mjs?ms=${ms}`, import.meta.url)}`,
});

type Environment = Record<string, string | undefined>;

/** One run of the program: a child process, or what stands for one. It emits `close` with its exit code. */
export interface Run extends EventEmitter {
  pid?: number;
  exitCode: number | null;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  kill(signal: NodeJS.Signals): boolean;
}

/** The built program, with a home, a data folder and a workspace of its own. */
export class Bot {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "goalpost-")));
  readonly dataDir = join(this.root, "data");
  readonly workspace = join(this.root, "project");
  readonly env: Environment;
  /** Of every run so far. */
  stdout = "";
  stderr = "";
  process: Run | undefined;
  /** Resolves to the latest run's exit code, or null after a signal. */
  exited: Promise<number | null> = Promise.resolve(null);

  constructor(
    env: Environment,
    readonly main = MAIN,
  ) {
    mkdirSync(this.workspace);
    mkdirSync(join(this.root, "home"));
    this.env = {
      PATH: process.env.PATH,
      HOME: join(this.root, "home"),
      GOALPOST_DATA_DIR: this.dataDir,
      GOALPOST_WORKSPACE: this.workspace,
      GOALPOST_SANDBOX: "off",
      GOALPOST_SEND_PACING: "off",
      GOALPOST_RETRY_DELAY_MS: "10",
      ...env,
    };
  }

  get output() {
    return this.stdout + this.stderr;
  }

  /** Creates files in the workspace. */
  write(files: Record<string, string>) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.workspace, name)), { recursive: true });
      writeFileSync(join(this.workspace, name), content);
    }
  }

  /** Starts a real process. */
  start(args = ["start"], env: Environment = {}) {
    return this.follow(
      spawn(process.execPath, [...SHORT_LIVED, this.main, ...args], {
        cwd: this.workspace,
        env: { ...this.env, ...env },
      }),
    );
  }

  follow(child: Run) {
    child.stdout.setEncoding("utf8").on("data", (text) => {
      this.stdout += text;
    });
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.stderr += text;
    });
    child.stdin.on("error", () => {});
    this.process = child;
    this.exited = once(child, "close").then(([code]) => code);
    return this;
  }

  stop(signal: NodeJS.Signals = "SIGTERM") {
    this.process?.kill(signal);
    return this.exited;
  }

  async close() {
    await this.stop().finally(() => rmSync(this.root, { recursive: true, force: true }));
  }
}
