import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import type { UndoRequest } from "../../src/workspace/checkpoints/types.ts";
import { setUp, temporaryFolder, write } from "./setup.ts";

export const COMMIT =
  "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm start";

/** Two commits on main, one on a branch that tracks a remote, a tag and two stash entries. It needs a file `a`. */
export const HISTORY = `git init -q -b main && git add -A && git commit -qm start && git commit -qm second --allow-empty &&
  git remote add origin https://example.com/shop.git && git checkout -qb draft && git commit -qm draft --allow-empty &&
  git config branch.draft.remote origin && git tag -am one v1 && git checkout -q main &&
  for n in old new; do echo $n >> a && git stash -qm $n; done`;

const PRUNE = "git reflog expire --expire=now --all && git gc -q --prune=now";
/** Commands that destroy something of `HISTORY`. */
export const WRECKS = [
  "rm -rf .git",
  "rm -rf .git && git init -q && git add -A && git commit -qm again",
  `git branch -qD draft && git tag -d v1 && ${PRUNE}`,
  `git reset -q --hard HEAD~ && ${PRUNE}`,
  "git commit -q --amend -m amended --allow-empty",
  "git stash drop -q 'stash@{1}'",
  `git stash clear && ${PRUNE}`,
  "git clean -qxfd; rm -rf .git/objects",
];

const IDENTITY = {
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

type Options = { before?: string; root?: string; within?: string; settings?: Parameters<typeof setUp>[0] };

/** A project whose checkpoints have started. `before` is a command that runs first, and `within` is a subfolder. */
export async function project(files: Record<string, string | Buffer>, options: Options = {}) {
  const { before = ":", root = temporaryFolder(), within = "", settings } = options;
  const env = { PATH: process.env.PATH, HOME: join(root, "home"), ...IDENTITY };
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
    /** Runs a command while git's hooks and config are watched, and resolves to what was taken back. */
    async guarded(command: string) {
      await checkpoints.guardGit(true);
      await begin();
      sh(command);
      const known = await checkpoints.guardGit(true);
      await checkpoints.attribute(undefined, false);
      const found = await checkpoints.guardGit(false);
      return { ...known, names: [...known.names, ...found.names], failed: [...known.failed, ...found.failed] };
    },
    /** What is in memory is forgotten, as after a kill. */
    async restart() {
      ({ checkpoints, folder } = await open());
    },
    undo: (request: Partial<UndoRequest> = {}) => checkpoints.undo({ id: `undo-${++undos}`, ...request }),
    recorded: async () => checkpoints.files(await checkpoints.snapshot()),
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
