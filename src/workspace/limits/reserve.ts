import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "../paths.ts";
import { isBelow, spaceAt } from "./disk.ts";

const MAX_BYTES = 8 * 2 ** 20;
/** Several files, so that the reserve holds inodes too. */
const FILES = 16;
/** With more than this free, the watch stops a writer long before the disk is full. */
const AMPLE_BYTES = 8 * 2 ** 30;

/** Room on the data folder's disk that is set aside for the store, against the time when the disk is full. */
export class Reserve {
  private readonly folder: string;

  constructor(dataDir: string) {
    this.folder = join(dataDir, "reserve");
  }

  /** Gives the room up if the disk is all but full, and sets it aside again once the disk has recovered. */
  adjust(): void {
    const { free, low } = spaceAt(this.folder);
    const bytes = Math.min(MAX_BYTES, low.bytes / 2);
    if (isBelow(free, { bytes: bytes / 2, files: FILES })) this.release();
    else if (free.bytes < AMPLE_BYTES && !isBelow(free, { bytes: bytes * 4, files: FILES * 4 })) this.fill(bytes);
  }

  private release(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  private fill(bytes: number): void {
    if (inspect(this.folder)) return;
    try {
      mkdirSync(this.folder);
      const zeros = Buffer.alloc(Math.floor(bytes / FILES));
      for (let index = 0; index < FILES; index++) writeFileSync(join(this.folder, String(index)), zeros);
    } catch {
      // Something else has taken the room meanwhile.
      this.release();
    }
  }
}
