import { readdirSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate as nextRound } from "node:timers/promises";
import { inspect } from "../paths.ts";
import { HAS_PROC } from "../process/identity.ts";
import type { Room } from "./disk.ts";

const MAX_ENTRIES = 1_000_000;
const ENTRIES_PER_ROUND = 500;
/** New files with like names in one old folder form one heap from this number on. Fewer may be a person's. */
const FLOOD = 50;
/** Where the kernel gives no birth times, Node.js puts the time of the last change instead. /proc has no births. */
const KNOWS_BIRTHS = !HAS_PROC || statSync("/proc/self").birthtimeMs === 0;

export interface Entry extends Pick<Stats, "ino" | "size" | "mtimeMs" | "ctimeMs"> {
  path: string;
  bytes: number;
  isFolder: boolean;
  /** It was made after the command began. A file that was only moved or appended to is not new. */
  isNew: boolean;
}

/** What changed in one place: a file, all in a new folder, or a flood of like files, whose path is a pattern. */
export interface Heap {
  path: string;
  /** A folder comes before what it holds. */
  entries: Entry[];
  isFlood?: boolean;
}

export function isBornSince({ birthtimeMs }: Stats, since: number): boolean {
  return KNOWS_BIRTHS && birthtimeMs >= since;
}

export function entryOf(path: string, stats: Stats, since: number): Entry {
  const { ino, size, mtimeMs, ctimeMs, blocks } = stats;
  const [isFolder, isNew] = [stats.isDirectory(), isBornSince(stats, since)];
  return { path, ino, size, mtimeMs, ctimeMs, bytes: blocks * 512, isFolder, isNew };
}

export function roomOf(entries: readonly Entry[]): Room {
  const bytes = entries.reduce((total, entry) => total + entry.bytes, 0);
  return { bytes, files: entries.filter(({ isNew }) => isNew).length };
}

export function lastChangeOf(entries: readonly Entry[]): number {
  return entries.reduce((time, { ctimeMs }) => Math.max(time, ctimeMs), 0);
}

export interface Search {
  device: number;
  since: number;
  /** Searched to the bottom. */
  folders: readonly string[];
  /** Searched only among the neighbours of these paths, in places such as /tmp that others use too. */
  hints: readonly string[];
  skipped: readonly string[];
}

/** All that was written on one disk since a time. Follows no link, and stays on that disk. */
export async function findHeaps({ device, since, folders, hints, skipped }: Search): Promise<Heap[]> {
  const heaps = new Map<string, Entry[]>();
  const seen = new Set(skipped);
  // Breadth first, so that the limit cuts off the depths of node_modules and not the project's own folders.
  const queue = [
    ...folders.map((folder) => ({ folder, heap: "", isShallow: false })),
    ...hints.map((path) => ({ folder: oldFolderAround(path, since), heap: "", isShallow: true })),
  ];
  const listed = new Set<string>();
  for (const { folder, heap, isShallow } of queue) {
    if (listed.has(folder) || inspect(folder)?.dev !== device) continue;
    listed.add(folder);
    for (const name of namesIn(folder)) {
      const path = join(folder, name);
      if (seen.has(path) || seen.size > MAX_ENTRIES) continue;
      if (seen.add(path).size % ENTRIES_PER_ROUND === 0) await nextRound();
      const stats = inspect(path);
      if (stats?.dev !== device) continue;
      const entry = entryOf(path, stats, since);
      const isOldFolder = entry.isFolder && !entry.isNew;
      const key = heap || (isOldFolder ? "" : path);
      if (entry.isFolder && !(isShallow && isOldFolder)) queue.push({ folder: path, heap: key, isShallow });
      // An old file that was only moved or linked takes no more room than before.
      if (isOldFolder || (!entry.isNew && stats.mtimeMs < since)) continue;
      if (!heaps.get(key)?.push(entry)) heaps.set(key, [entry]);
    }
  }
  return withFloods([...heaps].map(([path, entries]) => ({ path, entries })));
}

function withFloods(heaps: readonly Heap[]): Heap[] {
  const alike = new Map<string, Heap[]>();
  for (const heap of heaps) {
    const [name, isNew] = [basename(heap.path), heap.entries[0]?.isNew];
    const start = /^[\da-f-]{8}|^\d/.test(name) ? "" : name.slice(0, 1);
    const pattern = isNew ? join(dirname(heap.path), `${start}*${/\.[a-z]{1,4}$/.exec(name) ?? ""}`) : heap.path;
    if (!alike.get(pattern)?.push(heap)) alike.set(pattern, [heap]);
  }
  return [...alike].flatMap(([path, group]) =>
    group.length < FLOOD ? group : { path, isFlood: true, entries: group.flatMap(({ entries }) => entries) },
  );
}

function oldFolderAround(path: string, since: number): string {
  const folder = dirname(path);
  const stats = inspect(folder);
  return folder === path || (stats && !isBornSince(stats, since)) ? folder : oldFolderAround(folder, since);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
