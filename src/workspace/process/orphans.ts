import { rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../util/errors.ts";
import { readRecord, recordsIn, writeRecord } from "../records.ts";
import { endFamily } from "./end-processes.ts";
import { type Family, identify, membersOf, startedWith } from "./identity.ts";

/** Notes every running command on disk, so that the next start can end what a crash left behind. */
export class Orphans {
  readonly folder: string;
  private readonly ownerIdentity = identify(process.pid);

  constructor(dataDir: string) {
    this.folder = join(dataDir, "processes");
  }

  /** Gives the time by the file system's clock. `about` tells every Goalpost process's gates whose command this is. */
  track(command: string, family: Family, temporaryFolder: string, about?: object): number {
    const [file, home] = [this.fileOf(command), basename(dirname(temporaryFolder))];
    try {
      writeRecord(file, { ...about, ...family, home, owner: process.pid, ownerIdentity: this.ownerIdentity });
      return statSync(file).mtimeMs;
    } catch (error) {
      // On a full disk a command runs unrecorded, since it may be the one that makes room.
      if (codeOf(error) !== "ENOSPC") throw error;
      return Date.now();
    }
  }

  /** The names of the chats' homes in which a command runs. */
  homesInUse(): unknown[] {
    return recordsIn(this.folder).map((file) => readRecord(file).home);
  }

  forget(command: string): void {
    rmSync(this.fileOf(command), { force: true });
  }

  /** Resolves to the number of commands ended. */
  async end(): Promise<number> {
    const ended = await Promise.all(recordsIn(this.folder).map(endIfOrphaned));
    return ended.filter(Boolean).length;
  }

  private fileOf(command: string): string {
    return join(this.folder, `${process.pid}-${command}.json`);
  }
}

async function endIfOrphaned(file: string): Promise<boolean> {
  const { leader, identity, marker, owner, ownerIdentity } = readRecord(file);
  if (ownerIdentity && identify(Number(owner)) === ownerIdentity) return false;
  const family = typeof marker === "string" && { marker, leader: ifStillLeads(leader, identity, marker) };
  const ended = family && membersOf(family).length > 0 && (await endFamily(family));
  rmSync(file, { force: true });
  return ended;
}

/** The leader's pid, unless the system has given that pid to another program since the record was written. */
function ifStillLeads(leader: unknown, identity: unknown, marker: string): number | undefined {
  if (typeof leader !== "number" || leader <= 1) return undefined;
  const now = identify(leader);
  const leads = now ? now === identity : membersOf({ leader }).some((pid) => startedWith(pid, marker));
  return leads ? leader : undefined;
}
