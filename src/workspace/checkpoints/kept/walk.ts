import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { posix } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { foldersOf } from "../../../util/file-names.ts";
import { inspect } from "../../paths.ts";
import { type Repository, rawName } from "../repository.ts";
import { isCache, isMadeFolder, MARKS_OF_MADE } from "./made.ts";
import { stampOf } from "./vault.ts";

export const MAX_IGNORED_NAMES = 10_000;
/** One crowded folder must leave room for the others. */
const MAX_IN_ONE_FOLDER = MAX_IGNORED_NAMES / 2;
const FOLDERS_BETWEEN_PAUSES = 1000;

/** What the project folder holds beside the recorded files. */
export interface Unrecorded {
  files: string[];
  /** Folders that are not listed in full: those that an install or a build makes, and crowded or unreadable ones. */
  unlisted: { name: string; stats: Stats; isMade: boolean }[];
  /** The folders that hold a `.git`. */
  checkouts: string[];
}

interface Listing {
  stamp: string | undefined;
  /** A hash of the folder's names. */
  digest: string;
  /** The subfolders that hold recorded files. */
  recorded: string[];
  others: { name: string; isFolder: boolean }[];
  isPartial: boolean;
  isMade: boolean;
  isCheckout: boolean;
}

/**
 * Finds the ignored files, which are those that the index lacks right after a snapshot. A folder is read again only
 * when its time has changed, and git is asked only when its names have.
 */
export class Walk {
  private listings = new Map<string, Listing>();
  private unrecorded = new Set<string>();
  /** The paths that commands may not read. */
  readonly hidden: ReadonlySet<string>;

  constructor(
    private readonly repository: Repository,
    hidden: readonly string[],
  ) {
    this.hidden = new Set(hidden.map((path) => rawName(posix.relative(repository.folder, path))));
  }

  /** A file that appeared just after a snapshot, or a folder that was empty, was taken for ignored. */
  noteRecorded(names: readonly string[]): void {
    const wasMistaken = (name: string): boolean => [name, ...foldersOf(name)].some((each) => this.unrecorded.has(each));
    if (this.unrecorded.size > 0 && names.some(wasMistaken)) this.forget();
  }

  forget(): void {
    this.listings.clear();
  }

  async run(signal?: AbortSignal): Promise<Unrecorded> {
    const found: Unrecorded = { files: [], unlisted: [], checkouts: [] };
    const [listings, unrecorded] = [new Map<string, Listing>(), new Set<string>()];
    let index: Promise<Index> | undefined;
    const readIndex = (): Promise<Index> => (index ??= indexOf(this.repository, signal));
    // Folders with source come first, and shallow before deep, so that the limit cuts off what matters least.
    const [withSource, ignored] = [["."], [] as string[]];
    for (const queue of [withSource, ignored]) {
      for (const folder of queue) {
        const stats = inspect(this.repository.locate(folder));
        if (!stats?.isDirectory()) continue;
        const listing = await this.list(folder, stats, readIndex);
        listings.set(folder, listing);
        if (listings.size % FOLDERS_BETWEEN_PAUSES === 0) await letOthersRun(undefined, { signal });
        const isMade = listing.isMade && queue === ignored;
        const others = isMade ? [] : listing.others.slice(0, MAX_IGNORED_NAMES - unrecorded.size);
        if (isMade || listing.isPartial || others.length < listing.others.length)
          found.unlisted.push({ name: folder, stats, isMade });
        if (listing.isCheckout && !isMade) found.checkouts.push(folder);
        for (const name of listing.recorded) withSource.push(name);
        for (const { name, isFolder } of others) {
          unrecorded.add(name);
          const isMade = isFolder && isMadeFolder(posix.basename(name), queue === withSource);
          const stats = isMade ? inspect(this.repository.locate(name)) : undefined;
          if (stats) found.unlisted.push({ name, stats, isMade });
          else (isFolder ? ignored : found.files).push(name);
        }
      }
    }
    [this.listings, this.unrecorded] = [listings, unrecorded];
    return found;
  }

  private async list(folder: string, stats: Stats, readIndex: () => Promise<Index>): Promise<Listing> {
    const [last, stamp] = [this.listings.get(folder), stampOf(stats)];
    if (stamp && last?.stamp === stamp) return last;
    const options = { encoding: "latin1", withFileTypes: true } as const;
    const entries = await readdir(this.repository.locate(folder), options).catch(() => undefined);
    const names = entries?.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name));
    const digest = names ? createHash("sha1").update(names.join("\0")).digest("base64") : "";
    if (last?.digest === digest) return { ...last, stamp };
    const listing: Listing = {
      stamp,
      digest,
      recorded: [],
      others: [],
      isPartial: !entries,
      isMade: false,
      isCheckout: false,
    };
    const { files, folders } = await readIndex();
    for (const entry of entries ?? []) {
      const [name, isFolder] = [folder === "." ? entry.name : `${folder}/${entry.name}`, entry.isDirectory()];
      listing.isMade ||= MARKS_OF_MADE.has(entry.name);
      listing.isCheckout ||= entry.name === ".git";
      // Goalpost's settings file may be the project's own `.env`. No other hidden file may be rolled back.
      const isOffLimits = this.hidden.has(name) && (isFolder || !entry.name.includes(".env"));
      if (files.has(name) || isOffLimits || (isFolder && entry.name === ".git")) continue;
      if (isFolder && folders.has(name)) listing.recorded.push(name);
      else if (isCache(entry.name, isFolder)) continue;
      else if (listing.others.length < MAX_IN_ONE_FOLDER) listing.others.push({ name, isFolder });
      else listing.isPartial = true;
    }
    return listing;
  }
}

interface Index {
  files: Set<string>;
  folders: Set<string>;
}

async function indexOf(repository: Repository, signal?: AbortSignal): Promise<Index> {
  const files = await repository.list(["ls-files", "-z"], { signal });
  const parents = new Set(files.map((name) => name.slice(0, name.lastIndexOf("/") + 1)));
  return { files: new Set(files), folders: new Set([...parents].flatMap(foldersOf)) };
}
