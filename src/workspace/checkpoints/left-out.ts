import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { foldersOf } from "../../util/file-names.ts";
import { ignoredNow } from "./ignore-rules.ts";
import { type Entry, type Repository, tooLarge } from "./repository.ts";

const MEGABYTE = 1024 * 1024;
/** A repository may have 250,000 files, and the work on it needs room for more. */
export const MAX_FILES = 300_000;
export const MAX_BYTES = 500 * MEGABYTE;
/** Every version of a file is stored, so files above this size share a second `MAX_BYTES` over the whole goal. */
export const LARGE_FILE_BYTES = 10 * MEGABYTE;
/** A new, ignored folder counts as build output once it gains more than this many files at a time. */
const BULK_FILES = 200;
const STAND_IN_ID = "0".repeat(16);

/**
 * What a snapshot holds for a file or folder that is left out: a git submodule entry, which needs no contents. The
 * entry's id changes with the file, so diffs and `protect:` still notice a change.
 */
export function standInFor(stats: Stats): string {
  const state = stats.isDirectory() ? "folder" : `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  return `160000 ${STAND_IN_ID}${createHash("sha1").update(state).digest("hex").slice(STAND_IN_ID.length)}`;
}

export function isStandIn(entry: Entry): boolean {
  return entry?.startsWith("160000 ") === true;
}

export function explainStandIns(patch: string): string {
  return patch.replace(new RegExp(`^([+-])Subproject commit ${STAND_IN_ID}.*`, "gm"), "$1[contents not recorded]");
}

/** The folders to leave out whole: new build output, then the fullest new folders until at most `room` files remain. */
export async function bulkFolders(
  repository: Repository,
  added: readonly string[],
  room: number,
  start: string | undefined,
): Promise<string[]> {
  if (added.length <= Math.min(room, BULK_FILES)) return [];
  const counts = new Map<string, number>();
  for (const folder of start ? added.flatMap(foldersOf) : []) counts.set(folder, (counts.get(folder) ?? 0) + 1);
  for (const old of start ? await repository.list(["ls-tree", "-r", "-d", "-z", "--name-only", start]) : []) {
    counts.delete(old);
  }
  const sizeOf = (folder: string): number => counts.get(folder) ?? 0;
  // The sort is stable, so a folder stays ahead of its subfolders.
  const fullestFirst = [...counts.keys()].sort((a, b) => sizeOf(b) - sizeOf(a));
  const crowded = fullestFirst.filter((folder) => sizeOf(folder) > BULK_FILES);
  const chosen = new Set<string>();
  let excess = added.length - room;
  const choose = (folder: string): void => {
    if (chosen.has(folder) || foldersOf(folder).some((outer) => chosen.has(outer))) return;
    const inner = [...chosen].filter((each) => each.startsWith(`${folder}/`));
    for (const each of inner) chosen.delete(each);
    chosen.add(folder);
    excess -= inner.reduce((files, each) => files - sizeOf(each), sizeOf(folder));
  };
  for (const folder of await ignoredNow(repository, crowded)) choose(folder);
  for (const folder of crowded) if (excess > 0) choose(folder);
  if (excess > 0) throw tooLarge(`holds over ${MAX_FILES} files`);
  return [...chosen];
}

/** The files to leave out so that the rest take at most `room` bytes, and large files at most `roomForLarge`. */
export function oversized(files: ReadonlyMap<string, Stats>, room: number, roomForLarge: number): string[] {
  let [bytes, largeBytes] = [0, 0];
  const smallestFirst = [...files].sort(([, a], [, b]) => a.size - b.size);
  return smallestFirst.flatMap(([name, { size }]) => {
    bytes += size;
    if (size > LARGE_FILE_BYTES) largeBytes += size;
    return bytes > room || largeBytes > roomForLarge ? [name] : [];
  });
}
