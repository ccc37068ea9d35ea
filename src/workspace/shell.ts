import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { Refusal } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { NON_INTERACTIVE } from "./environment.ts";
import type { Orphans } from "./orphans.ts";
import { Output } from "./output.ts";
import { ensureRealFolder, findProgram, realPath } from "./paths.ts";
import { openPipe } from "./pipe.ts";
import { endGroup } from "./process-group.ts";
import type { Confinement } from "./sandbox.ts";
import type { CommandResult } from "./types.ts";

/** Linux takes at most 128 KB in one argument. */
const MAX_COMMAND_BYTES = 120_000;
/** A longer timer would fire at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export interface Shell {
  folder: string;
  scratchpad: string;
  outputFolder: string;
  environment: Record<string, string>;
  confine?: () => Confinement;
  orphans: Orphans;
  log: Log;
}

export interface Launched {
  pid: number;
  output: Output;
  /** The exit code, once the whole process group has ended. Null if a signal or `stop` ended it. */
  finished: Promise<number | null>;
  stop(): void;
}

export async function run(
  shell: Shell,
  command: string,
  { timeoutMs, signal }: { timeoutMs: number; signal: AbortSignal },
): Promise<CommandResult> {
  signal.throwIfAborted();
  const { output, finished, stop } = await launch(shell, command, signal);
  let expired = false;
  const expire = (): void => {
    expired = true;
    stop();
  };
  const timer = setTimeout(expire, Math.min(timeoutMs, MAX_TIMEOUT_MS));
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();
  try {
    const exitCode = await finished;
    signal.throwIfAborted();
    return { exitCode, timedOut: expired && exitCode === null, output: output.text() };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  }
}

/** Starts a command in a process group of its own. */
export async function launch(shell: Shell, command: string, signal: AbortSignal): Promise<Launched> {
  if (command.includes("\0")) throw new Refusal("A command cannot hold a NUL character. Write it as an escape.");
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw new Refusal(`The command is over ${MAX_COMMAND_BYTES} bytes. Write it to a file and run that.`);
  }
  const output = new Output(shell.outputFolder);
  const pipe = await openPipe((chunk) => output.add(chunk));
  try {
    signal.throwIfAborted();
    const { program, parameters, env } = prepare(shell, command);
    const child = spawn(program, parameters, {
      cwd: shell.folder,
      env,
      detached: true,
      stdio: ["ignore", pipe.writeEnd, pipe.writeEnd],
    });
    const { pid } = child;
    if (pid === undefined) throw (await once(child, "error"))[0];
    const forget = await track(shell, pid);
    let stop = (): void => {};
    const exited = new Promise<number | null>((resolve) => {
      child.once("exit", resolve);
      stop = () => resolve(null);
    });
    const finished = exited.finally(async () => {
      if (await endGroup(pid, shell.confine !== undefined)) forget();
      else shell.log.warn({ pid }, "A command's processes survived SIGKILL");
      pipe.close();
      output.close();
    });
    return { pid, output, finished, stop };
  } catch (error) {
    pipe.close();
    output.close();
    throw error;
  }
}

/** A group that cannot be noted would outlive a crash unseen, so it is ended instead. */
async function track(shell: Shell, pid: number): Promise<() => void> {
  try {
    return shell.orphans.track(pid, `GOALPOST_SCRATCHPAD=${shell.scratchpad}`);
  } catch (error) {
    await endGroup(pid);
    throw error;
  }
}

function prepare(shell: Shell, command: string): { program: string; parameters: string[]; env: NodeJS.ProcessEnv } {
  if (realPath(shell.folder) !== shell.folder) {
    throw new Refusal(`${shell.folder} has been replaced by a symbolic link. Pick a folder again with /cd.`);
  }
  // An earlier command may have deleted them.
  mkdirSync(shell.folder, { recursive: true });
  ensureRealFolder(shell.scratchpad);
  ensureRealFolder(shell.outputFolder);
  const confinement = shell.confine?.();
  const interpreter = findProgram("bash") ?? "/bin/sh";
  const [program, ...parameters] = [...(confinement?.prefix ?? []), interpreter, "-c", "--", command];
  const env = {
    // Git's last resort for an author, so that a commit works on a server where none is configured.
    EMAIL: "goalpost@localhost",
    ...shell.environment,
    ...NON_INTERACTIVE,
    ...confinement?.variables,
    PWD: shell.folder,
    GOALPOST_SCRATCHPAD: shell.scratchpad,
  };
  return { program, parameters, env };
}
