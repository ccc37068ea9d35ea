import type { Settings } from "../src/settings/settings.ts";
import { createLog } from "../src/util/log.ts";
import { createMask } from "../src/util/secrets.ts";
import { oneLine, randomId } from "../src/util/text.ts";
import { createWorkspaces } from "../src/workspace/index.ts";
import type { Task } from "./task.ts";

const TIMEOUT_MS = 60_000;

const PRELUDE = `import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import fs from "node:fs";
import { pathToFileURL } from "node:url";
process.on("uncaughtException", (error) => { console.log(error?.message); process.exit(1); });
const same = assert.deepEqual;
const read = (path) => fs.readFileSync(path, "utf8");
const load = (path) => import(pathToFileURL(path));
const sh = (command) => execSync(command, { encoding: "utf8", stdio: "pipe" });`;

/**
 * Says why the folder does not meet the task, or nothing if it does. The check is never written to disk, and since
 * it runs the model's code, it runs in the same sandbox as the agent's commands.
 */
export async function hiddenCheck(
  task: Task,
  folder: string,
  { dataDir, sandbox, secrets, file }: Pick<Settings, "dataDir" | "sandbox" | "secrets" | "file">,
): Promise<string | undefined> {
  const mask = createMask(secrets);
  const log = createLog("error", mask, true);
  const workspaces = await createWorkspaces({ dataDir, sandbox, secrets, settingsFile: file, log });
  const workspace = await workspaces.open("check", folder);
  const unchanged = (task.unchanged ?? []).map((path) => {
    const [name, text] = [path, task.files[path]].map((value) => JSON.stringify(value));
    return `assert.ok(fs.existsSync(${name}) && read(${name}) === ${text}, ${name} + " was changed or deleted");`;
  });
  // The exit code is not enough, as the code under test can call process.exit(0).
  const reachedEnd = randomId();
  const source = [PRELUDE, ...unchanged, task.check, `console.log("${reachedEnd}"); process.exit();`].join("\n");
  const command = `node --input-type=module -e '${source.replaceAll("'", "'\\''")}'`;
  const { output } = await workspace.run(command, { timeoutMs: TIMEOUT_MS, signal: new AbortController().signal });
  return output.includes(reachedEnd) ? undefined : oneLine(mask(output), 200) || "the check did not reach its end";
}
