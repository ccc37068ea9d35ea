import { constants } from "node:fs";
import { chmod, copyFile, mkdir, readdir, readlink, rename, rm, rmdir, symlink } from "node:fs/promises";
import { join, posix } from "node:path";
import { Refusal } from "../../util/errors.ts";
import { foldersOf } from "../../util/file-names.ts";
import { inspect, permits } from "../paths.ts";
import type { Kept } from "./kept/index.ts";
import { type Modes, USUAL_MODE, usualModes } from "./modes.ts";
import { bytesOf, EMPTY_TREE, type Repository, readable } from "./repository.ts";
import type { Reversal } from "./undo-plan.ts";

/** A fixed name, so that a temporary file left by a crash can be found again. */
const TEMPORARY = ".goalpost-undo.tmp";

/** Restores files. Every step that can be done before a file changes is in `prepare` and `saveCopies`. */
export class Restoration {
  private readonly repository: Repository;
  private readonly staging: string;
  private readonly removals: string[];
  private readonly writes: Reversal[];

  constructor(
    private readonly kept: Kept,
    private readonly reversals: readonly Reversal[],
    private readonly modes: Modes,
  ) {
    this.repository = kept.repository;
    this.staging = kept.repository.file("staging");
    this.removals = reversals.filter(({ wanted }) => !wanted).map(({ name }) => name);
    this.writes = reversals.filter(({ wanted }) => wanted);
  }

  /** Refuses a restore that could not be carried out in full, and unpacks the wanted contents outside the project. */
  async prepare(): Promise<void> {
    const { repository, staging, writes } = this;
    const removed = new Set(this.removals);
    for (const { name } of writes) await this.refuseIfInTheWay(name, removed);
    for (const { name } of this.reversals) {
      const folder = ["", ...foldersOf(name)].findLast((each) => this.isFolder(each)) ?? "";
      if (permits(repository.locate(folder), constants.W_OK | constants.X_OK)) continue;
      throw new Refusal(`The folder ${readable(folder) || repository.folder} is not writable. Make it so first.`);
    }
    await this.cleanUp();
    const entries = writes.flatMap(({ wanted }, index) =>
      typeof wanted === "string" ? [[`${index}`, wanted] as const] : [],
    );
    await repository.treeWith(EMPTY_TREE, entries);
    await repository.git(["checkout-index", "--all", `--prefix=${staging}/`], { aside: true });
    await mkdir(staging, { recursive: true });
    for (const [index, { wanted }] of writes.entries()) {
      if (typeof wanted === "object") await this.kept.vault.copyOut(wanted, join(staging, `${index}`));
    }
  }

  /** Copies every file that is about to be replaced or removed, recorded or not. */
  async saveCopies(folder: string): Promise<void> {
    for (const { name } of this.reversals.filter(({ name }) => this.isFile(name))) {
      const copy = this.kept.savedCopyOf(name, folder);
      await mkdir(bytesOf(posix.dirname(copy)), { recursive: true, mode: 0o700 });
      await copyEntry(this.repository.locate(name), bytesOf(copy));
    }
  }

  /** Removals come first: on a case-insensitive file system, a removed and a restored name can be the same file. */
  async carryOut(): Promise<void> {
    const { repository } = this;
    for (const name of this.removals) {
      if (this.isFile(name)) await rm(repository.locate(name));
      for (const folder of foldersOf(name).reverse()) {
        if (this.isFolder(folder)) await rmdir(repository.locate(folder)).catch(() => {});
      }
    }
    for (const [index, reversal] of this.writes.entries()) await this.write(reversal, join(this.staging, `${index}`));
  }

  cleanUp(): Promise<void> {
    return rm(this.staging, { recursive: true, force: true });
  }

  private async write({ name, wanted }: Reversal, staged: string): Promise<void> {
    const { repository } = this;
    const { executable, plain } = usualModes(repository);
    const modeOf = (key: string, usual: number): number => {
      const mode = this.modes.get(key) ?? USUAL_MODE;
      return mode === USUAL_MODE ? usual : mode;
    };
    for (const folder of foldersOf(name).filter((each) => !this.isFolder(each))) {
      // The owner must be able to write there, or no file could be put back into it.
      await mkdir(repository.locate(folder), { mode: modeOf(`${folder}/`, executable) | 0o700 });
    }
    const [target, temporary] = [repository.locate(name), repository.locate(temporaryBeside(name))];
    if (this.isFolder(name)) await removeEmptyFolders(target);
    if (typeof wanted === "string" && inspect(staged)?.isFile())
      await chmod(staged, modeOf(name, wanted.startsWith("100755") ? executable : plain));
    try {
      await copyEntry(staged, temporary);
      await rename(temporary, target);
    } finally {
      await rm(temporary, { force: true });
    }
  }

  private async refuseIfInTheWay(name: string, removed: ReadonlySet<string>): Promise<void> {
    const isKeptFile = (each: string): boolean => this.isFile(each) && !removed.has(each);
    const obstacle = foldersOf(name).find(isKeptFile);
    if (obstacle) throw new Refusal(`${readable(obstacle)} was a folder and is now a file. Move it away first.`);
    const holdsKeptFile = async (folder: string): Promise<boolean> => {
      for (const entry of await readdir(this.repository.locate(folder), "latin1")) {
        const inner = `${folder}/${entry}`;
        if (this.isFolder(inner) ? await holdsKeptFile(inner) : !removed.has(inner)) return true;
      }
      return false;
    };
    if (this.isFolder(name) && (await holdsKeptFile(name))) {
      throw new Refusal(`${readable(name)} was a file and is now a folder that holds other files. Move it away first.`);
    }
  }

  /** Links are never followed, since one may lead out of the project. */
  private isFolder(name: string): boolean {
    return [...foldersOf(name), name].every((each) => inspect(this.repository.locate(each))?.isDirectory());
  }

  private isFile(name: string): boolean {
    const found = inspect(this.repository.locate(name));
    return (found?.isFile() || found?.isSymbolicLink()) === true && this.isFolder(posix.dirname(name));
  }
}

/** Removes the half-written copies that a crash may have left beside these files. */
export async function removeTemporaries(repository: Repository, names: Iterable<string>): Promise<void> {
  for (const name of new Set([...names].map(temporaryBeside))) await rm(repository.locate(name)).catch(() => {});
}

function temporaryBeside(name: string): string {
  return posix.join(posix.dirname(name), TEMPORARY);
}

async function copyEntry(from: string | Buffer, to: Buffer): Promise<void> {
  await rm(to, { force: true });
  if (inspect(from)?.isSymbolicLink()) await symlink(await readlink(from, "buffer"), to);
  else await copyFile(from, to, constants.COPYFILE_EXCL);
}

async function removeEmptyFolders(folder: Buffer): Promise<void> {
  for (const entry of await readdir(folder, "buffer")) {
    const inner = Buffer.concat([folder, Buffer.from("/"), entry]);
    if (inspect(inner)?.isDirectory()) await removeEmptyFolders(inner);
  }
  await rmdir(folder);
}
