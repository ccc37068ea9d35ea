import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { runReporting } from "../../src/proof/reports/index.ts";
import { findProgram } from "../../src/workspace/paths.ts";
import type { SandboxSettings, Workspace } from "../../src/workspace/types.ts";
import { BACK_ENDS, setUp, works, write } from "../workspace/setup.ts";
import { COMPILED, JAVASCRIPT, NODE_TEST, type Project, PYTHON } from "./runner-projects.ts";

/** The folder that `.ci/runners.sh` has installed into. */
const runners = process.env.TEST_RUNNERS ?? "";
const OFFLINE = {
  TURBO_TELEMETRY_DISABLED: "1",
  TURBO_NO_UPDATE_NOTIFIER: "1",
  npm_config_update_notifier: "false",
};
const usable: SandboxSettings["mode"][] = [];
for (const mode of BACK_ENDS) if (await works(mode)) usable.push(mode);

// The projects share one chat, so that Go compiles its library and Maven fetches its plugins only once.
let root: string;
beforeAll(() => {
  root = realpathSync(mkdtempSync(join(homedir(), "goalpost-test-")));
  return () => void execFileSync("sh", ["-c", 'chmod -R u+w "$0"; rm -rf "$0"', root]);
});

async function check(
  { files, command, tests, unloaded = [], isCutShort, says = "" }: Project,
  mode = usable[0],
  hasModules = false,
) {
  if (runners) vi.stubEnv("PATH", `${runners}/python/bin:${process.env.PATH}:${runners}/node_modules/.bin`);
  rmSync(join(root, "project"), { recursive: true, force: true });
  const { workspace, folder } = await setUp({ sandbox: { mode, readablePaths: runners ? [runners] : [] } }, root);
  write(folder, files);
  if (hasModules) linkModules(folder);
  const { signal } = new AbortController();
  const expectReport = async (place: Workspace) => {
    const options = { timeoutMs: 200_000, signal, isGate: true, variables: { CI: "true", ...OFFLINE } };
    const { report, exitCode, output } = await runReporting(place, command, options);
    expect(report, output).toEqual({ tests, unloaded, isCutShort });
    expect(exitCode, output).toBeGreaterThan(0);
    expect(output).toContain(says);
    expect(output).not.toMatch(/goalpost-tests\.cjs|<goalpost>|=== RUN/);
  };
  await expectReport(workspace);
  await workspace.withCopy({ signal }, expectReport);
}

/** Runners keep caches in `node_modules`, so the folder itself must be the project's. */
function linkModules(folder: string) {
  const [from, to] = [join(runners, "node_modules"), join(folder, "node_modules")];
  mkdirSync(to);
  for (const name of readdirSync(from)) symlinkSync(join(from, name), join(to, name));
}

const LONG = { timeout: 420_000 };
const canRun = usable.length > 0;

for (const [name, project] of Object.entries(NODE_TEST)) test.runIf(canRun)(name, LONG, () => check(project));
for (const [name, project] of Object.entries(COMPILED)) {
  test.runIf(canRun && findProgram(project.needs))(name, LONG, () => check(project));
}
// In the last back end, a copy lies at another path.
for (const [name, project] of Object.entries(JAVASCRIPT)) {
  test.runIf(canRun && runners)(name, LONG, () => check(project, usable.at(-1), true));
}
for (const [name, project] of Object.entries(PYTHON)) {
  test.runIf(canRun && runners)(name, LONG, () => check(project, usable.at(-1)));
}
