import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { fingerprint } from "../../../util/text.ts";
import { inspect, realPath } from "../../paths.ts";
import type { Repository } from "../repository.ts";
import { filesAt, type GitFolder, namesIn, projectGit, readPointer } from "./git-folders.ts";
import { dropFormerObjects, MAX_OBJECT_BYTES, type Room, shareObjects } from "./objects.ts";
import { type KeptFile, MEGABYTE, type Vault, withoutContents } from "./vault.ts";

const MAX_FILES = 20_000;
const MAX_BYTES = 100 * MEGABYTE;
/** Objects are linked, submodules are repositories of their own, and the rest is of no use later. */
const NOT_COPIED = /^(objects\/(?!info$|info\/alternates$)|(lfs|modules|annex)$)|\.(lock|sample)$|(^|\/)FETCH_HEAD$/;
const HOLDS_REFS = /^(refs\/|reftable\/|packed-refs$|logs\/refs\/stash$)/;
export const STASH = "stash:";

/** One of the project's repositories at one moment. */
export interface History extends GitFolder {
  /** All but the objects, by their path in the common folder. */
  files: [string, KeptFile][];
  /** The id of the repository's `Refs` in the vault. Absent if git cannot read the repository. */
  refs?: string;
  /** No object or file was beyond the limits. */
  isWhole: boolean;
}

/** Each ref's object, with `HEAD` if it is detached. A stash entry is named `stash:<commit>`, and has its message. */
export type Refs = [string, string][];

/** Keeps what the project's repositories hold. It starts git only when a ref has changed. */
export class HistoryRecorder {
  private last = new Map<string, { history: History; files: string; refs: string }>();
  private readonly room: Room = { toCopy: MAX_OBJECT_BYTES, toAdd: MAX_OBJECT_BYTES };

  constructor(
    private readonly repository: Repository,
    private readonly vault: Vault,
  ) {}

  /** Drops the objects that only an earlier goal needed, and keeps all that there are now. */
  async start(folders: readonly GitFolder[]): Promise<History[]> {
    const all = this.repository.file("history");
    const inUse = folders.map(({ common }) => fingerprint(common));
    for (const name of namesIn(all)) if (!inUse.includes(name)) await rm(join(all, name), { recursive: true });
    this.last.clear();
    Object.assign(this.room, { toCopy: MAX_OBJECT_BYTES, toAdd: Infinity });
    for (const { common } of folders)
      this.room.toCopy -= await dropFormerObjects(objectsOf(this.repository, common), common);
    return this.record(folders).finally(() => Object.assign(this.room, { toAdd: MAX_OBJECT_BYTES }));
  }

  async record(folders: readonly GitFolder[]): Promise<History[]> {
    const now: typeof this.last = new Map();
    for (const folder of folders) {
      const { common, own } = folder;
      const files = await this.copyFiles(common);
      const head = readPointer(join(own, "HEAD"));
      const packs = [inspect(join(common, "objects"))?.isDirectory(), namesIn(join(common, "objects/pack"))];
      const ofRefs = files.flatMap(([name, { id, time }]) => (HOLDS_REFS.test(name) ? [name, id ?? time] : []));
      const digests = { files: digestOf([folder, files, packs]), refs: digestOf([head, ofRefs, packs]) };
      const last = this.last.get(common);
      let history = last?.history;
      if (!history || last?.files !== digests.files) {
        const refs = (last?.refs === digests.refs && history?.refs) || (await this.saveRefs(own, head));
        // The objects come last, so that they cover all that the refs and the index name.
        const hasObjects = await shareObjects(common, objectsOf(this.repository, common), this.room).catch(() => false);
        history = {
          ...folder,
          files,
          refs,
          isWhole: hasObjects && files.length < MAX_FILES && files.every(([, { id }]) => id),
        };
      }
      now.set(common, { history, ...digests });
    }
    this.last = now;
    return [...now.values()].map(({ history }) => history);
  }

  private async copyFiles(common: string): Promise<[string, KeptFile][]> {
    const files: [string, KeptFile][] = [];
    let room = MAX_BYTES;
    for (const [path, stats] of filesAt(common, (path) => NOT_COPIED.test(path.slice(common.length + 1)))) {
      const fits = stats.size <= room;
      if (fits) room -= stats.size;
      const file = fits ? await this.vault.keep(path, stats) : withoutContents(stats);
      if (files.push([path.slice(common.length + 1), file]) === MAX_FILES) break;
    }
    return files;
  }

  private async saveRefs(own: string, head: string | undefined): Promise<string | undefined> {
    const refs = await readRefs(this.repository, own, head);
    return refs && this.vault.save(refs);
  }
}

export async function readRefs(
  repository: Repository,
  own: string,
  head: string | undefined,
): Promise<Refs | undefined> {
  // Asking for the type makes git fail if a ref's object is gone.
  const format = "--format=%(refname) %(objectname) %(objecttype) %(symref)";
  const listing = await projectGit(repository, own, ["for-each-ref", format]);
  if (listing === undefined) return undefined;
  const refs: Refs = [];
  for (const [name, object, , target] of listing.split("\n").map((line) => line.split(" "))) {
    if (name && object && !target && name !== "refs/stash") refs.push([name, object]);
  }
  if (head && !head.startsWith("ref:")) refs.push(["HEAD", head]);
  const stashes = /^refs\/stash /m.test(listing)
    ? await projectGit(repository, own, ["log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--"])
    : "";
  for (const [, commit, message = ""] of stashes?.matchAll(/^(\w+) (.*)$/gm) ?? [])
    refs.push([STASH + commit, message]);
  // Once its log has expired, the stash still holds its newest entry.
  const tip = /^refs\/stash (\w+)/m.exec(listing)?.[1];
  if (tip && !stashes?.includes(tip)) refs.push(["refs/stash", tip]);
  return refs;
}

/** The folder that holds the kept objects of the git folder `common`. */
export function objectsOf(repository: Repository, common: string): string {
  return realPath(repository.file(`history/${fingerprint(common)}`));
}

/** The checkout's own `HEAD` or `index`. */
export function ownFile(history: History | undefined, name: string): KeptFile | undefined {
  const wanted = history && relative(history.common, join(history.own, name));
  return history?.files.find(([each]) => each === wanted)?.[1];
}

function digestOf(value: unknown): string {
  return fingerprint(JSON.stringify(value));
}
