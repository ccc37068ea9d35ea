import { rmSync } from "node:fs";
import { join } from "node:path";
import { endFamily } from "./end-processes.ts";
import { type Family, identify, membersOf, startedWith } from "./process-identity.ts";
import { readRecord, recordsIn, writeRecord } from "./records.ts";

/** Notes every running command on disk, so that the next start can end what a crash left behind. */
export class Orphans {
  private readonly folder: string;
  private readonly ownerIdentity = identify(process.pid);

  constructor(dataDir: string) {
    this.folder = join(dataDir, "processes");
  }

  /** Returns the function that drops the note. */
  track(family: Family): () => void {
    const file = join(this.folder, `${process.pid}-${family.leader}.json`);
    writeRecord(file, { ...family, owner: process.pid, ownerIdentity: this.ownerIdentity });
    return () => rmSync(file, { force: true });
  }

  /** Resolves to the number of commands ended. */
  async end(): Promise<number> {
    const ended = await Promise.all(recordsIn(this.folder).map(endIfOrphaned));
    return ended.filter(Boolean).length;
  }
}

async function endIfOrphaned(file: string): Promise<boolean> {
  const { leader, identity, marker, owner, ownerIdentity } = readRecord(file);
  if (ownerIdentity && identify(Number(owner)) === ownerIdentity) return false;
  const isWhole = typeof leader === "number" && leader > 1 && typeof marker === "string";
  const family = isWhole && { marker, leader: stillLeads(leader, identity, marker) ? leader : undefined };
  const ended = family && membersOf(family).length > 0 && (await endFamily(family));
  rmSync(file, { force: true });
  return ended;
}

/** The pid may have gone to another program since. */
function stillLeads(leader: number, identity: unknown, marker: string): boolean {
  const now = identify(leader);
  return now ? now === identity : membersOf({ leader }).some((pid) => startedWith(pid, marker));
}
