import type { ChildProcess, ChildProcessWithoutNullStreams } from "node:child_process";
import { mkdirSync } from "node:fs";
import { Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Mask } from "../../util/secrets.ts";
import { randomId } from "../../util/text.ts";
import { ensureRealFolder, findProgram, realPath } from "../paths.ts";
import { type Rule, rulesFor } from "../sandbox/access.ts";
import { allowingNesting, type Confinement } from "../sandbox/bubblewrap.ts";
import type { Attached, AttachOptions, CommandResult, RunOptions } from "../types.ts";
import { NON_INTERACTIVE } from "./environment.ts";
import type { Launcher } from "./launcher.ts";
import type { Orphans } from "./orphans.ts";
import { Output } from "./output.ts";
import { openPipe } from "./pipe.ts";
import { canExport, quoted } from "./quoting.ts";
import type { Start, Started } from "./start.ts";
import { startForked } from "./start-forked.ts";
import { startResident } from "./start-resident.ts";

/** Linux takes at most 128 KB in one argument. */
const MAX_COMMAND_BYTES = 120_000;
/** A longer timer would fire at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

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

interface Supervised {
  output(): string;
  /** The exit code, once all the command's processes have ended. Null if a signal or `stop` ended the command. */
  finished: Promise<number | null>;
  stop(): void;
}

export interface Launched extends Supervised {
  pid: number;
  child: ChildProcess;
}

export async function run(
  shell: Shell,
  command: string,
  { timeoutMs, signal, onOutput }: RunOptions,
): Promise<CommandResult> {
  signal.throwIfAborted();
  // An unconfined command could reach the shell that started it, and through that the commands of other chats.
  const shells = shell.confine && (await shell.launcher.shellsForSandboxes());
  const { output, finished, stop } = await supervise(shell, command, { signal, onOutput }, (start) =>
    shells && Object.keys(start.variables).every(canExport) ? startResident(start, shells, signal) : fork(shell, start),
  );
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
  const { child, output, finished, stop } = await launch(shell, line, signal, options);
  const { stdin, stdout } = child as ChildProcessWithoutNullStreams;
  // Writing to a process that has died fails harmlessly, and `finished` reports the death.
  stdin.on("error", () => {});
  const end = async (): Promise<void> => {
    stop();
    await finished;
  };
  return { folder, input: stdin, output: stdout, errors: output, finished, end };
}

/** Starts a command that has a pid and a session of its own. */
export function launch(
  shell: Shell,
  command: string,
  signal: AbortSignal,
  attached?: AttachOptions,
): Promise<Launched> {
  return supervise(shell, command, { signal, attached }, (start) => fork(shell, start, attached !== undefined));
}

function fork({ folder, confine }: Shell, start: Start, isAttached = false): ReturnType<typeof startForked> {
  return startForked(start, { folder, isSandbox: confine !== undefined, isAttached });
}

/** Starts a command, collects its output, and keeps a record on disk until all its processes have ended. */
async function supervise<Process extends Started>(
  shell: Shell,
  command: string,
  { signal, onOutput, attached }: Pick<RunOptions, "signal" | "onOutput"> & { attached?: AttachOptions },
  begin: (start: Start) => Promise<Process>,
): Promise<Process & Supervised> {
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
  try {
    await shell.giveWay();
    signal.throwIfAborted();
    const { words, variables } = prepare(shell, command, attached);
    const started = await begin({
      words,
      variables: { ...variables, GOALPOST_COMMAND: id },
      marker: `GOALPOST_COMMAND=${id}`,
      pipe,
      note: (family) => shell.orphans.track(id, family),
    });
    const finished = started.exited.finally(async () => {
      if (await started.end()) shell.orphans.forget(id);
      else shell.log.warn({ command: id }, "A command's processes survived SIGKILL");
      pipe.close();
      output.close();
      await shell.giveWay();
    });
    return { ...started, output: () => shell.mask(output.text()), finished };
  } catch (error) {
    pipe.close();
    output.close();
    shell.orphans.forget(id);
    throw error;
  }
}

function prepare(
  shell: Shell,
  command: string,
  attached: AttachOptions | undefined,
): Pick<Start, "words" | "variables"> {
  if (realPath(shell.folder) !== shell.folder) {
    throw new Refusal(`${shell.folder} has been replaced by a symbolic link. Pick a folder again with /cd.`);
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
