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

  // The package exports only the type of its main class, so the class is taken from the chunk that holds it.
  const { readdirSync }: typeof import("node:fs") = require("node:fs");
  const dist = new URL("dist/", require("node:url").pathToFileURL(script));
  for (const name of readdirSync(new URL("chunks", dist)).filter((each) => each.startsWith("cli-api."))) {
    for (const value of Object.values(await load(`${dist}chunks/${name}`))) {
      if (typeof value === "function" && value.name === "Vitest") return after(value.prototype, "report", onReport);
    }
  }
  // In older versions no chunk exports it, but the default sequencer is handed the instance.
  const { BaseSequencer } = (await load(`${dist}node.js`)) as { BaseSequencer: { prototype: object } };
  after(BaseSequencer.prototype, "sort", ({ ctx }: { ctx: Vitest }) => after(ctx, "report", onReport));
}
