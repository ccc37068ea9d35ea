import { run, type Shell } from "../process/shell.ts";
import { type CommandResult, NoCopy, type RunOptions } from "../types.ts";
import { type Doubt, findDoubt, isTwin, linesOnPortsInUse } from "./doubt.ts";
import { portsIn, portsNamedIn } from "./named-ports.ts";
import { isLasting, MAX_WAIT_MINUTES, portsInTurn, Turn } from "./turns.ts";
import { isOther, isOwnChat, Watch } from "./watch.ts";
import { watcherOf } from "./watcher.ts";

/** The most runs on the host's network. */
const MAX_RUNS = 5;
const MAX_COMPLAINTS_LENGTH = 10_000;

/**
 * Runs a gate on the host's network. A run that may have met the server of other work is discarded. The gate then runs
 * in a network of its own where there is one, and otherwise takes its turn with the port.
 */
export async function runGate(shell: Shell, command: string, options: RunOptions): Promise<CommandResult> {
  const { signal } = options;
  const turn = new Turn(shell, command, signal);
  try {
    const contested = portsInTurn(shell, command);
    const wanted = [...portsIn(command, contested), ...(await portsNamedIn(shell, shell.folder, contested, signal))];
    // Joining the queue now keeps this run from spoiling the run of the gate whose turn it is.
    if (wanted.length > 0) await turn.wait(wanted, [], false);
    for (let runs = 1; ; runs++) {
      const { result, doubt } = await runWatched(shell, command, options, runs === 1);
      if (!doubt) return result;
      if (runs === 1 && shell.offersOwnNetwork) {
        const apart = await runAgainApart(shell, command, options, result, doubt);
        if (apart) return apart;
      } else if (doubt.sign === "failure" && (runs > 1 || doubt.suspects.every(isLasting))) {
        // Most failures have nothing to do with a port, so a failure alone ends no server.
        return withNote(
          result,
          `Other work held ${portsOf(doubt)}. If this gate needs to listen there, let its server print its errors.`,
        );
      }
      // One connection may have been anyone's, so a server is only ended when the gate says so or meets it twice.
      const isSure = doubt.sign === "in use" || (doubt.sign === "connection" && runs > 1);
      if (isSure && isOwnServer(shell, doubt)) throw ownServerInTheWay(doubt);
      if (runs === MAX_RUNS) return giveUp(shell, doubt, options, `in each of ${MAX_RUNS} runs`);
      const twins = watcherOf(shell)
        .works.read()
        .filter((work) => isTwin(work, command) && isOther(shell, work));
      const rivals = [...doubt.suspects.filter(({ kind }) => kind === "gate"), ...(runs > 1 ? twins : [])];
      if (!(await turn.wait(doubt.ports, rivals, isSure)))
        return giveUp(shell, doubt, options, `for ${MAX_WAIT_MINUTES} minutes`);
    }
  } finally {
    turn.leave();
  }
}

async function runWatched(
  shell: Shell,
  command: string,
  options: RunOptions,
  isFirst: boolean,
): Promise<{ result: CommandResult; doubt?: Doubt }> {
  const watch = new Watch(shell);
  let complaints = "";
  const onOutput = (chunk: Buffer): void => {
    const lines = complaints.length < MAX_COMPLAINTS_LENGTH && linesOnPortsInUse(chunk.toString());
    if (lines) complaints += `${lines}\n`;
    options.onOutput?.(chunk);
  };
  const result = await watch.during(options.signal, () => {
    options.onRun?.();
    return run(shell, command, { ...options, onOutput });
  });
  return { result, doubt: await findDoubt(shell, { command, result, complaints, watch, isFirst }, options.signal) };
}

/** Undefined if the gate needs the host's network. */
async function runAgainApart(
  shell: Shell,
  command: string,
  options: RunOptions,
  discarded: CommandResult,
  doubt: Doubt,
): Promise<CommandResult | undefined> {
  const apart = await (await import("./own-network.ts")).runInOwnNetwork(shell, command, options, doubt.ports);
  if (!apart || apart.hasServed || apart.result.exitCode === 0 || doubt.sign === "failure") return apart?.result;
  // The gate relies on a server that it does not start, so its failure says nothing about a copy's files.
  if (discarded.exitCode === 0 && isOwnServer(shell, doubt)) throw ownServerInTheWay(doubt);
  return withNote(
    apart.result,
    `Other work holds ${portsOf(doubt)}, so this gate ran apart from that server, and found none of its own there. A gate that starts its server itself can still use the port.`,
  );
}

function isOwnServer(shell: Shell, { suspects }: Doubt): boolean {
  return suspects.some((work) => isOwnChat(shell, work) && isLasting(work));
}

/** The server may be what the gate in the real folder relies on, so it is never ended for a run on a copy. */
function ownServerInTheWay(doubt: Doubt): NoCopy {
  return new NoCopy(
    `a gate uses ${portsOf(doubt)}, where this chat's own server serves the real folder and not the copy`,
  );
}

function giveUp(shell: Shell, doubt: Doubt, { onRun }: RunOptions, howLong: string): CommandResult {
  const cause = `another chat's work used ${portsOf(doubt)} ${howLong}`;
  // A failure on a copy would count as evidence about the copy's files.
  if (shell.isCopy) throw new NoCopy(cause);
  onRun?.();
  const output = `The gate has no result, because ${cause}. Stop that work, or let the gate's server pick a free port.`;
  // The goal's own messages give only the exit code.
  shell.running.tell(shell.chat, output);
  return { exitCode: 1, timedOut: false, output };
}

function withNote(result: CommandResult, note: string): CommandResult {
  return { ...result, output: `${result.output}\n[${note}]\n` };
}

function portsOf({ ports }: Doubt): string {
  return `port${ports.length > 1 ? "s" : ""} ${ports.join(", ")}`;
}
