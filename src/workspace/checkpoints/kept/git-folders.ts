import { readdirSync, readFileSync, type Stats } from "node:fs";
import { join, resolve } from "node:path";
import { inspect, isInside, realPath, repositoryAround } from "../../paths.ts";
import type { Repository } from "../repository.ts";

export const MAX_REPOSITORIES = 50;
const MAX_POINTER_BYTES = 4096;
const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;
const MAX_MODULE_DEPTH = 8;

/** Where one of the project's repositories keeps its data. The two folders differ in a linked worktree. */
export interface GitFolder {
  /** Holds objects, refs, hooks and config. */
  common: string;
  /** Holds HEAD and the index. */
  own: string;
  /** The top of the checkout. Absent for a submodule that is not checked out. */
  top?: string;
}

/** The repository around `folder`, those of the `checkouts` inside it, and their submodules. */
export function findGitFolders(folder: string, checkouts: readonly string[], hidden: readonly string[]): GitFolder[] {
  const isHidden = (path: string): boolean =>
    hidden.some((each) => isInside(path, each) && !(isInside(path, folder) && isInside(folder, each)));
  // A repository around the data folder, such as one of dotfiles, has nothing to do with a chat's own folder.
  const around = hidden.some((each) => isInside(folder, each)) ? folder : (repositoryAround(folder) ?? folder);
  const found = new Map<string, GitFolder>();
  const add = (git: GitFolder): void => {
    if (found.size < MAX_REPOSITORIES && !found.has(git.common) && !isHidden(git.common)) found.set(git.common, git);
  };
  const outer = gitFolderOf(around);
  if (outer) add(outer);
  for (const git of checkouts.map(gitFolderOf)) {
    // The agent can write a `.git` file that points anywhere.
    if (git && [folder, outer?.common ?? folder].some((place) => isInside(git.common, place))) add(git);
  }
  for (const { own, top = folder } of found.values()) {
    if (isInside(top, folder)) for (const path of modulesIn(join(own, "modules"))) add({ common: path, own: path });
  }
  return [...found.values()];
}

function gitFolderOf(top: string): GitFolder | undefined {
  const marker = join(top, ".git");
  const own = realPath(resolve(top, readPointer(marker)?.replace(/^gitdir: /, "") ?? marker));
  const common = realPath(resolve(own, readPointer(join(own, "commondir")) ?? "."));
  return inspect(join(own, "HEAD")) && isInside(own, common) ? { common, own, top } : undefined;
}

/** A submodule's name may hold slashes, so its repository can be several folders down. */
function modulesIn(folder: string, depth = 0): string[] {
  if (depth > MAX_MODULE_DEPTH || !inspect(folder)?.isDirectory()) return [];
  if (inspect(join(folder, "HEAD"))) return [folder];
  return namesIn(folder).flatMap((name) => modulesIn(join(folder, name), depth + 1));
}

export function readPointer(file: string): string | undefined {
  const stats = inspect(file);
  try {
    return stats?.isFile() && stats.size < MAX_POINTER_BYTES ? readFileSync(file, "utf8").trim() : undefined;
  } catch {
    return undefined;
  }
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The files and links at or under `path`, shallow ones first. No link is followed. */
export function* filesAt(path: string, skips: (path: string) => boolean): Generator<[string, Stats]> {
  const queue = [path];
  for (const each of queue) {
    const stats = skips(each) ? undefined : inspect(each);
    if (stats?.isDirectory()) for (const name of namesIn(each)) queue.push(`${each}/${name}`);
    else if (stats?.isFile() || stats?.isSymbolicLink()) yield [each, stats];
  }
}

/**
 * Runs git on one of the project's repositories, and resolves to undefined if it fails. Hooks, the file monitor and all
 * protocols are off, and git is given an empty work tree, so it has no file to run a filter on.
 */
export async function projectGit(
  repository: Repository,
  own: string,
  parameters: readonly string[],
  variables: Record<string, string> = {},
): Promise<string | undefined> {
  await repository.giveWay();
  const settings = ["core.hooksPath=/dev/null", "core.fsmonitor=", "safe.directory=*", "log.showSignature=false"];
  const empty = repository.file("refs");
  const { exitCode, output } = await repository.launcher.run({
    words: [repository.findGit(), ...settings.flatMap((setting) => ["-c", setting]), ...parameters],
    folder: empty,
    variables: {
      GIT_DIR: own,
      GIT_WORK_TREE: empty,
      HOME: repository.path,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_ALLOW_PROTOCOL: "none",
      GIT_NO_REPLACE_OBJECTS: "1",
      GIT_COMMITTER_NAME: "Goalpost",
      GIT_COMMITTER_EMAIL: "goalpost@localhost",
      ...variables,
    },
    maxBytes: MAX_OUTPUT_BYTES,
  });
  return exitCode === 0 ? Buffer.from(output, "latin1").toString() : undefined;
}
