import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Log } from "../../util/log.ts";
import { removeAbandonedCopies, removeCopyFolder } from "../copies/places.ts";
import { inspect } from "../paths.ts";
import { Orphans } from "../process/orphans.ts";
import { isBelow, spaceAt } from "./disk.ts";

/**
 * For the start, before the store opens. While the data folder's disk is low, removes what can be made again: copies,
 * then chats' temporary folders, then their package caches. On a disk with room, an interrupted turn keeps its files.
 */
export async function makeRoom(dataDir: string, log: Log): Promise<void> {
  const isLow = (): boolean => {
    const { free, low } = spaceAt(dataDir);
    return isBelow(free, low);
  };
  const chats = join(dataDir, "chats");
  if (!isLow() || !inspect(chats)) return;
  const orphans = new Orphans(dataDir);
  await orphans.end();
  await removeAbandonedCopies(dataDir);
  // Another Goalpost process, such as `goalpost run`, may share the data folder.
  const inUse = orphans.homesInUse();
  const homes = readdirSync(chats).filter((name) => !inUse.includes(name));
  for (const kind of ["tmp", "cache"]) {
    const folders = homes.map((name) => join(chats, name, kind)).filter((folder) => inspect(folder));
    if (!isLow() || folders.length === 0) continue;
    for (const folder of folders) await removeCopyFolder(folder);
    log.warn({ folders }, "The disk is nearly full, so these temporary files were removed");
  }
  new (await import("./reserve.ts")).Reserve(dataDir).adjust();
}
