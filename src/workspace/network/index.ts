import { run, type Shell } from "../process/shell.ts";
import type { CommandResult, RunOptions } from "../types.ts";

/** Runs any of a workspace's commands to its end. */
export function runApart(shell: Shell, command: string, options: RunOptions): Promise<CommandResult> {
  return run(shell, command, options);
}
