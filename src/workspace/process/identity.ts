import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fingerprint } from "../../util/text.ts";
import { findProgram } from "../paths.ts";

export const HAS_PROC: boolean = process.platform === "linux";
const ENDED = /^[ZX]/;
const MAX_LISTING_BYTES = 16 * 1024 * 1024;

/** Tells a process from any other that has had, or will have, the same pid. Undefined for a dead process or a zombie. */
export function identify(pid: number): string | undefined {
  if (!Number.isSafeInteger(pid) || pid <= 0) return undefined;
  if (HAS_PROC) {
    const [status] = statusOf(pid);
    return status && `${readProc("sys/kernel/random/boot_id").trim()}:${status.started}`;
  }
  // `lstart` is a date, so it differs between boots by itself.
  const [state, ...started] = ps("-o", "stat=,lstart=", "-p", String(pid)).split(/\s+/);
  return !state || ENDED.test(state) ? undefined : started.join(" ");
}

/** How the processes of one command are recognised. */
export interface Family {
  /** The command's first process, whose pid names the process group and the session. */
  leader?: number;
  /** The leader's identity. A process that is older than the leader cannot belong to the command. */
  identity?: string;
  /** A `NAME=value` that only the command's processes inherit, and that a daemon keeps when it leaves the session. */
  marker?: string;
}

/** A live process. */
export interface Status {
  pid: number;
  parent: number;
  /** Not the group, since `timeout` and job control start groups of their own. Without /proc, only the group is known. */
  session: number;
  /** In clock ticks since the boot, and 0 without /proc. */
  started: number;
  threads: number;
  /** Processor time, with that of the children that have ended. */
  busyMs: number;
  /** Known here only without /proc. */
  residentBytes?: number;
}

export function listProcesses(hasProc: boolean = HAS_PROC): Status[] {
  if (hasProc) return readdirSync("/proc").flatMap((name) => (Number(name) > 0 ? statusOf(Number(name)) : []));
  return ps("-A", "-o", "stat=,pid=,ppid=,pgid=,rss=")
    .split("\n")
    .flatMap((line) => {
      const [state, ...numbers] = line.trim().split(/\s+/);
      const [pid = 0, parent = 0, session = 0, kilobytes = 0] = numbers.map(Number);
      if (!state || ENDED.test(state)) return [];
      return { pid, parent, session, started: 0, threads: 1, busyMs: 0, residentBytes: kilobytes * 1024 };
    });
}

/** The pids of the family's live processes. */
export function membersOf(family: Family): number[] {
  return (sortInto([family], listProcesses())[0] ?? []).map(({ pid }) => pid);
}

/** Each family's processes: those in its session, those that bear its marker, and the descendants of both. */
export function sortInto(families: readonly Family[], processes: readonly Status[]): Status[][] {
  const wanted = families.map(({ leader, identity, marker }) => ({
    leader,
    since: Number(identity?.split(":")[1]) || 0,
    marks: HAS_PROC && marker ? [marker, ` ${brandOf(marker)} `] : [],
    members: [] as Status[],
  }));
  const childrenOf = new Map<number, Status[]>();
  for (const status of processes) {
    let family = wanted.find(({ leader }) => leader === status.session);
    if (!family && wanted.some(({ since, marks }) => marks.length > 0 && status.started >= since)) {
      const inherited = readProc(`${status.pid}/environ`) + readProc(`${status.pid}/limits`);
      family = wanted.find(({ marks }) => marks.some((mark) => inherited.includes(mark)));
    }
    const siblings = family?.members ?? childrenOf.get(status.parent);
    if (siblings) siblings.push(status);
    else childrenOf.set(status.parent, [status]);
  }
  // The loop also visits the members that it adds.
  for (const { members } of wanted) for (const { pid } of members) members.push(...(childrenOf.get(pid) ?? []));
  return wanted.map(({ members }) => members);
}

/**
 * The words that brand a command with its marker. A daemon may clear its environment, or write its title over it, but
 * it keeps its resource limits. The brand is the limit on file locks, which Linux shows and does not enforce.
 */
export function branding(marker: string): string[] {
  const program = /^Max file locks +\S+ +unlimited/m.test(readProc("self/limits")) && findProgram("prlimit");
  return program ? [program, `--locks=${brandOf(marker)}:`, "--"] : [];
}

function brandOf(marker: string): number {
  return Number.parseInt(`1${fingerprint(marker)}`, 16);
}

export function startedWith(pid: number, variable: string): boolean {
  const environment = HAS_PROC ? readProc(`${pid}/environ`) : ps("-Eww", "-o", "command=", "-p", String(pid));
  return environment.includes(variable);
}

function statusOf(pid: number): Status[] {
  const line = readProc(`${pid}/stat`);
  // The program's name comes first, in brackets, and may itself hold spaces and brackets.
  const fields = line.slice(line.lastIndexOf(")") + 2).split(" ");
  if (!fields[0] || ENDED.test(fields[0])) return [];
  const at = (index: number): number => Number(fields[index]);
  const busyMs = (at(11) + at(12) + at(13) + at(14)) * 10;
  return [{ pid, parent: at(1), session: at(3), started: at(19), threads: at(17), busyMs }];
}

/** Empty when the file is absent or closed to Goalpost. */
export function readProc(path: string, root = "/proc"): string {
  try {
    return readFileSync(`${root}/${path}`, "utf8");
  } catch {
    return "";
  }
}

/** The number after `name` at the start of a line, as the kernel's files have it. */
export function figure(text: string, name: string): number {
  return Number(new RegExp(`^${name}:?\\s+(\\d+)`, "m").exec(text)?.[1] ?? 0);
}

function ps(...options: string[]): string {
  const env = { LC_ALL: "C", TZ: "UTC" };
  return spawnSync("/bin/ps", options, { encoding: "utf8", env, maxBuffer: MAX_LISTING_BYTES }).stdout?.trim() ?? "";
}
