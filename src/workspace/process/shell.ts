import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Mask } from "../../util/secrets.ts";
import { randomId } from "../../util/text.ts";
import { ensureRealFolder, findProgram, realPath } from "../paths.ts";
import { type Rule, rulesFor } from "../sandbox/access.ts";
import { allowingNesting, type Confinement } from "../sandbox/bubblewrap.ts";
import type { Attached, AttachOptions, CommandResult, RunOptions } from "../types.ts";
import { endFamily } from "./end-processes.ts";
import { NON_INTERACTIVE } from "./environment.ts";
import { type Family, identify } from "./identity.ts";
import type { Launcher } from "./launcher.ts";
import type { Orphans } from "./orphans.ts";
import { Output } from "./output.ts";
import { openPipe } from "./pipe.ts";
import { quoted } from "./quoting.ts";

/** Linux takes at most 128 KB in one argument. */
const MAX_COMMAND_BYTES = 120_000;
/** A longer timer would fire at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
/** Lets the gateway answer ahead of a command and all that it starts, such as a build's many compilers. */
const NICENESS = "5";

export interface Shell {
  folder: string;
  scratchpad: string;
  outputFolder: string;
  environment: Record<string, string>;
  confine?: (more: readonly Rule[]) => Confinement;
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
  /** The exit code, once all the command's processes have ended. Null if a signal or `stop` ended the command. */
  finished: Promise<number | null>;
  stop(): void;
}

export async function run(
  shell: Shell,
  command: string,
  { timeoutMs, signal, onOutput }: RunOptions,
): Promise<CommandResult> {
  signal.throwIfAborted();
  const { output, finished, stop } = await launch(shell, command, { signal, onOutput });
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
  { signal, onOutput, attached }: Pick<RunOptions, "signal" | "onOutput"> & { attached?: AttachOptions },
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
  const family: Family = { marker: `GOALPOST_COMMAND=${id}` };
  const cleanUp = async (): Promise<void> => {
    if (!family.leader || (await endFamily(family, shell.confine !== undefined))) shell.orphans.forget(id);
    else shell.log.warn({ command: id }, "A command's processes survived SIGKILL");
    pipe.close();
    output.close();
    await shell.giveWay();
  };
  try {
    await shell.giveWay();
    signal.throwIfAborted();
    const { words, variables } = prepare(shell, command, attached);
    // The marker is recorded first, since a crash can come before the pid is known.
    shell.orphans.track(id, family);
    const child = spawn(findProgram("nice") ?? "/usr/bin/nice", ["-n", NICENESS, ...words], {
      cwd: shell.folder,
      env: { ...variables, GOALPOST_COMMAND: id },
      detached: true,
      stdio: attached ? ["pipe", "pipe", pipe.writeEnd] : ["ignore", pipe.writeEnd, pipe.writeEnd],
    });
    const { pid } = child;
    if (pid === undefined) throw (await once(child, "error"))[0];
    shell.orphans.track(id, Object.assign(family, { leader: pid, identity: identify(pid) }));
    let stop = (): void => {};
    const exited = new Promise<number | null>((resolve) => {
      child.once("exit", resolve);
      stop = () => resolve(null);
    });
    return { pid, child, stop, output: () => shell.mask(output.text()), finished: exited.finally(cleanUp) };
  } catch (error) {
    // This also ends a command that started but could not be recorded, which would outlive a crash unseen.
    await cleanUp();
    throw error;
  }
}

function prepare(
  shell: Shell,
  command: string,
  attached: AttachOptions | undefined,
): { words: string[]; variables: Record<string, string> } {
  if (realPath(shell.folder) !== shell.folder) {
    throw new Refusal(`${shell.folder} has been replaced by a symbolic link.`, "Pick a folder again with /cd.");
  }
  // An earlier command may have deleted these folders.
  mkdirSync(shell.folder, { recursive: true });
  ensureRealFolder(shell.scratchpad);
  ensureRealFolder(shell.outputFolder);
  const confinement = shell.confine?.([
    ...rulesFor("read", [...(attached?.readable ?? []), ...(attached?.folder ? [shell.folder] : [])]),
    ...rulesFor("write", attached?.writable ?? []),
  ]);
  const interpreter = findProgram("bash") ?? "/bin/sh";
  const prefix =
    confinement && attached?.nestsSandbox ? allowingNesting(confinement.prefix) : (confinement?.prefix ?? []);
  const variables = {
    // Git's last resort for an author, so that a commit works on a server where none is configured.
    EMAIL: "goalpost@localhost",
    ...shell.environment,
    ...NON_INTERACTIVE,
    ...confinement?.variables,
    ...attached?.variables,
    PWD: shell.folder,
    GOALPOST_SCRATCHPAD: shell.scratchpad,
  };
  return { words: [...prefix, interpreter, "-c", "--", command], variables };
}
