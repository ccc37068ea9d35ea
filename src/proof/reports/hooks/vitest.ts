import type { Tools } from "./plan.ts";

interface Task {
  name: string;
  mode: string;
  fails?: boolean;
  result?: { state: string; errors?: unknown[] };
  tasks?: Task[];
}

interface Vitest {
  state: { getFiles(): (Task & { filepath: string; projectName?: string })[] };
}

/**
 * Reads Vitest's own state when it tells its reporters that a run has ended. A `--reporter` would replace the
 * project's reporters, which may write files or set the exit code.
 */
export async function hookVitest({ require, load, script, record, restoreVariables, after }: Tools): Promise<void> {
  restoreVariables();
  const visit = (file: string, titles: string[], { mode, fails, result, tasks }: Task, outer: string[]): void => {
    const state = result?.state ?? mode;
    if (!tasks) {
      if (state === "fail") record(file, titles, "failed");
      else if (state === "pass") record(file, titles, fails ? "skipped" : "passed");
      else if (state === "skip" || state === "todo") record(file, titles, "skipped");
      return;
    }
    const isBroken = state === "fail" && Boolean(result?.errors?.length);
    if (isBroken) record(file, titles === outer ? [] : titles, "unloaded");
    // Vitest marks the tests behind a failed hook as skipped, though nobody skipped them.
    const ran = tasks.filter((task) => !isBroken || task.result?.state !== "skip");
    for (const task of ran) visit(file, [...titles, task.name], task, outer);
  };
  const onReport = (vitest: Vitest, event: string): void => {
    if (event !== "onTestRunEnd" && event !== "onFinished") return;
    for (const file of vitest.state.getFiles()) {
      const project = file.projectName ? [file.projectName] : [];
      visit(file.filepath, project, file, project);
    }
  };

  // The package exports only the type of its main class. Vitest 1 keeps the class in `vendor`.
  const { existsSync, readdirSync }: typeof import("node:fs") = require("node:fs");
  const { dirname, join }: typeof import("node:path") = require("node:path");
  const chunks = ["chunks", "vendor"]
    .map((name) => join(dirname(script), "dist", name))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => /\/cli-api\.[^/]+\.js$/.test(path)); // dist/chunks/cli-api.B0Pz1_R7.js
  for (const chunk of chunks) {
    for (const value of Object.values(await load(require("node:url").pathToFileURL(chunk).href))) {
      if (typeof value === "function" && value.name === "Vitest") after(value.prototype, "report", onReport);
    }
  }
}
