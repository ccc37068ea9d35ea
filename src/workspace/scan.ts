import { constants } from "node:fs";
import { join, posix, relative } from "node:path";
import { Refusal } from "../util/errors.ts";
import { inspect, isInside, permits } from "./paths.ts";
import type { Repository } from "./repository.ts";

const MAX_FILES = 50_000;
const MAX_MEGABYTES = 500;
const MAX_SCAN_MS = 15_000;
const PLACEHOLDER = ".goalpost-placeholder";
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

export interface Size {
  files: number;
  bytes: number;
}

/** The names of the files that differ from the index, ignored and hidden ones aside. */
export async function changedFiles(
  repository: Repository,
  hidden: readonly string[],
  signal?: AbortSignal,
): Promise<string[]> {
  const parameters = ["ls-files", "-z", "--modified", "--others", ...exclusions(repository.folder, hidden)];
  const deadline = AbortSignal.timeout(MAX_SCAN_MS);
  const either = AbortSignal.any(signal ? [signal, deadline] : [deadline]);
  const placeholders = new Set<string>();
  try {
    for (;;) {
      const names = (await repository.list(parameters, either)).filter((name) => !placeholders.has(name));
      // Git names a nested repository with a final slash, and only looks inside once the index has an entry there.
      const nested = names.filter((name) => name.endsWith("/") && !placeholders.has(name + PLACEHOLDER));
      if (nested.length === 0) return names.filter((name) => !name.endsWith("/"));
      for (const name of nested) placeholders.add(name + PLACEHOLDER);
      const input = nested.map((name) => `100644 ${EMPTY_BLOB}\t${name}${PLACEHOLDER}`);
      await repository.git(["update-index", "--replace", "-z", "--index-info"], { input });
    }
  } catch (error) {
    throw error === deadline.reason ? tooLarge(`takes over ${MAX_SCAN_MS / 1000} seconds to list`) : error;
  } finally {
    await repository.untrack([...placeholders]);
  }
}

function exclusions(folder: string, hidden: readonly string[]): string[] {
  const usersOwn = join(folder, ".git/info/exclude");
  return [
    "--exclude-standard",
    ...(inspect(usersOwn)?.isFile() ? [`--exclude-from=${usersOwn}`] : []),
    // A pattern on the command line outranks any `!` line in a .gitignore.
    ...hidden
      .filter((path) => isInside(path, folder) && path !== folder)
      .map((path) => `--exclude=/${relative(folder, path).replace(/[\\*?[ ]/g, "\\$&")}`),
  ];
}

/** Those of `names` that git can store, and their size. Refuses as soon as they pass a limit. */
export function measure(repository: Repository, names: Iterable<string>): Size & { present: Set<string> } {
  const realFolders = new Map([[".", true]]);
  const isRealFolder = (name: string): boolean => {
    const known = realFolders.get(name);
    if (known !== undefined) return known;
    const isReal = isRealFolder(posix.dirname(name)) && inspect(repository.locate(name))?.isDirectory() === true;
    realFolders.set(name, isReal);
    return isReal;
  };
  const size = { files: 0, bytes: 0, present: new Set<string>() };
  for (const name of names) {
    const path = repository.locate(name);
    const found = isRealFolder(posix.dirname(name)) ? inspect(path) : undefined;
    if (!found || !(found.isSymbolicLink() || (found.isFile() && permits(path, constants.R_OK)))) continue;
    size.files = size.present.add(name).size;
    size.bytes += found.size;
    if (!fits(size))
      throw tooLarge(`holds over ${size.files > MAX_FILES ? `${MAX_FILES} files` : `${MAX_MEGABYTES} MB`}`);
  }
  return size;
}

export function fits({ files, bytes }: Size): boolean {
  return files <= MAX_FILES && bytes <= MAX_MEGABYTES * 1024 * 1024;
}

function tooLarge(reason: string): Refusal {
  return new Refusal(`Checkpoints are off: the folder ${reason}. List the bulk in .gitignore, or pick a smaller one.`);
}
