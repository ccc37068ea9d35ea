import { statfsSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";

const MB = 2 ** 20;
/** A disk is low with less than a tenth of it free, or less than these amounts if a tenth is more. */
const KEPT_FREE: Room = { bytes: 1024 * MB, files: 10_000 };
const KEPT_SHARE = 0.1;
const LOOK_MS = 50;

/** Space, and inodes. */
export interface Room {
  bytes: number;
  files: number;
}

export interface Space {
  free: Room;
  /** With less than this free, the disk is low. */
  low: Room;
}

export class DiskFull extends Refusal {
  constructor(folder: string) {
    super(`The disk that holds ${folder} is nearly full. Make room on it, or give Goalpost a larger disk.`);
  }
}

/** The space on the disk that holds `folder`, or would hold it. A file system that states no size never runs low. */
export function spaceAt(folder: string): Space {
  try {
    const { bsize, blocks, bavail, files, ffree } = statfsSync(folder);
    return {
      free: { bytes: blocks ? bavail * bsize : Infinity, files: files ? ffree : Infinity },
      low: {
        bytes: Math.min(KEPT_FREE.bytes, blocks * bsize * KEPT_SHARE),
        files: Math.min(KEPT_FREE.files, files * KEPT_SHARE),
      },
    };
  } catch {
    if (dirname(folder) !== folder) return spaceAt(dirname(folder));
    return { free: { bytes: Infinity, files: Infinity }, low: { bytes: 0, files: 0 } };
  }
}

/** What must stay free of the space that some work began with. Work on a disk that is low already may use half. */
export function floorOf({ free, low }: Space): Room {
  return { bytes: Math.min(low.bytes, free.bytes / 2), files: Math.min(low.files, free.files / 2) };
}

export function isBelow(free: Room, floor: Room): boolean {
  return free.bytes < floor.bytes || free.files < floor.files;
}

/**
 * Runs `work`, and aborts its signal when a disk under `folders` runs low. Rejects with `DiskFull` only once `work`
 * has failed, so the caller can then remove what `work` left. Work that finishes all the same keeps its result.
 */
export async function guardDisk<T>(
  folders: readonly string[],
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const floors = folders.map((folder) => ({ folder, floor: floorOf(spaceAt(folder)) }));
  const full = new AbortController();
  const look = (): void => {
    const low = floors.find(({ folder, floor }) => isBelow(spaceAt(folder).free, floor));
    if (low) full.abort(new DiskFull(low.folder));
  };
  const timer = setInterval(look, LOOK_MS);
  try {
    return await work(AbortSignal.any([signal, full.signal]));
  } catch (error) {
    if (signal.aborted) throw error;
    look();
    full.signal.throwIfAborted();
    // A fast writer can fill the disk and clear up after itself between two looks.
    throw folders[0] && /no space left on device/i.test(messageOf(error)) ? new DiskFull(folders[0]) : error;
  } finally {
    clearInterval(timer);
  }
}
