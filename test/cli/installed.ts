// Run by .ci/package.sh: the installed program named in the argument must complete a goal against the fake model.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Bot } from "../support/bot.ts";
import { call, FakeModel } from "../support/fake-model.ts";

const model = await FakeModel.start();
const bot = new Bot(model.env);
try {
  model.script("agent", call("shell", { command: "echo hello > a.txt" }), "Wrote it.");
  const args = ["run", "--goal", "-m", "Write a.txt", "--gate", "grep hello a.txt", "--json"];
  const options = { cwd: bot.workspace, env: bot.env, timeout: 60_000 };
  const { stdout } = await promisify(execFile)(process.argv[2], args, options);
  assert.equal(JSON.parse(stdout).status, "complete");
  assert.equal(readFileSync(join(bot.workspace, "a.txt"), "utf8"), "hello\n");
  assert.deepEqual(model.violations, []);
  console.log("The goal was completed.");
} finally {
  await Promise.all([bot.close(), model.close()]);
}
