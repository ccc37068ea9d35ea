import type { CommandResult, RunOptions, Workspace } from "../../workspace/types.ts";
import type { TestReport } from "./report.ts";

/** Runs the command exactly as typed. `report` is absent if no test runner's results could be read. */
export async function runReporting(
  workspace: Workspace,
  command: string,
  options: Omit<RunOptions, "onOutput" | "onRun">,
): Promise<CommandResult & { report?: TestReport; timeMs: number }> {
  let [text, startedAt] = ["", Date.now()];
  const onRun = (): void => void ([text, startedAt] = ["", Date.now()]);
  const result = await workspace.run(command, { ...options, onRun, onOutput: (chunk) => void (text += chunk) });
  const report: TestReport = { tests: {}, unloaded: [] };
  for (const [, not, name = "", skip] of text.matchAll(/^ *(not )?ok \d+ - (.*?)( # SKIP.*)?$/gm)) {
    if (!name.startsWith("/")) report.tests[name] = skip ? "skipped" : not ? "failed" : "passed";
    else if (not) report.unloaded.push(name);
  }
  return { ...result, report: text.includes("TAP version") ? report : undefined, timeMs: Date.now() - startedAt };
}
