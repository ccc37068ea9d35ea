import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import type { UndoRequest } from "../../src/workspace/checkpoints/types.ts";
import { setUp, temporaryFolder, write } from "./setup.ts";

export const COMMIT =
  "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm start";

type Options = { before?: string; root?: string; within?: string; settings?: Parameters<typeof setUp>[0] };

/** A project whose checkpoints have started. `before` is a command that runs first, and `within` is a subfolder. */
export async function project(files: Record<string, string | Buffer>, options: Options = {}) {
  const { before = ":", root = temporaryFolder(), within = "", settings } = options;
  const env = { PATH: process.env.PATH, HOME: join(root, "home") };
  vi.stubEnv("HOME", env.HOME);
  const open = async () => (await setUp(settings, root)).workspaces.open("terminal:test", join(top, within));
  const top = join(root, "project");
  let { checkpoints, folder } = await open();
  const sh = (command: string, cwd = folder) => execFileSync("bash", ["-c", command], { cwd, env }).toString();
  write(top, files);
  sh(before, top);
  const baseline = await checkpoints.start();
  let [turn, undos] = [0, 0];
  const begin = () => checkpoints.attribute({ id: `turn-${++turn}`, kind: "goal", turn }, false);
  return {
    root,
    folder,
    baseline,
    sh,
    begin,
    get checkpoints() {
      return checkpoints;
    },
    /** One turn that runs this command. */
    async agent(command: string) {
      await begin();
      sh(command);
      return checkpoints.attribute(undefined, false);
    },
    /** What is in memory is forgotten, as after a kill. */
    async restart() {
      ({ checkpoints, folder } = await open());
    },
    undo: (request: Partial<UndoRequest> = {}) => checkpoints.undo({ id: `undo-${++undos}`, ...request }),
    recorded: async () => (await checkpoints.files(await checkpoints.snapshot())).map(({ path }) => path),
    changed: async () =>
      (await checkpoints.changes(baseline, await checkpoints.snapshot())).map(({ kind, path }) => `${kind} ${path}`),
    read: (name: string) =>
      existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8").trim() : undefined,
    mode: (name: string) => (statSync(join(folder, name)).mode & 0o777).toString(8),
    names: () => readdirSync(folder).filter((name) => name !== ".git"),
    repository() {
      const chats = join(settings?.dataDir ?? join(root, "data"), "chats");
      const all = join(chats, readdirSync(chats)[0], "checkpoints");
      return join(all, readdirSync(all)[0]);
    },
  };
}
