import { chmodSync, rmdirSync, unlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { setImmediate as nextRound } from "node:timers/promises";
import { count } from "../../util/text.ts";
import { inspect, isInside, realPath } from "../paths.ts";
import type { Room } from "./disk.ts";
import { type Entry, lastChangeOf, roomOf } from "./heaps.ts";
import { type Claim, Evidence, type Suspect } from "./suspect.ts";
import { type Breach, sizeText } from "./watched.ts";

/** A heap that accounts for less of the loss than this is not what filled the disk. */
const MIN_SHARE = 0.02;
const ENOUGH_SHARE = 0.9;
const MAX_NAMED = 5;
const REMOVALS_PER_ROUND = 200;
/** After these, a new file may be the only copy of one that the user had. */
const MOVES = /\b(mv|rm|gzip|gunzip|b(un)?zip2|(un)?xz|(un)?zstd)\b|--remove-/;
/** These give a file the date of its original, as a move does, but leave the original. */
const COPIES = /\b(cp|tar|unzip|git clone)\b/;

export interface Case {
  suspect: Suspect;
  claims: Claim[];
  /** What ran low, and how much of it the command took. */
  measure: keyof Room;
  taken: number;
  /** The inodes that the command was still writing. */
  unfinished: ReadonlySet<number>;
}

/** Removes what an ended command left, from the newest heap on, until the room that it took is accounted for. */
export async function clearAway({ suspect, claims, measure, taken, unfinished }: Case): Promise<Breach["details"]> {
  const { command, startedAt, where } = suspect.watched;
  const bulky = claims
    .filter(({ entries }) => roomOf(entries)[measure] >= taken * MIN_SHARE)
    .toSorted((a, b) => lastChangeOf(b.entries) - lastChangeOf(a.entries) || b.evidence - a.evidence);
  const failedAt = suspect.complaints() ? lastChangeOf(bulky[0]?.entries ?? []) : undefined;
  const [moves, copies, present] = [MOVES.test(command), COPIES.test(command), new Set(suspect.named.present)];

  const isRemovable = (entry: Entry, { evidence, isSure }: Claim): boolean => {
    const { path, ino, isNew, isFolder, mtimeMs, ctimeMs } = entry;
    const isDisposable = suspect.disposable.some((folder) => isInside(path, folder));
    if (!isDisposable && (!isSure || !isNew || present.has(path))) return false;
    // A folder goes only when it is empty.
    if (isFolder || unfinished.has(ino)) return true;
    if (isDisposable && !isInside(path, where.temporaryFolder)) return !/\bmv\b/.test(command);
    // Git puts the user's history into new files whenever it packs.
    if (isInOldRepository(path, startedAt)) return /\/tmp_[^/]+$/.test(path);
    if (mtimeMs < startedAt) return copies && !moves && (isDisposable || evidence >= Evidence.named);
    return !moves || ctimeMs === failedAt;
  };

  const [removed, kept]: [Claim[], Claim[]] = [[], []];
  let accounted = 0;
  for (const claim of bulky) {
    if (accounted >= taken * ENOUGH_SHARE) break;
    accounted += roomOf(claim.entries)[measure];
    const [gone, left]: [Entry[], Entry[]] = [[], []];
    for (const [index, entry] of claim.entries.toReversed().entries()) {
      if (index % REMOVALS_PER_ROUND === 0) await nextRound();
      (isRemovable(entry, claim) && remove(entry) ? gone : left).push(entry);
    }
    if (gone.length > 0) removed.push({ ...claim, entries: gone });
    if (left.some(({ isFolder }) => !isFolder)) kept.push({ ...claim, entries: left });
  }

  const asSeen = (path: string): string => {
    if (isInside(path, where.folder)) return relative(where.folder, path);
    const isPrivate = where.isolatesProcesses && isInside(path, where.temporaryFolder);
    return isPrivate ? join("/tmp", relative(where.temporaryFolder, path)) : path;
  };
  return (show) => {
    const list = (heaps: Claim[]): string => {
      const names = heaps.slice(0, MAX_NAMED).map(({ path, entries }) => {
        const { bytes } = roomOf(entries);
        const amounts = [entries.length > 1 && count(entries.length, "file"), bytes >= 2 ** 20 && sizeText(bytes)];
        return `${show(asSeen(path))} (${amounts.filter(Boolean).join(", ") || "under 1 MB"})`;
      });
      return names.join(", ") + (heaps.length > MAX_NAMED ? ` and ${heaps.length - MAX_NAMED} more` : "");
    };
    return [
      removed.length > 0 && `Removed: ${list(removed)}.`,
      kept.length > 0 && `Kept, since it may hold the user's own data: ${list(kept)}. Shorten or delete it.`,
      "Have the command write less, or make room on the disk.",
    ]
      .filter(Boolean)
      .join(" ");
  };
}

function isInOldRepository(path: string, since: number): boolean {
  const repository = /^.*?\.git(?=\/)/.exec(path)?.[0];
  return repository !== undefined && (inspect(repository)?.birthtimeMs ?? 0) < since;
}

function remove({ path, ino, isFolder }: Entry): boolean {
  try {
    // Another command may have put a link on the way, or another file in its place, since the search.
    const folder = dirname(path);
    const found = inspect(path);
    if (!found) return true;
    if (found.ino !== ino || realPath(folder) !== folder) return false;
    // Go makes the folders of its modules read-only.
    const mode = inspect(folder)?.mode ?? 0;
    if (!(mode & 0o200)) chmodSync(folder, mode | 0o200);
    (isFolder ? rmdirSync : unlinkSync)(path);
    return true;
  } catch {
    return false;
  }
}
