import { run, type Shell } from "../process/shell.ts";
import type { CommandResult, RunOptions } from "../types.ts";

/** Runs any of a workspace's commands to its end. A gate's result never rests on the servers of other work. */
export async function runApart(shell: Shell, command: string, options: RunOptions): Promise<CommandResult> {
  const hasNoNetwork = shell.isolatesProcesses && !shell.offersOwnNetwork;
  if (!options.isGate || hasNoNetwork) return run(shell, command, options);
  return (await import("./gate.ts")).runGate(shell, command, options);
}
