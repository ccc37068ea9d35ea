import type { Repository } from "../repository.ts";
import { projectGit } from "./git-folders.ts";

/** A key as git prints it, and one value of it. */
export type Setting = [key: string, value: string];

const anyOf = (patterns: string): RegExp => new RegExp(`^(${patterns.trim().split(/\s+/).join("|")})$`);

/** Everyday git writes these, and none of them names a program or a file to read. */
const HARMLESS = anyOf(String.raw`
  user\.(name|email) branch\..+\.(remote|merge|rebase|description|vscode-merge-base|gh-merge-base)
  remote\..+\.(fetch|tagopt|prune|gh-resolved|promisor|partialclonefilter) submodule\.(.+\.)?(active|branch)
  core\.(repositoryformatversion|filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|quotepath)
  core\.sparsecheckout(cone)? index\.sparse extensions\.worktreeconfig lfs\.repositoryformatversion lfs\..+\.access
  pull\.(rebase|ff) push\.(default|autosetupremote) fetch\.prune init\.defaultbranch gc\.auto (advice|color|rerere)\..+`);
/** `git init`, `git remote add` and `git submodule` write these once. A change to one redirects the user's work. */
const HARMLESS_WHEN_NEW = anyOf(
  String.raw`(remote|submodule)\..+\.url core\.bare extensions\.(objectformat|refstorage)`,
);

/** Undefined if git cannot read the file. Included files are not followed. */
export async function readConfig(repository: Repository, file: string): Promise<Setting[] | undefined> {
  const listing = await projectGit(repository, repository.path, [
    "config",
    "--file",
    file,
    "--no-includes",
    "--list",
    "-z",
  ]);
  return listing
    ?.split("\0")
    .filter(Boolean)
    .map((entry) => {
      const [key = "", ...lines] = entry.split("\n");
      return [key, lines.length > 0 ? lines.join("\n") : "true"];
    });
}

export async function addToConfig(repository: Repository, file: string, settings: readonly Setting[]): Promise<void> {
  for (const setting of settings)
    await projectGit(repository, repository.path, ["config", "--file", file, "--add", "--", ...setting]);
}

export async function replaceInConfig(
  repository: Repository,
  file: string,
  key: string,
  all: readonly Setting[],
): Promise<void> {
  await projectGit(repository, repository.path, ["config", "--file", file, "--unset-all", "--", key]);
  await addToConfig(
    repository,
    file,
    all.filter(([each]) => each === key),
  );
}

/** The keys whose values differ, divided by whether the change may stay. */
export function changedKeys(
  before: readonly Setting[],
  after: readonly Setting[],
  isSubmodule: boolean,
): { harmless: string[]; others: string[] } {
  const valuesOf = (settings: readonly Setting[]): Map<string, string> => {
    const values = new Map<string, string>();
    for (const [key, value] of settings) values.set(key, `${values.get(key) ?? ""}${value}\0`);
    return values;
  };
  const [old, now] = [valuesOf(before), valuesOf(after)];
  const isHarmless = (key: string): boolean => {
    // Git changes this whenever a submodule is checked out, moved or removed.
    if (key === "core.worktree") return isSubmodule;
    if (key.startsWith("submodule.") && !now.has(key)) return true;
    // An address such as `ext::sh -c …` names a program.
    return HARMLESS.test(key) || (HARMLESS_WHEN_NEW.test(key) && !old.has(key) && !/^\w+::/.test(now.get(key) ?? ""));
  };
  const changed = [...new Set([...old.keys(), ...now.keys()])].filter((key) => old.get(key) !== now.get(key));
  const others = changed.filter((key) => !isHarmless(key));
  // When a remote or the whole config is removed, the harmless keys that went with it come back too.
  const restoresRemoved = others.some((key) => !now.has(key));
  return { harmless: changed.filter((key) => isHarmless(key) && (now.has(key) || !restoresRemoved)), others };
}
