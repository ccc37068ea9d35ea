import { basename, dirname, join } from "node:path";
import { inspect, isInside, realPath } from "../paths.ts";
import { figure, readProc, type Status } from "../process/identity.ts";
import { type Entry, entryOf, findHeaps, type Heap, lastChangeOf } from "./heaps.ts";
import { type NamedPaths, namedPaths, pathsIn } from "./named-paths.ts";
import type { OpenFile } from "./open-files.ts";
import { sum, type Watched } from "./watched.ts";

const NO_SPACE = /^.*(no space left on device|ENOSPC|disk is full).*$/gim;
/** No file system makes files faster than this. */
const FILES_PER_MS = 500;
const STEM_LENGTH = 4;
const FRESH_MS = 60_000;
export const SHARED_FOLDERS: readonly string[] = ["/tmp", "/var/tmp", "/dev/shm"];

/** How sure it is that a command wrote a heap, from least to most. */
export const Evidence = { place: 1, effort: 2, named: 3, open: 4 } as const;

/** A command's heap. */
export interface Claim extends Heap {
  evidence: number;
  /** The evidence is good enough to delete files on, and not only to end the command. */
  isSure: boolean;
}

/** What a command is doing at one moment. */
export interface Snapshot {
  at: number;
  members: Status[];
  open: OpenFile[];
  /** The bytes that its processes have written to anything. */
  written: number;
}

export function snapshotOf(members: Status[], open: OpenFile[]): Snapshot {
  return { at: Date.now(), members, open, written: sum(members, ({ pid }) => figure(readProc(`${pid}/io`), "wchar")) };
}

/** Finds what one command may have written, with the evidence for each heap. */
export class Suspect {
  readonly named: NamedPaths;
  /** Folders in which nothing is the user's. */
  readonly disposable: string[];
  /** When it was cleared of blame, or another command that writes in its folders ended. What is older may not be its. */
  aloneSince = 0;
  /** Folders that only this chat's commands write in. */
  private readonly own: string[];
  private readonly isOnCopy: boolean;

  constructor(
    readonly watched: Watched,
    private readonly dataDir: string,
    home: string,
  ) {
    const { command, where } = watched;
    this.named = namedPaths(command, where);
    // A copy of the project lies beside its own temporary folder.
    const around = dirname(where.temporaryFolder);
    this.isOnCopy = dirname(around) === join(dataDir, "copies");
    this.disposable = [this.isOnCopy ? around : where.temporaryFolder, join(home, "cache")];
    this.own = [...this.disposable, where.scratchpad, join(home, "home")];
  }

  /** The lines in which the command said that a disk is full. */
  complaints(): string {
    return this.watched.output().match(NO_SPACE)?.join("\n") ?? "";
  }

  async claims(device: number, { at, members, open, written }: Snapshot): Promise<Claim[]> {
    const { where, startedAt: since, kind } = this.watched;
    const complaints = this.complaints();
    const named = [...this.named.absent, ...pathsIn(complaints, where)].filter((path) => this.seesReal(path));
    const heaps = await findHeaps({
      device,
      since,
      folders: this.isOnCopy ? this.own : [...this.own, where.folder],
      hints: [...named, ...open.map(({ path }) => path)].map(inRealFolder),
      // The gateway writes in these, and the last holds the files that users send.
      skipped: [this.dataDir, where.outputFolder, join(where.scratchpad, "files")],
    });

    const inodes = new Set(open.map(({ stats }) => stats.ino));
    const paths = new Set(named.map(inRealFolder));
    const starts = [...paths].filter((path) => path.endsWith("$")).map((path) => path.slice(0, -1));
    const isOpen = ({ ino }: Entry): boolean => inodes.has(ino);
    const isNamed = ({ path }: Entry): boolean => paths.has(path) || starts.some((start) => path.startsWith(start));
    // A program such as `sort` spills into many files, named alike, and has only the newest open.
    const stemOf = (path: string): string => path.slice(0, dirname(path).length + 1 + STEM_LENGTH);
    const stems = new Set(open.map(({ path }) => stemOf(path)));
    const isLikeOpen = ({ path }: Entry): boolean => stems.has(stemOf(path));
    const busyMs = sum(members, (status) => status.busyMs);
    // A server that has run for long has done enough work to have made anything, and what it names is old news.
    const isFresh = (time: number): boolean => kind === "command" || kind === "gate" || time < since + FRESH_MS;

    const claimTo = (heap: Heap): Claim[] => {
      const isOwn = this.own.some((folder) => isInside(heap.path, folder));
      const isElsewhere = !isOwn && !isInside(heap.path, where.folder);
      // In a folder such as /tmp, other programs' files have like names too.
      const isMixed = isElsewhere && heap.isFlood;
      const isOwnFile = (entry: Entry): boolean => isOpen(entry) || isNamed(entry);
      const entries = isMixed ? heap.entries.filter((entry) => isOwnFile(entry) || isLikeOpen(entry)) : heap.entries;
      const claim = (evidence: number, isSure = !isMixed || entries.every(isOwnFile)): Claim[] => [
        { ...heap, entries, evidence, isSure },
      ];
      if (entries.some(isOpen)) return claim(Evidence.open);
      const writtenAt = lastChangeOf(entries);
      if (writtenAt < this.aloneSince) return [];
      if (isFresh(writtenAt) && entries.some(isNamed)) return claim(Evidence.named);
      if (isElsewhere) return entries.some(isLikeOpen) ? claim(Evidence.place, false) : [];
      if (complaints && (members.length === 0 || isFresh(writtenAt))) return claim(Evidence.effort);
      // The user writes in the project too, so there the command must have done enough work to have made the heap.
      const couldHave = written >= sum(entries, ({ size }) => size) / 2 && busyMs >= entries.length / FILES_PER_MS;
      // One finished file may still be what the user has just copied in.
      const isSure = isOwn || (isFresh(writtenAt) && (entries.length > 1 || writtenAt > at));
      if (couldHave) return claim(Evidence.effort, isSure);
      return isOwn ? claim(Evidence.place) : [];
    };
    // A file that was deleted while open has no path, and takes room until the command ends.
    const nameless = [...new Map(open.map((file) => [file.stats.ino, file])).values()]
      .filter(({ stats }) => stats.nlink === 0)
      .map(({ path, stats }) => ({ path, entries: [{ ...entryOf(path, stats, since), isNew: true }] }));
    return [...heaps, ...nameless].flatMap(claimTo);
  }

  /** Bubblewrap puts folders of its own at /tmp and /dev/shm, and a copy at the project's path. */
  private seesReal(path: string): boolean {
    const { isolatesProcesses, folder } = this.watched.where;
    if (!isolatesProcesses) return true;
    return isInside(path, folder) ? !this.isOnCopy : !SHARED_FOLDERS.some((shared) => isInside(path, shared));
  }
}

/** On macOS, /tmp is a link. */
function inRealFolder(path: string): string {
  return inspect(`${dirname(path)}/.`) ? join(realPath(dirname(path)), basename(path)) : path;
}
