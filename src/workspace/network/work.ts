import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { type Family, identify } from "../process/identity.ts";
import type { RunningCommand } from "../process/running.ts";
import { readRecord } from "../records.ts";
import { HAS_PROC, type Listener, outputOf, readProc } from "./sockets.ts";

/** The record of a running command of any Goalpost process on this data folder. */
export interface Work extends Family, Pick<RunningCommand, "chat" | "kind"> {
  id: string;
  folder: string;
  commandHash: string;
  /** The pid of the Goalpost process. */
  owner: number;
  ownerIdentity?: string;
}

export interface Holder {
  work: Work;
  pid: number;
}

/** Lists the running commands, and reads each record only once. */
export class WorkList {
  private known = new Map<string, Work>();
  private works: readonly Work[] = [];

  constructor(private readonly folder: string) {}

  /** Gives the same array for as long as nothing changes. */
  read(): readonly Work[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder).filter((name) => name.endsWith(".json")) : [];
    if (names.length === this.known.size && names.every((name) => this.known.has(name))) return this.works;
    const entries = names.map((name) => [name, this.known.get(name) ?? readWork(join(this.folder, name))]);
    this.known = new Map(entries.filter((entry): entry is [string, Work] => entry[1] !== undefined));
    this.works = [...this.known.values()];
    return this.works;
  }
}

function readWork(file: string): Work | undefined {
  const work = readRecord(file) as unknown as Work;
  // A command has no chat in its record until it has started.
  if (!work.chat) return undefined;
  // Nothing will end the command of a Goalpost that has died, so waiting for it is of no use.
  return identify(work.owner) === work.ownerIdentity ? work : { ...work, kind: "background" };
}

/** The commands that hold these listeners, by the listeners' ids. */
export async function findHolders(
  listeners: readonly Listener[],
  works: readonly Work[],
): Promise<Map<string, Holder>> {
  const processes = HAS_PROC ? processesInProc() : await processesInPs();
  const leaders = new Map(works.map((work) => [work.leader, work]));
  const markers = new Map(works.map((work) => [work.marker, work]));
  // A daemon leaves its parent and session but keeps the marker, and `env -i` does the opposite.
  const workOf = (pid: number): Work | undefined => {
    const found = processes.get(pid);
    return found && (leaders.get(found.session) ?? markers.get(found.marker) ?? workOf(found.parent));
  };
  const holders = new Map<string, Holder>();
  for (const pid of processes.keys()) {
    const work = workOf(pid);
    if (!work) continue;
    const files = HAS_PROC ? openFiles(pid) : [];
    for (const { id } of listeners)
      if (!holders.has(id) && (files.includes(`socket:[${id}]`) || id.startsWith(`${pid} `)))
        holders.set(id, { work, pid });
  }
  return holders;
}

type Processes = Map<number, { parent: number; session: number; marker: string }>;

function processesInProc(): Processes {
  const processes: Processes = new Map();
  for (const pid of readdirSync("/proc").map(Number)) {
    const line = pid > 1 ? readProc(`${pid}/stat`) : "";
    const [, parent, , session = 0] = line
      .slice(line.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
    // The kernel's own threads have no session.
    if (session > 0) processes.set(pid, { parent: parent ?? 0, session, marker: markerIn(readProc(`${pid}/environ`)) });
  }
  return processes;
}

async function processesInPs(): Promise<Processes> {
  const processes: Processes = new Map();
  for (const line of (await outputOf("/bin/ps", "-AEww", "-o", "pid=,ppid=,pgid=,command=")).split("\n")) {
    const [pid = 0, parent = 0, session = 0] = line.trim().split(/\s+/, 3).map(Number);
    if (pid > 1) processes.set(pid, { parent, session, marker: markerIn(line) });
  }
  return processes;
}

function markerIn(environment: string): string {
  return /GOALPOST_COMMAND=[\w-]+/.exec(environment)?.[0] ?? "";
}

function openFiles(pid: number): string[] {
  // The process may end, or close a file, at any moment.
  const ifThere = (read: () => string[]): string[] => {
    try {
      return read();
    } catch {
      return [];
    }
  };
  const folder = `/proc/${pid}/fd`;
  return ifThere(() => readdirSync(folder)).flatMap((name) => ifThere(() => [readlinkSync(`${folder}/${name}`)]));
}
