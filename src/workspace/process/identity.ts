import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

const HAS_PROC = process.platform === "linux";
const ENDED = /^[ZX]/;
const MAX_LISTING_BYTES = 16 * 1024 * 1024;

/** Tells a process from any other that has had, or will have, the same pid. Undefined for a dead process or a zombie. */
export function identify(pid: number): string | undefined {
  if (!Number.isSafeInteger(pid) || pid <= 0) return undefined;
  if (HAS_PROC) {
    const started = liveStatus(pid)?.started;
    return started && `${readProc("sys/kernel/random/boot_id").trim()}:${started}`;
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

/** The pids of the family's live processes. Without /proc, only the process group is seen. */
export function membersOf({ leader, identity, marker }: Family): number[] {
  if (!HAS_PROC) {
    return ps("-A", "-o", "pid=,pgid=,stat=")
      .split("\n")
      .map((line) => line.trim().split(/\s+/))
      .filter(([, group, state = ""]) => Number(group) === leader && !ENDED.test(state))
      .map(([pid]) => Number(pid));
  }
  const since = Number(identity?.split(":")[1]) || 0;
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => {
      const status = pid > 0 ? liveStatus(pid) : undefined;
      if (!status) return false;
      // Compare the session and not the group, since `timeout` and job control start groups of their own.
      return status.session === leader || (!!marker && Number(status.started) >= since && startedWith(pid, marker));
    });
}

export function startedWith(pid: number, variable: string): boolean {
  const environment = HAS_PROC ? readProc(`${pid}/environ`) : ps("-Eww", "-o", "command=", "-p", String(pid));
  return environment.includes(variable);
}

function liveStatus(pid: number): { session: number; started?: string } | undefined {
  const line = readProc(`${pid}/stat`);
  // The program's name comes first, in brackets, and may itself hold spaces and brackets.
  const fields = line.slice(line.lastIndexOf(")") + 2).split(" ");
  if (!fields[0] || ENDED.test(fields[0])) return undefined;
  return { session: Number(fields[3]), started: fields[19] };
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

function ps(...options: string[]): string {
  const env = { LC_ALL: "C", TZ: "UTC" };
  return spawnSync("/bin/ps", options, { encoding: "utf8", env, maxBuffer: MAX_LISTING_BYTES }).stdout?.trim() ?? "";
}
