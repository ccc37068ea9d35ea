import { constants, linkSync, mkdirSync, rmSync } from "node:fs";
import { copyFile, rename } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { inspect } from "../../paths.ts";
import { filesAt } from "./git-folders.ts";
import { MEGABYTE, makeFolderFor } from "./vault.ts";

/** The most that is copied where no hard link can be made, and the most that a goal may add. */
export const MAX_OBJECT_BYTES = 2048 * MEGABYTE;
const FILES_BETWEEN_PAUSES = 200;
/** Matches `objects/e6/9de29…`, `objects/pack/pack-1a2b….idx` and `lfs/objects/4d/7a/4d7a…`. */
const IMMUTABLE =
  /^(objects\/[\da-f]{2}\/[\da-f]+|objects\/pack\/\w+-[\da-f]+\.(pack|idx|promisor|mtimes)|lfs\/objects\/.+)$/;

/** How many more bytes may be copied, and how many may be added by a copy or a link. */
export interface Room {
  toCopy: number;
  toAdd: number;
}

/**
 * Gives the git folder `to` the objects of `from` that it lacks, and resolves to whether it has them all. Git never
 * changes an object's file, so a hard link is as good as a copy, and takes no space.
 */
export async function shareObjects(
  from: string,
  to: string,
  room: Room = { toCopy: Infinity, toAdd: Infinity },
): Promise<boolean> {
  let [isWhole, looked] = [true, 0];
  const checked = new Set<string>();
  for (const { name, size } of objectsIn(from)) {
    if (++looked % FILES_BETWEEN_PAUSES === 0) await letOthersRun();
    const [source, target] = [join(from, name), join(to, name)];
    if (inspect(target)) continue;
    if (!checked.has(dirname(target))) await makeFolderFor(target);
    checked.add(dirname(target));
    const isShared = size <= room.toAdd && (link(source, target) || (await copy(source, target, size, room)));
    if (isShared) room.toAdd -= size;
    // Git removes loose objects once it has packed them.
    else if (inspect(source)) isWhole = false;
  }
  return isWhole;
}

/** Removes from `kept` the objects that the git folder `common` no longer has. Resolves to the size of the copies left. */
export async function dropFormerObjects(kept: string, common: string): Promise<number> {
  let [copied, looked] = [0, 0];
  mkdirSync(kept, { recursive: true, mode: 0o700 });
  for (const { name, size, isCopy } of objectsIn(kept)) {
    if (++looked % FILES_BETWEEN_PAUSES === 0) await letOthersRun();
    if (!inspect(join(common, name))) rmSync(join(kept, name));
    else if (isCopy) copied += size;
  }
  return copied;
}

function* objectsIn(folder: string): Generator<{ name: string; size: number; isCopy: boolean }> {
  const places = inspect(join(folder, "lfs"))?.isDirectory() ? ["objects", "lfs/objects"] : ["objects"];
  for (const place of places) {
    for (const [path, stats] of filesAt(join(folder, place), () => false)) {
      const name = relative(folder, path);
      if (stats.isFile() && IMMUTABLE.test(name)) yield { name, size: stats.size, isCopy: stats.nlink === 1 };
    }
  }
}

function link(source: string, target: string): boolean {
  try {
    linkSync(source, target);
    return true;
  } catch {
    return false;
  }
}

async function copy(source: string, target: string, size: number, room: Room): Promise<boolean> {
  if (size > room.toCopy) return false;
  const draft = join(dirname(target), "tmp_goalpost");
  try {
    rmSync(draft, { force: true });
    await copyFile(source, draft, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    await rename(draft, target);
    room.toCopy -= size;
    return true;
  } catch {
    rmSync(draft, { force: true });
    return false;
  }
}
