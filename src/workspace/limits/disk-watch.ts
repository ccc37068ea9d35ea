import { tmpdir } from "node:os";
import { dirname } from "node:path";
import { inspect } from "../paths.ts";
import { listProcesses, sortInto } from "../process/identity.ts";
import { clearAway } from "./clear-away.ts";
import { floorOf, isBelow, type Room, type Space, spaceAt } from "./disk.ts";
import { type Entry, isBornSince, roomOf } from "./heaps.ts";
import { filesWrittenBy } from "./open-files.ts";
import { Reserve } from "./reserve.ts";
import { type Claim, Evidence, SHARED_FOLDERS, type Snapshot, Suspect, snapshotOf } from "./suspect.ts";
import { type Breach, sum, type Watched } from "./watched.ts";

/** A command that took less than this is never ended, however full the disk is. */
const HARMLESS: Room = { bytes: 2 ** 20, files: 50 };
/** Commands are to blame when their files account for this share of what the disk lost. */
const GUILTY_SHARE = 0.5;

/** One command's standing with one disk, since the command began or was last cleared of blame. */
interface Account {
  suspect: Suspect;
  device: number;
  folder: string;
  /** The most that was free in that time. */
  best: Space;
  /** The heaps that were there when it was cleared. */
  known: Map<string, Room>;
  /** An inquiry has found nothing against it. Clearing it takes two, since one may miss a process that is exiting. */
  isHalfCleared?: boolean;
  hasEnded?: boolean;
}

/** Finds the command that fills a disk. `convict` gets the work of ending it and of clearing away what it left. */
export class DiskWatch {
  private readonly accounts = new Map<Watched, Account[]>();
  private readonly reserve: Reserve;
  private readonly inquiries = new Map<number, Promise<void>>();

  constructor(
    private readonly dataDir: string,
    private readonly convict: (watched: Watched, end: () => Promise<Breach>) => Promise<void>,
  ) {
    this.reserve = new Reserve(dataDir);
  }

  /** Called before the command starts. */
  add(watched: Watched, home: string): void {
    if (this.inquiries.size === 0) this.reserve.adjust();
    const suspect = new Suspect(watched, this.dataDir, home);
    const named = suspect.named.absent.map((path) => dirname(path));
    const disks = new Map<number, Account>();
    for (const folder of new Set([this.dataDir, watched.where.folder, tmpdir(), ...SHARED_FOLDERS, ...named])) {
      const device = inspect(`${folder}/.`)?.dev;
      if (device === undefined || disks.has(device)) continue;
      disks.set(device, { suspect, device, folder, best: spaceAt(folder), known: new Map() });
    }
    this.accounts.set(watched, [...disks.values()]);
  }

  remove(watched: Watched): void {
    this.accounts.delete(watched);
    for (const [{ chat, where }, [account]] of this.accounts) {
      const isNeighbour = chat === watched.chat || where.folder === watched.where.folder;
      if (account && isNeighbour) account.suspect.aloneSince = Date.now();
    }
  }

  /** Resolves when the inquiries that this look starts have ended. */
  async look(): Promise<void> {
    const spaces = new Map<number, Space>();
    const started: Promise<void>[] = [];
    for (const account of [...this.accounts.values()].flat()) {
      const { device, folder, best } = account;
      if (this.inquiries.has(device)) continue;
      const space = spaces.get(device) ?? spaceAt(folder);
      spaces.set(device, space);
      best.free.bytes = Math.max(best.free.bytes, space.free.bytes);
      best.free.files = Math.max(best.free.files, space.free.files);
      if (isBelow(space.free, floorOf(best))) started.push(this.start(account));
    }
    await Promise.all(started);
  }

  /** A command can fill a disk and exit between two looks. */
  async lastLook(watched: Watched): Promise<void> {
    const hasFilled = ({ folder, best }: Account): boolean => isBelow(spaceAt(folder).free, floorOf(best));
    for (const account of this.accounts.get(watched) ?? []) {
      account.hasEnded = true;
      // Each inquiry ends one command, or else goes halfway to clearing this one.
      while (this.accounts.has(watched) && hasFilled(account)) {
        await (this.inquiries.get(account.device) ?? this.start(account));
      }
    }
  }

  private start(account: Account): Promise<void> {
    const inquiry = this.inquire(account).finally(() => this.inquiries.delete(account.device));
    this.inquiries.set(account.device, inquiry);
    return inquiry;
  }

  private async inquire({ device, folder, best }: Account): Promise<void> {
    const { free } = spaceAt(folder);
    const measure = free.bytes < floorOf(best).bytes ? "bytes" : "files";
    const accounts = [...this.accounts.values()].flat().filter((account) => account.device === device);
    const processes = listProcesses();
    const openIn = new Map(processes.map(({ pid }) => [pid, filesWrittenBy(pid, device)]));
    const families = sortInto(
      accounts.map(({ suspect }) => suspect.watched.family),
      processes,
    );
    const inUse = new Set([...openIn.values()].flat().map(({ stats }) => stats.ino));
    const cases = accounts.map((account, index) => {
      const members = families[index] ?? [];
      const open = members.flatMap(({ pid }) => openIn.get(pid) ?? []);
      const lost = account.best.free[measure] - free[measure];
      return { account, lost, snapshot: snapshotOf(members, open), claims: [] as Claim[], taken: 0 };
    });
    const search = async ({ account, snapshot }: (typeof cases)[number]): Promise<Claim[]> => {
      const own = new Set(snapshot.open.map(({ stats }) => stats.ino));
      const isOthers = ({ ino }: Entry): boolean => inUse.has(ino) && !own.has(ino);
      return (await account.suspect.claims(device, snapshot)).filter(({ entries }) => !entries.some(isOthers));
    };
    const guiltyOne = (): (typeof cases)[number] | undefined => {
      const [worst] = cases.toSorted((a, b) => b.taken - a.taken);
      const isGuilty = worst && worst.taken >= HARMLESS[measure] && isBelow(free, floorOf(worst.account.best));
      return isGuilty && sum(cases, ({ taken }) => taken) >= worst.lost * GUILTY_SHARE ? worst : undefined;
    };

    // A fast writer would fill the disk during a search, so the files that are open now are weighed first.
    if (measure === "bytes") for (const each of cases) each.taken = openBytes(each.account, each.snapshot);
    if (!guiltyOne()) {
      for (const each of cases) each.claims = await search(each);
      const strongest = new Map<string, Claim>();
      // Of two commands with equal evidence, the later one wins, since the disk had room until it came.
      for (const claim of cases.flatMap(({ claims }) => claims)) {
        if (claim.evidence >= (strongest.get(claim.path)?.evidence ?? 0)) strongest.set(claim.path, claim);
      }
      for (const each of cases) {
        const own = each.claims.filter((claim) => strongest.get(claim.path) === claim);
        each.taken = sum(own, (claim) => growthOf(claim, each.account, each.snapshot)[measure]);
      }
    }

    const guilty = guiltyOne();
    if (!guilty) {
      for (const { account, claims, snapshot } of cases) {
        // What a command printed last may still be unread, so one that has just exited waits for its last look.
        if (snapshot.members.length === 0 && !account.hasEnded) continue;
        account.isHalfCleared = !account.isHalfCleared;
        if (account.isHalfCleared) continue;
        account.suspect.aloneSince = snapshot.at;
        account.best.free = { ...free };
        this.reserve.adjust();
        account.known = new Map(claims.map(({ path, entries }) => [path, roomOf(entries)]));
      }
      return;
    }
    const { suspect } = guilty.account;
    this.accounts.delete(suspect.watched);
    await this.convict(suspect.watched, async () => {
      await suspect.watched.halt();
      const unfinished = new Set(guilty.snapshot.open.map(({ stats }) => stats.ino));
      // The processes are gone, and what they wrote since the snapshot is theirs too.
      const lost = Math.max(0, guilty.account.best.free[measure] - spaceAt(folder).free[measure]);
      guilty.snapshot.written += Math.max(0, free.bytes - spaceAt(folder).free.bytes);
      const claims = await search(guilty);
      const found = sum(claims, ({ entries }) => roomOf(entries)[measure]);
      const taken = Math.max(HARMLESS[measure], Math.min(found, lost));
      const details = await clearAway({ suspect, claims, measure, taken, unfinished });
      this.reserve.adjust();
      return { cause: measure === "bytes" ? "it filled the disk" : "it made more files than the disk holds", details };
    });
  }
}

/** The bytes in new files that the command has open, unless it was cleared of those before. */
function openBytes({ suspect, known }: Account, { open }: Snapshot): number {
  const fresh = open.filter(({ stats }) => known.size === 0 && isBornSince(stats, suspect.watched.startedAt));
  return sum([...new Map(fresh.map(({ stats }) => [stats.ino, stats])).values()], ({ blocks }) => blocks * 512);
}

/** An old file's earlier size is unknown at first, but it cannot have grown by more than the command wrote. */
function growthOf({ path, entries, evidence }: Claim, { known }: Account, { members, written }: Snapshot): Room {
  const [now, before] = [roomOf(entries), known.get(path)];
  if (before) return { bytes: Math.max(0, now.bytes - before.bytes), files: Math.max(0, now.files - before.files) };
  const isMeasured = now.files === 0 && members.length > 0 && evidence !== Evidence.named;
  return isMeasured ? { ...now, bytes: Math.min(now.bytes, written) } : now;
}
