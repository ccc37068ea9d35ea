import { createHash } from "node:crypto";
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  readSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { chmod, copyFile, mkdir, readdir, rename, rm, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { realPath } from "../../paths.ts";

export const MEGABYTE = 1024 * 1024;
const BLOCK_BYTES = 4096;
/** How long after a change a second change can get the same time: a kernel tick, or two seconds on FAT. */
const [TICK_MS, COARSE_TICK_MS] = [20, 2100];

/** A file, link or folder at one moment. */
export interface KeptFile {
  /** With the bits for the file's type. */
  mode: number;
  size: number;
  time: number;
  /** Names the contents in the vault. Absent if they are not kept. */
  id?: string;
  /** An install or a build makes this. */
  isMade?: boolean;
}

export function withoutContents({ mode, size, mtimeMs }: Stats): KeptFile {
  return { mode, size, time: mtimeMs };
}

export function isLink({ mode }: KeptFile): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFLNK;
}

export function isSameFile(a: KeptFile | undefined, b: KeptFile | undefined): boolean {
  if (!a || !b) return a === b;
  return a.mode === b.mode && (a.id && b.id ? a.id === b.id : a.size === b.size && a.time === b.time);
}

/** Changes whenever the file or folder does. Undefined while a further change could go unnoticed. */
export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string | undefined {
  const isRecent = Date.now() - ctimeMs < (ctimeMs % 10 === 0 ? COARSE_TICK_MS : TICK_MS);
  return isRecent ? undefined : `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}

/** Contents by their hash. They are no git objects, so no diff, judge or commit can reach them. */
export class Vault {
  /** The disk space that has been taken since the last `keepOnly`. */
  grownBy = 0;
  private readonly known = new Map<string, { stamp: string; file: KeptFile }>();

  constructor(private readonly folder: string) {}

  pathOf(id: string): string {
    return join(this.folder, id);
  }

  has(id: string | undefined): id is string {
    return id !== undefined && existsSync(this.pathOf(id));
  }

  /** Copies a file or link, unless it is unchanged. The result has no id if it is unreadable or being written. */
  async keep(path: string | Buffer, stats: Stats): Promise<KeptFile> {
    const [key, stamp] = [path.toString("latin1"), stampOf(stats)];
    const known = this.known.get(key);
    if (known && known.stamp === stamp) return known.file;
    const file = { ...withoutContents(stats), id: await this.copy(path, stats).catch(() => undefined) };
    if (stamp && file.id) this.known.set(key, { stamp, file });
    return file;
  }

  save(value: unknown): string {
    return this.saveBytes(Buffer.from(JSON.stringify(value)));
  }

  /** Undefined if the value is gone or damaged. */
  load<Value>(id: string | undefined): Value | undefined {
    const bytes = this.has(id) ? readFileSync(this.pathOf(id)) : undefined;
    return bytes && hashOf(bytes) === id ? JSON.parse(bytes.toString()) : undefined;
  }

  /** "" for a file whose contents are not kept. */
  text(file: KeptFile | undefined): string {
    return this.has(file?.id) ? readFileSync(this.pathOf(file.id), "utf8") : "";
  }

  /** Creates `target`, which must not exist. */
  async copyOut(file: KeptFile, target: string | Buffer): Promise<void> {
    const { id = "", mode } = file;
    if (isLink(file)) return symlink(readFileSync(this.pathOf(id)), target);
    await copyFile(this.pathOf(id), target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    await chmod(target, mode & 0o777);
  }

  /** Replaces `target` whole or not at all. */
  async putBack(file: KeptFile, target: string): Promise<void> {
    await makeFolderFor(target);
    // Git passes over a name that ends in `.lock`, should a kill leave it behind.
    const draft = `${target}.goalpost.lock`;
    await rm(draft, { force: true });
    await this.copyOut(file, draft);
    await rename(draft, target);
  }

  async keepOnly(ids: ReadonlySet<string | undefined>): Promise<void> {
    for (const [key, { file }] of this.known) if (!ids.has(file.id)) this.known.delete(key);
    for (const id of await readdir(this.folder).catch(() => [])) if (!ids.has(id)) await rm(this.pathOf(id));
    this.grownBy = 0;
  }

  private async copy(path: string | Buffer, stats: Stats): Promise<string | undefined> {
    if (stats.isSymbolicLink()) return this.saveBytes(readlinkSync(path, "buffer"));
    // The file may have become a link or a pipe since it was looked at.
    const source = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const draft = this.pathOf("draft");
    try {
      const hash = createHash("sha256");
      const chunk = Buffer.allocUnsafe(Math.min(stats.size, MEGABYTE));
      this.startDraft(Buffer.alloc(0));
      for (let done = 0; done < stats.size; done += chunk.length) {
        const bytes = chunk.subarray(0, readSync(source, chunk, 0, chunk.length, done));
        hash.update(bytes);
        writeFileSync(draft, bytes, { flag: "a" });
        await letOthersRun();
      }
      const { size, mtimeMs } = fstatSync(source);
      return size === stats.size && mtimeMs === stats.mtimeMs ? this.finishDraft(hash.digest("hex"), size) : undefined;
    } finally {
      closeSync(source);
      rmSync(draft, { force: true });
    }
  }

  private saveBytes(bytes: Buffer): string {
    const id = hashOf(bytes);
    if (existsSync(this.pathOf(id))) return id;
    this.startDraft(bytes);
    return this.finishDraft(id, bytes.length);
  }

  private startDraft(bytes: Buffer): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(this.pathOf("draft"), bytes, { mode: 0o600 });
  }

  private finishDraft(id: string, size: number): string {
    if (existsSync(this.pathOf(id))) return id;
    renameSync(this.pathOf("draft"), this.pathOf(id));
    this.grownBy += size + BLOCK_BYTES;
    return id;
  }
}

/** Refuses a path that leads through a link, since the agent may have pointed the link anywhere. */
export async function makeFolderFor(path: string): Promise<void> {
  const folder = dirname(path);
  if (realPath(folder) !== folder) throw new Error(`${folder} leads through a symbolic link`);
  await mkdir(folder, { recursive: true });
}

function hashOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex");
}
