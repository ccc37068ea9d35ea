import { rmSync } from "node:fs";
import { join } from "node:path";
import { endGroup } from "./process-group.ts";
import { identify, membersOf, startedWith } from "./process-identity.ts";
import { readRecord, recordsIn, writeRecord } from "./records.ts";

/** Notes every running process group on disk, so that the next start can end what a crash left behind. */
export class Orphans {
  private readonly folder: string;
  private readonly ownerIdentity = identify(process.pid);

  constructor(dataDir: string) {
    this.folder = join(dataDir, "processes");
  }

  /** `marker` is a `NAME=value` that the group's processes inherit. Returns the function that drops the note. */
  track(group: number, marker: string): () => void {
    const file = join(this.folder, `${process.pid}-${group}.json`);
    const { ownerIdentity } = this;
    writeRecord(file, { group, identity: identify(group), marker, owner: process.pid, ownerIdentity });
    return () => rmSync(file, { force: true });
  }

  /** Resolves to the number of process groups ended. */
  async end(): Promise<number> {
    const ended = await Promise.all(recordsIn(this.folder).map(endIfOrphaned));
    return ended.filter(Boolean).length;
  }
}

async function endIfOrphaned(file: string): Promise<boolean> {
  const { group, identity, marker, owner, ownerIdentity } = readRecord(file);
  if (ownerIdentity && identify(Number(owner)) === ownerIdentity) return false;
  const ended =
    typeof group === "number" && group > 1 && isSameGroup(group, identity, marker) && (await endGroup(group));
  rmSync(file, { force: true });
  return ended;
}

function isSameGroup(group: number, identity: unknown, marker: unknown): boolean {
  const leader = identify(group);
  if (leader) return leader === identity;
  return typeof marker === "string" && membersOf(group).some((pid) => startedWith(pid, marker));
}
