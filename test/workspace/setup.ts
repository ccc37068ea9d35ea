import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { createLog } from "../../src/util/log.ts";
import { createWorkspaces, type WorkspacesOptions } from "../../src/workspace/index.ts";
import { findProgram } from "../../src/workspace/paths.ts";
import { chooseSandbox } from "../../src/workspace/sandbox/choose.ts";
import type { SandboxSettings } from "../../src/workspace/types.ts";

export const UNCONFINED: SandboxSettings = {
  mode: "off",
  writablePaths: [],
  readablePaths: [],
  sharedVariables: [],
  network: true,
};

export const BACK_ENDS =
  process.platform === "darwin" ? (["seatbelt"] as const) : (["bubblewrap", "landlock"] as const);

/** Whether that back end passes its probe on this machine. */
export const works = (mode: SandboxSettings["mode"]) =>
  chooseSandbox({ ...UNCONFINED, mode }).then(Boolean, () => false);

/** A PATH on which `bwrap` is this shell script. */
export function pathWithBubblewrap(script: string) {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "bwrap"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  return `${folder}:${process.env.PATH}`;
}

/** A PATH on which the real bubblewrap denies its commands any user namespace of their own. */
export function pathWithoutNesting() {
  return pathWithBubblewrap(`exec ${findProgram("bwrap")} --unshare-user --disable-userns "$@"`);
}

export function temporaryFolder() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "goalpost-workspace-")));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true, force: true });
  });
  return root;
}

export function write(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

type Options = Partial<Omit<WorkspacesOptions, "sandbox">> & { sandbox?: Partial<SandboxSettings> };

/** A workspace in `<root>/project`, with the data in `<root>/data`. */
export async function setUp(options: Options = {}, root = temporaryFolder()) {
  const dataDir = options.dataDir ?? join(root, "data");
  const sandbox = { ...UNCONFINED, ...options.sandbox };
  const workspaces = await createWorkspaces({
    secrets: [],
    log: createLog("silent", String),
    ...options,
    dataDir,
    sandbox,
  });
  const workspace = await workspaces.open("terminal:test", join(root, "project"));
  onTestFinished(() => workspace.processes.killAll());
  const run = (command: string, timeoutMs = 30_000, signal = new AbortController().signal) =>
    workspace.run(command, { timeoutMs, signal });
  return { ...workspace, root, dataDir, workspaces, workspace, run };
}

/** A second Goalpost process, which locks `<root>/project` and starts `command` there, or with "run" waits for it. */
export async function startOtherProcess(root: string, command: string, mode = "off", how = "start") {
  const built = (name: string) => JSON.stringify(new URL(`../../dist/workspace/${name}`, import.meta.url).href);
  const dataDir = join(root, "data");
  const folder = JSON.stringify(join(root, "project"));
  const script = `
    import { createWorkspaces } from ${built("index.js")};
    import { FolderLocks } from ${built("folder-locks.js")};
    const options = ${JSON.stringify({ dataDir, secrets: [], sandbox: { ...UNCONFINED, mode } })};
    new FolderLocks(options.dataDir).lock(${folder}, "terminal:other");
    const workspace = await (await createWorkspaces({ ...options, log: console })).open("terminal:other", ${folder});
    const command = ${JSON.stringify(command)};
    if (${how === "run"}) void workspace.run(command, { timeoutMs: 60_000, signal: new AbortController().signal });
    console.log(String(${how === "run"} ? 0 : await workspace.start(command)));`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const crash = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(crash);
  return { crash, pid: Number((await once(child.stdout, "data"))[0]) };
}
