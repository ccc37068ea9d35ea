import { join } from "node:path";
import type { FolderFiles } from "../../proof/claim.ts";
import { foldersOf } from "../../util/file-names.ts";
import { DEPENDENCIES_AND_CACHES } from "../../workspace/checkpoints/ignore-rules.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { inspect } from "../../workspace/paths.ts";
import { isSubmodule } from "../git/graph.ts";
import type { GitSite } from "../git/site.ts";

const UNTRACKED = ["--others", "--exclude-standard", ...DEPENDENCIES_AND_CACHES.map((rule) => `--exclude=${rule}`)];

/** The mode, type and id of each file and submodule in `tree`, by its path. */
export async function entriesOf({ graph }: GitSite, tree: string): Promise<Map<string, string>> {
  const lines = await graph.store.list(["ls-tree", "-r", "-z", tree]);
  return new Map(lines.map((line) => [readable(line.slice(line.indexOf("\t") + 1)), line.split("\t", 1)[0] ?? ""]));
}

/** What git would leave as it is on a copy: files that it was told to overlook, and untracked repositories. */
export async function overlookedIn(site: GitSite): Promise<string[]> {
  // The tag is `S` after --skip-worktree, and in lower case after --assume-unchanged. Only a repository ends in a slash.
  const lines = await list(site, ["ls-files", "-z", "-v", "--cached", ...UNTRACKED]);
  const paths = lines.filter((line) => /^[a-zS] |\/$/.test(line)).map((line) => line.slice(2).replace(/\/$/, ""));
  return paths.filter((path) => inspect(join(site.workspace.folder, path)));
}

/** The checkout's files that differ from its HEAD, or are neither tracked nor ignored. */
export async function uncommittedIn(site: GitSite): Promise<string[]> {
  const status = ["status", "-z", "--porcelain", "--no-renames", "--untracked-files=no"];
  const changed = (await list(site, status)).map((line) => line.slice("XY ".length));
  const untracked = await list(site, ["ls-files", "-z", "--directory", "--no-empty-directory", ...UNTRACKED]);
  return [...new Set([...changed, ...untracked])];
}

/** The `.git` pointer of each submodule that is as HEAD has it, and so needs no resetting on a copy. */
export async function settledSubmodulesIn(site: GitSite, uncommitted: readonly string[]): Promise<string[]> {
  const lines = (await list(site, ["ls-files", "-z", "--stage"])).filter(isSubmodule);
  const paths = lines.map((line) => line.slice(line.indexOf("\t") + 1));
  return paths.filter((path) => !uncommitted.includes(path)).map((path) => `${path}/.git`);
}

/** The files of a copy that has become `tree`. Those in `.git` and in submodules count as delivered. */
export async function divideFiles(site: GitSite, tree: string): Promise<FolderFiles> {
  const entries = await entriesOf(site, tree);
  const known = new Set(await list(site, ["ls-files", "-z", "--cached", ...UNTRACKED]));
  const files: FolderFiles = { ignored: [], delivered: [...entries.keys()] };
  for (const file of await site.workspace.listFiles(site.signal)) {
    if (entries.has(file.path)) continue;
    const places = [file.path, ...foldersOf(file.path)];
    if (places.some((each) => each === ".git" || isSubmodule(entries.get(each)))) files.delivered.push(file.path);
    else if (!places.some((each) => known.has(each) || known.has(`${each}/`))) files.ignored.push(file);
  }
  return files;
}

async function list({ checkout }: GitSite, words: string[]): Promise<string[]> {
  // Otherwise `git status` would refresh the index.
  return (await checkout.git(words, { variables: { GIT_OPTIONAL_LOCKS: "0" } })).split("\0").slice(0, -1);
}
