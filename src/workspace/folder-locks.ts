import { rmSync } from "node:fs";
import { join } from "node:path";
import { randomId } from "../util/text.ts";
import { isInside, realPath } from "./paths.ts";
import { identify } from "./process/identity.ts";
import { readRecord, recordsIn, writeRecord } from "./records.ts";

type Lock = [chat: string, folder: string];

/** Keeps two goals out of one folder. Each process publishes its locks in one file, where they are called claims. */
export class FolderLocks {
  private readonly folder: string;
  private readonly file: string;
  private readonly identity = identify(process.pid);
  private locks = new Map<string, string>();

  constructor(dataDir: string) {
    this.folder = join(dataDir, "claims");
    this.file = join(this.folder, `${randomId()}.json`);
  }

  /** Locks the folder. If another chat holds the folder, a parent or a subfolder, returns that chat instead. */
  lock(folder: string, chat: string): string | undefined {
    const real = realPath(folder);
    if (this.locks.get(chat) === real) return undefined;
    const holder = this.holderOf(real, chat);
    if (holder !== undefined) return holder;
    const before = this.locks;
    this.publish(new Map(before).set(chat, real));
    // Of two processes that publish at the same moment, at least one sees the other's lock in this second check.
    const rival = this.holderOf(real, chat);
    if (rival !== undefined) this.publish(before);
    return rival;
  }

  release(chat: string): void {
    if (this.locks.delete(chat)) this.publish(this.locks);
  }

  /** Who holds a lock in any live process. */
  holders(): string[] {
    return recordsIn(this.folder)
      .flatMap(readLiveLocks)
      .flatMap(({ claims }) => claims.map(([holder]) => holder));
  }

  private holderOf(folder: string, chat: string): string | undefined {
    const others = recordsIn(this.folder).filter((file) => file !== this.file);
    const holders = [{ pid: process.pid, claims: [...this.locks] }, ...others.flatMap(readLiveLocks)];
    for (const { pid, claims } of holders) {
      for (const [holder, held] of claims) {
        const isOwn = holder === chat && pid === process.pid;
        if (!isOwn && (isInside(folder, held) || isInside(held, folder))) return holder;
      }
    }
    return undefined;
  }

  private publish(locks: Map<string, string>): void {
    if (locks.size === 0) rmSync(this.file, { force: true });
    else writeRecord(this.file, { pid: process.pid, identity: this.identity, claims: [...locks] });
    this.locks = locks;
  }
}

function readLiveLocks(file: string): { pid: number; claims: Lock[] }[] {
  const { pid, identity, claims } = readRecord(file);
  if (typeof pid !== "number" || !Array.isArray(claims)) return [];
  if (identify(pid) === identity) return [{ pid, claims: claims.filter(isLock) }];
  rmSync(file, { force: true });
  return [];
}

function isLock(value: unknown): value is Lock {
  return Array.isArray(value) && typeof value[0] === "string" && typeof value[1] === "string";
}
