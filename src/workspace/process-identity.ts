import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

const HAS_PROC = process.platform === "linux";
const ENDED = /^[ZX]/;
const MAX_LISTING_BYTES = 16 * 1024 * 1024;

/** Tells this process from any other that has had, or will have, its pid. Undefined if it is dead or a zombie. */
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

/** The live processes of a process group. */
export function membersOf(group: number): number[] {
  if (HAS_PROC) {
    return readdirSync("/proc")
      .map(Number)
      .filter((pid) => pid > 0 && liveStatus(pid)?.group === group);
  }
  return ps("-A", "-o", "pid=,pgid=,stat=")
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, itsGroup, state = ""]) => Number(itsGroup) === group && !ENDED.test(state))
    .map(([pid]) => Number(pid));
}

export function startedWith(pid: number, variable: string): boolean {
  const environment = HAS_PROC ? readProc(`${pid}/environ`) : ps("-Eww", "-o", "command=", "-p", String(pid));
  return environment.includes(variable);
}

function liveStatus(pid: number): { group: number; started?: string } | undefined {
  const line = readProc(`${pid}/stat`);
  // The program's name comes first, in brackets, and may itself hold spaces and brackets.
  const fields = line.slice(line.lastIndexOf(")") + 2).split(" ");
  return !fields[0] || ENDED.test(fields[0]) ? undefined : { group: Number(fields[2]), started: fields[19] };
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
