import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Mask } from "../../util/secrets.ts";
import { fingerprint, randomId } from "../../util/text.ts";
import { offerToKernel } from "../limits/census.ts";
import type { Watch } from "../limits/watch.ts";
import type { Watched } from "../limits/watched.ts";
import { findProgram } from "../paths.ts";
import type { Attached, AttachOptions, CommandResult, RunOptions } from "../types.ts";
import { endFamily } from "./end-processes.ts";
import { branding, type Family, identify } from "./identity.ts";
import type { Launcher } from "./launcher.ts";
import type { Orphans } from "./orphans.ts";
import { ENDED_NOTE, Output } from "./output.ts";
import { openPipe } from "./pipe.ts";
import { prepare, type Surroundings, type Wanted } from "./prepare.ts";
import { quoted } from "./quoting.ts";
import type { Running } from "./running.ts";

/** Linux takes at most 128 KB in one argument. */
const MAX_COMMAND_BYTES = 120_000;
/** A longer timer would fire at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
/** Lets the gateway answer ahead of a command and all that it starts, such as a build's many compilers. */
const NICENESS = "5";

export interface Shell extends Surroundings {
  chat: string;
  running: Running;
  watch: Watch;
  orphans: Orphans;
  launcher: Launcher;
  /** Awaited before each step, so that users' commands come first. */
  giveWay(): Promise<void>;
  mask: Mask;
  log: Log;
}

export interface Launched {
  pid: number;
  child: ChildProcess;
  output(): string;
  /** The exit code, once all the command's processes have ended. Null if a signal, a limit or `stop` ended the command. */
  finished: Promise<number | null>;
  stop(): void;
}

export async function run(
  shell: Shell,
  command: string,
  { timeoutMs, signal, ...wanted }: RunOptions & Pick<Wanted, "hasOwnNetwork">,
): Promise<CommandResult> {
  signal.throwIfAborted();
  const { output, finished, stop } = await launch(shell, command, { signal, ...wanted });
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
    return { exitCode, timedOut: expired && exitCode === null, output: output() };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  }
}

export async function attach(shell: Shell, command: string, options: AttachOptions): Promise<Attached> {
  const { folder = shell.folder, signal } = options;
  const line = options.folder ? `cd ${quoted(folder)} && ${command}` : command;
  const { child, output, finished, stop } = await launch(shell, line, { signal, attached: options });
  const { stdin, stdout } = child as ChildProcessWithoutNullStreams;
  // Writing to a process that has died fails harmlessly, and `finished` reports the death.
  stdin.on("error", () => {});
  const end = async (): Promise<void> => {
    stop();
    await finished;
  };
  return { folder, input: stdin, output: stdout, errors: output, finished, end };
}

/** Starts a command in a session of its own, and keeps a record on disk until all its processes have ended. */
export async function launch(
  shell: Shell,
  command: string,
  {
    signal,
    onOutput,
    isGate,
    isBackground,
    ...wanted
  }: Omit<RunOptions, "timeoutMs"> & Wanted & { isBackground?: boolean },
): Promise<Launched> {
  if (command.includes("\0")) throw new Refusal("A command cannot hold a NUL character. Write it as an escape.");
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw new Refusal(`The command is over ${MAX_COMMAND_BYTES} bytes. Write it to a file and run that.`);
  }
  await shell.giveWay();
  const output = new Output(shell.outputFolder);
  const pipe = await openPipe(shell.launcher, (chunk) => {
    output.add(chunk);
    onOutput?.(chunk);
  });
  const id = randomId();
  const marker = `GOALPOST_COMMAND=${id}`;
  const family: Family = { marker };
  const { chat, temporaryFolder } = shell;
  const kind = isBackground ? "background" : wanted.attached ? "agent" : isGate ? "gate" : "command";
  const text = (): string => shell.mask(output.text());
  const note = (cause: string): void => output.add(Buffer.from(`\n${ENDED_NOTE}${cause}]\n`));
  let watched: Watched | undefined;
  const cleanUp = async (): Promise<void> => {
    if (!family.leader || (await endFamily(family, shell.isolatesProcesses))) shell.orphans.forget(id);
    else shell.log.warn({ command: id }, "A command's processes survived SIGKILL");
    shell.running.commands.delete(id);
    pipe.close();
  };
  const close = async (): Promise<void> => {
    if (watched) shell.watch.remove(watched);
    output.close();
    await shell.giveWay();
  };
  try {
    await shell.giveWay();
    signal.throwIfAborted();
    const { words, variables } = prepare(shell, command, wanted);
    // The marker is recorded first, since a crash can come before the pid is known.
    const startedAt = shell.orphans.track(id, family, temporaryFolder);
    let halt = (): Promise<unknown> => Promise.resolve();
    watched = { chat, command, kind, family, where: shell, startedAt, output: text, halt: () => halt() };
    shell.watch.add(watched);
    const brand = shell.isolatesProcesses ? [] : branding(marker);
    const child = spawn(findProgram("nice") ?? "/usr/bin/nice", ["-n", NICENESS, ...brand, ...words], {
      cwd: shell.folder,
      env: { ...variables, GOALPOST_COMMAND: id },
      detached: true,
      stdio: wanted.attached ? ["pipe", "pipe", pipe.writeEnd] : ["ignore", pipe.writeEnd, pipe.writeEnd],
    });
    const { pid } = child;
    if (pid === undefined) throw (await once(child, "error"))[0];
    offerToKernel(pid);
    const about = { id, chat, kind, folder: shell.folder, commandHash: fingerprint(command) };
    shell.orphans.track(id, Object.assign(family, { leader: pid, identity: identify(pid) }), temporaryFolder, about);
    let isStopped = false;
    let stop = (): void => {};
    const stopped = new Promise<null>((resolve) => {
      stop = () => {
        isStopped = true;
        resolve(null);
      };
    });
    const gone: Promise<number | null> = new Promise<number | null>((resolve) => {
      child.once("exit", resolve);
      void stopped.then(resolve);
      halt = () => {
        resolve(null);
        return gone;
      };
    }).finally(cleanUp);
    const subject = watched;
    const judge = async (exitCode: number | null): Promise<number | null> => {
      // A stop does not wait for the search of a disk.
      const verdict = !isStopped && (await Promise.race([stopped, shell.watch.verdictOn(subject, exitCode)]));
      if (verdict) note(verdict);
      return verdict ? null : exitCode;
    };
    const finished = gone.then(judge).finally(close);
    const end = async (cause: string): Promise<void> => {
      note(cause);
      stop();
      await finished;
    };
    shell.running.commands.set(id, { chat, command, kind, family, where: shell, finished, end });
    return { pid, child, stop, output: text, finished };
  } catch (error) {
    // This also ends a command that started but could not be recorded, which would outlive a crash unseen.
    await cleanUp().finally(close);
    throw error;
  }
}
