import { statfsSync, statSync, writeFileSync } from "node:fs";
import { figure, listProcesses, readProc, type Status, sortInto } from "../process/identity.ts";
import type { Machine } from "./machine.ts";
import { type Breach, sizeText, sum, type Watched } from "./watched.ts";

const MB = 2 ** 20;
/** Of the machine's memory and threads, commands may have this share. */
const SHARE = 0.8;
/** Memory is low with less than a tenth of it free, or less than this if a tenth is more. */
const KEPT_FREE_BYTES = 512 * MB;
const PROCESSES = 1024;
const PROCESSES_TOGETHER = 4096;
/** A count reads every process, so it is made this often, or when the machine's totals have jumped by these amounts. */
const COUNT_EVERY_MS = 2000;
const JUMP = { bytes: 128 * MB, threads: 64 };

export interface Limits {
  /** Bytes, for one command and for all together. So is `threads`. */
  memory: number;
  threads: number;
  processes: number;
  processesTogether: number;
}

interface Use {
  watched: Watched;
  members: Status[];
  bytes: number;
}

/** Counts the memory and the processes of all commands. */
export class Census {
  private readonly limits: Limits;
  private last?: { at: number; free: number; threads: number; uses: Use[] };

  constructor(
    private readonly machine: Machine,
    limits: Partial<Limits> = {},
  ) {
    const [memory, threads] = [machine.memory * SHARE, Math.floor(machine.threads * SHARE)];
    this.limits = { memory, threads, processes: PROCESSES, processesTogether: PROCESSES_TOGETHER, ...limits };
  }

  /** Forgets the last count, when no command is left. */
  rest(): void {
    this.last = undefined;
  }

  /** The command that must end, if any, with its processes. */
  look(commands: readonly Watched[]): { watched: Watched; members: Status[]; breach: Breach } | undefined {
    const now = { at: performance.now(), free: this.machine.freeMemory(), threads: this.machine.threadsInUse() };
    this.last ??= { ...now, uses: [] };
    const { last, limits } = this;
    const low = Math.min(KEPT_FREE_BYTES, this.machine.memory / 10);
    const isDue =
      now.at - last.at >= COUNT_EVERY_MS ||
      last.free - now.free >= Math.min(JUMP.bytes, limits.memory / 8, Math.max(MB, now.free / 8)) ||
      now.threads - last.threads >= Math.min(JUMP.threads, limits.processes / 4, limits.threads / 4);
    if (!isDue) return undefined;

    const families = sortInto(
      commands.map(({ family }) => family),
      listProcesses(),
    );
    const counted = new Set(last.uses.flatMap(({ members }) => members.map(({ pid }) => pid)));
    for (const { pid } of families.flat()) if (!counted.has(pid)) offerToKernel(pid);
    const measure = (bytesOf: (status: Status) => number): Use[] =>
      commands.map((watched, index) => {
        const members = families[index] ?? [];
        return { watched, members, bytes: sum(members, bytesOf) + privateShm(members) };
      });
    let uses = measure(residentBytes);
    this.last = { ...now, uses };
    const hasGrown = uses.map(
      ({ watched, bytes }) => bytes > (last.uses.find((use) => use.watched === watched)?.bytes ?? 0) + MB,
    );

    const over = (
      among: Use[],
      amountOf: (use: Use) => number,
      cause: (use: Use) => string,
      fix: string,
    ): ReturnType<Census["look"]> => {
      const [most] = among.toSorted((a, b) => amountOf(b) - amountOf(a));
      // Another command may be over its limit too, so the next look counts again.
      if (most && this.last) this.last.at = -Infinity;
      return most && { ...most, breach: { cause: cause(most), details: () => fix } };
    };
    const fewer = "Look for a loop that starts them, or run fewer jobs at once.";
    const less = "Look for a leak, run fewer jobs at once, or give Goalpost's machine more memory.";
    const processes = ({ members }: Use): number => members.length;
    const threads = ({ members }: Use): number => sum(members, (status) => status.threads);
    const bytes = (use: Use): number => use.bytes;

    if (uses.some((use) => processes(use) > limits.processes)) {
      return over(uses, processes, () => `it ran more than ${limits.processes} processes at once`, fewer);
    }
    if (sum(uses, processes) > limits.processesTogether) {
      const cause = `it ran the most processes when all commands together had over ${limits.processesTogether}`;
      return over(uses, processes, () => cause, fewer);
    }
    if (sum(uses, threads) > limits.threads) {
      const cause = `it ran the most processes and threads when all commands together had over ${limits.threads}`;
      return over(uses, threads, () => cause, fewer);
    }
    // Forked workers share most of their pages. The exact figure is slow to get, so it only confirms the rough one.
    if (sum(uses, bytes) > limits.memory) uses = measure(proportionalBytes);
    const held = (use: Use): string => `it held ${sizeText(use.bytes)} of memory`;
    if (sum(uses, bytes) > limits.memory) {
      const limit = `all commands together may hold ${sizeText(limits.memory)}`;
      return over(uses, bytes, (use) => `${held(use)}, and ${limit}`, less);
    }
    // When another program takes the memory, no command has grown, or none holds enough to matter.
    if (now.free >= low || sum(uses, bytes) < low) return undefined;
    const growing = uses.filter((use, index) => hasGrown[index] && use.bytes >= low / uses.length);
    return over(growing, bytes, (use) => `${held(use)}, and only ${sizeText(now.free)} was left`, less);
  }
}

/** When memory runs out between two looks, the kernel then kills this process, or its children, and not the gateway. */
export function offerToKernel(pid: number): void {
  try {
    writeFileSync(`/proc/${pid}/oom_score_adj`, "1000");
  } catch {
    // The process has ended, or there is no /proc.
  }
}

/** Mapped files are left out, since the kernel can drop them. */
function residentBytes({ pid, residentBytes }: Status): number {
  if (residentBytes !== undefined) return residentBytes;
  const status = readProc(`${pid}/status`);
  return (figure(status, "RssAnon") + figure(status, "RssShmem") + figure(status, "VmSwap")) * 1024;
}

function proportionalBytes(status: Status): number {
  const maps = readProc(`${status.pid}/smaps_rollup`);
  return (figure(maps, "Pss") - figure(maps, "Pss_File") + figure(maps, "SwapPss")) * 1024 || residentBytes(status);
}

/** Bubblewrap gives a command a /dev/shm of its own, whose files are memory until the command ends. */
function privateShm(members: readonly Status[]): number {
  // The first of the processes is bubblewrap itself, which sees the host's folder.
  for (const { pid } of members.slice(0, 3)) {
    try {
      const folder = `/proc/${pid}/root/dev/shm`;
      if (statSync(folder).dev === statSync("/dev/shm").dev) continue;
      const { blocks, bfree, bsize } = statfsSync(folder);
      return (blocks - bfree) * bsize;
    } catch {
      // The process has ended, or there is no /proc.
    }
  }
  return 0;
}
