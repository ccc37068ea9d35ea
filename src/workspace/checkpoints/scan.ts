import type { Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { posix, relative } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { foldersOf } from "../../util/file-names.ts";
import { startDeadline } from "../../util/time-limit.ts";
import { inspect, isInside } from "../paths.ts";
import { type Repository, readable, tooLarge } from "./repository.ts";

const MAX_SCAN_MS = 60_000;
const FILES_BETWEEN_PAUSES = 1000;
const PLACEHOLDER = ".goalpost-placeholder";
const EMPTY_FILE = "100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

/** The current stats of each path, or undefined if the path is absent. A folder's path ends in a slash. */
export type Found = Map<string, Stats | undefined>;

/** The names that the index lacks. Files that `hidden` or the stored ignore rules cover are left out. */
export async function newFiles(
  repository: Repository,
  hidden: readonly string[],
  signal?: AbortSignal,
  moreOptions: readonly string[] = [],
): Promise<string[]> {
  const { folder } = repository;
  // A pattern on the command line outranks any `!` line in an ignore file.
  const exclusions = hidden
    .filter((path) => isInside(path, folder) && path !== folder)
    .map((path) => `--exclude=/${asPattern(relative(folder, path))}`);
  const rules = `--exclude-from=${repository.file("info/exclude")}`;
  const parameters = ["ls-files", "-z", "--others", rules, ...moreOptions, ...exclusions];
  const { signal: deadline, cancel } = startDeadline(MAX_SCAN_MS);
  const either = AbortSignal.any(signal ? [signal, deadline] : [deadline]);
  const placeholders = new Set<string>();
  try {
    for (;;) {
      const names = await repository.list(parameters, { signal: either });
      // Git names a nested repository with a final slash, and only looks inside once the index has an entry there.
      const nested = names.filter((name) => name.endsWith("/") && !placeholders.has(name + PLACEHOLDER));
      if (nested.length === 0) return names.filter((name) => !name.endsWith("/"));
      for (const name of nested) placeholders.add(name + PLACEHOLDER);
      await repository.setEntries(nested.map((name) => [name + PLACEHOLDER, EMPTY_FILE]));
    }
  } catch (error) {
    throw error === deadline.reason ? tooLarge(`takes over ${MAX_SCAN_MS / 1000} seconds to list`) : error;
  } finally {
    cancel();
    await repository.untrack([...placeholders]);
  }
}

/** The names in the index whose files are gone, or have been written to or given another mode. */
export function touchedFiles(repository: Repository, signal?: AbortSignal): Promise<string[]> {
  // Without the last option, git would run in a nested repository, under the agent's settings.
  return repository.list(["diff-files", "-z", "--name-only", "--ignore-submodules=all"], { signal });
}

/** Stats the names and their parent folders. A path behind a symbolic link counts as absent. */
export async function survey(repository: Repository, names: Iterable<string>): Promise<Found> {
  const found: Found = new Map();
  const isReachable = (name: string): boolean => {
    const parent = posix.dirname(name);
    if (parent === ".") return true;
    if (!found.has(`${parent}/`)) {
      const stats = isReachable(parent) ? inspect(repository.locate(parent)) : undefined;
      found.set(`${parent}/`, stats?.isDirectory() ? stats : undefined);
    }
    return found.get(`${parent}/`) !== undefined;
  };
  let looked = 0;
  for (const name of names) {
    found.set(name, isReachable(name) ? inspect(repository.locate(name)) : undefined);
    if (++looked % FILES_BETWEEN_PAUSES === 0) await letOthersRun();
  }
  return found;
}

/**
 * The recorded names that are only old spellings of `added` names. On a case-insensitive file system, `button.tsx`
 * still seems to exist after it was renamed to `Button.tsx`.
 */
export async function formerSpellings(repository: Repository, added: readonly string[]): Promise<string[]> {
  const flipped = (name: string): string =>
    name.replace(/[a-z]/gi, (letter) => (letter < "a" ? letter.toLowerCase() : letter.toUpperCase()));
  const sample = added.find((name) => flipped(name) !== name);
  if (added.length === 0 || (sample && !inspect(repository.locate(flipped(sample))))) return [];
  const folded = (name: string): string => readable(name).normalize().toLowerCase();
  const spellings = new Set(added.map(folded));
  const former: string[] = [];
  for (const name of await repository.list(["ls-files", "-z"])) {
    for (const path of spellings.has(folded(name)) ? [...foldersOf(name), name] : []) {
      const listed = await readdir(repository.locate(posix.dirname(path)), "latin1").catch((): string[] => []);
      if (!listed.includes(posix.basename(path))) former.push(name);
    }
  }
  return former;
}

/** An ignore pattern that matches exactly this path. No pattern can hold a line break, so `?` stands in for one. */
export function asPattern(path: string): string {
  return path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?");
}

/** The files inside the folders among `names`. The index holds each such folder as a single entry. */
export async function filesInBulk(repository: Repository, names: readonly string[]): Promise<string[]> {
  const folders = names.filter((name) => inspect(repository.locate(name))?.isDirectory());
  if (folders.length === 0) return [];
  await repository.git(["read-tree", "--empty"], { aside: true });
  const only = folders.map((name) => `:(literal)${readable(name)}/`);
  const rules = `--exclude-from=${repository.file("info/exclude")}`;
  return repository.list(["ls-files", "-z", "--others", rules, "--", ...only], { aside: true });
}
