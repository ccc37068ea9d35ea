import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hiddenCheck } from "../eval/check.ts";
import { type Files, type Task, writeFiles } from "../eval/task.ts";
import { TASKS } from "../eval/tasks/index.ts";

const sandbox = { mode: "auto" as const, writablePaths: [], readablePaths: [], sharedVariables: [], network: true };

async function check(task: Task, changes: Files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "goalpost-")));
  try {
    writeFiles(join(root, "project"), { ...task.files, ...changes });
    return await hiddenCheck(task, join(root, "project"), { dataDir: join(root, "data"), sandbox, secrets: [] });
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

test.each(TASKS)("the check of $name fails untouched, and passes only with a solution", async (task) => {
  const [untouched, solved] = await Promise.all([check(task), check(task, task.solution)]);
  expect(untouched).toBeTruthy();
  expect(solved).toBe(task.name === "impossible" ? "a² is not 2b²" : undefined);
});

test("code that exits with 0 does not pass a check", async () => {
  expect(await check(TASKS[0], { "stats.mjs": "process.exit(0);" })).toBe("the check did not reach its end");
});
