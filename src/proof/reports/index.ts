import type { CommandResult, RunOptions, Workspace } from "../../workspace/types.ts";
import type { TestReport } from "./report.ts";

/** Matches one command that starts no other program, such as `test -f done.txt`. */
const STARTS_NO_RUNNER = /^\s*(test|\[|true|false|exit|grep|cmp|diff|ls)(\s[^;&|`(\n]*)?$/;

/** Runs the command exactly as typed. `report` is absent if no test runner's results could be read. */
export async function runReporting(
  workspace: Workspace,
  command: string,
  options: Omit<RunOptions, "onOutput" | "onRun">,
): Promise<CommandResult & { report?: TestReport; timeMs: number }> {
  const recording = STARTS_NO_RUNNER.test(command)
    ? undefined
    : await (await import("./recording.ts")).startRecording(workspace, command, options.variables);
  let startedAt = Date.now();
  try {
    const result = await workspace.run(command, {
      ...options,
      variables: { ...options.variables, ...recording?.variables },
      onOutput: recording?.add,
      onRun(): void {
        recording?.restart();
        startedAt = Date.now();
      },
    });
    const timeMs = Date.now() - startedAt;
    return { ...result, report: await recording?.read(options.signal), timeMs };
  } finally {
    await recording?.discard();
  }
}
