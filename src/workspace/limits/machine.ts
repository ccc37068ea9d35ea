import { existsSync } from "node:fs";
import { totalmem } from "node:os";
import { dirname, join } from "node:path";
import { figure, readProc } from "../process/identity.ts";

/** The files of cgroups version 2, and of version 1. */
const CGROUP_VERSIONS = [
  { controller: "", limit: "memory.max", used: "memory.current", prefix: "" },
  { controller: "memory", limit: "memory.limit_in_bytes", used: "memory.usage_in_bytes", prefix: "total_" },
];

/** What the machine, or the container, lets Goalpost and its commands have. */
export class Machine {
  /** Bytes. Swap counts unless a cgroup sets the limit, since small servers rely on swap for their builds. */
  readonly memory: number;
  /** The most threads, of which each process has at least one. */
  readonly threads: number;
  private readonly cgroups: { bytes: number; used(): number }[];

  constructor(private readonly root = "/") {
    const meminfo = this.read("proc/meminfo");
    const whole = (figure(meminfo, "MemTotal") + figure(meminfo, "SwapTotal")) * 1024 || totalmem();
    this.cgroups = CGROUP_VERSIONS.flatMap(({ controller, limit, used, prefix }) =>
      this.cgroupFolders(controller).map((folder) => ({
        bytes: Number(this.read(join(folder, limit))) || Infinity,
        used: () => {
          // The kernel drops cached files before it runs out.
          const stat = this.read(join(folder, "memory.stat"));
          const cached = figure(stat, `${prefix}active_file`) + figure(stat, `${prefix}inactive_file`);
          return Number(this.read(join(folder, used))) - cached;
        },
      })),
    ).filter(({ bytes }) => bytes < whole);
    this.memory = Math.min(whole, ...this.cgroups.map(({ bytes }) => bytes));
    const limits = [...this.cgroupFolders(""), ...this.cgroupFolders("pids")].map((folder) => join(folder, "pids.max"));
    this.threads = Math.min(
      figure(this.read("proc/self/limits"), "Max processes") || Infinity,
      ...["proc/sys/kernel/pid_max", ...limits].map((file) => Number(this.read(file)) || Infinity),
    );
  }

  /** Infinite without /proc, since macOS counts its caches as used. */
  freeMemory(): number {
    const meminfo = this.read("proc/meminfo");
    const free = meminfo ? (figure(meminfo, "MemAvailable") + figure(meminfo, "SwapFree")) * 1024 : Infinity;
    return Math.min(free, ...this.cgroups.map(({ bytes, used }) => bytes - used()));
  }

  threadsInUse(): number {
    return Number(/\/(\d+)/.exec(this.read("proc/loadavg"))?.[1] ?? 0);
  }

  /** How many processes the kernel has killed for want of memory. */
  kills(): number {
    return figure(this.read("proc/vmstat"), "oom_kill");
  }

  /** Goalpost's cgroup and those above it. A container may see only its own, as the topmost folder. */
  private cgroupFolders(controller: string): string[] {
    const upFrom = (path: string): string[] => (dirname(path) === path ? [path] : [path, ...upFrom(dirname(path))]);
    const path = new RegExp(`^\\d+:${controller}:(/.*)`, "m").exec(this.read("proc/self/cgroup"))?.[1];
    return (path ? upFrom(path) : [])
      .map((each) => join("sys/fs/cgroup", controller, each))
      .filter((folder) => existsSync(join(this.root, folder)));
  }

  private read(path: string): string {
    return readProc(path, this.root);
  }
}
