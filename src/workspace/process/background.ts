import { Refusal } from "../../util/errors.ts";
import type { BackgroundProcesses, ProcessInfo } from "../types.ts";
import { type Launched, launch, type Shell } from "./shell.ts";

export const MAX_RUNNING = 8;
export const MAX_REMEMBERED = 16;

interface Entry {
  info: ProcessInfo;
  launched: Launched;
  ended: Promise<void>;
  isRead?: boolean;
}

export class Background implements BackgroundProcesses {
  private readonly entries = new Map<number, Entry>();
  private readonly starting = new Map<AbortController, Promise<number>>();

  async start(shell: Shell, command: string): Promise<number> {
    if (this.starting.size + this.running().length >= MAX_RUNNING) {
      throw new Refusal(`${MAX_RUNNING} background processes are running, which is the limit. Kill one first.`);
    }
    const cancel = new AbortController();
    const started = launch(shell, command, { signal: cancel.signal, isBackground: true })
      .then((launched) => this.remember(shell, command, launched))
      .finally(() => this.starting.delete(cancel));
    this.starting.set(cancel, started);
    return started;
  }

  list(): ProcessInfo[] {
    return [...this.entries.values()].map(({ info }) => ({ ...info }));
  }

  running(): ProcessInfo[] {
    return this.list().filter(({ running }) => running);
  }

  unread(): ProcessInfo[] {
    return this.list().filter(({ pid, running }) => !running && !this.find(pid).isRead);
  }

  async output(pid: number): Promise<string> {
    const entry = this.find(pid);
    entry.isRead ||= !entry.info.running;
    return entry.launched.output();
  }

  peek(pid: number): string {
    return this.find(pid).launched.output();
  }

  async exited(pid: number): Promise<void> {
    await this.find(pid).ended;
  }

  async kill(pid: number): Promise<void> {
    Object.assign(this.find(pid), { isRead: true }).launched.stop();
    await this.exited(pid);
  }

  async killAll(): Promise<void> {
    for (const cancel of this.starting.keys()) cancel.abort();
    await Promise.allSettled(this.starting.values());
    await Promise.all([...this.entries.keys()].map((pid) => this.kill(pid)));
  }

  private remember(shell: Shell, command: string, launched: Launched): number {
    const { pid } = launched;
    const info: ProcessInfo = { pid, command, startedAt: Date.now(), running: true };
    const ended = launched.finished
      .catch((err: unknown) => {
        shell.log.warn({ err, pid }, "Could not clean up after a background process");
        return null;
      })
      .then((exitCode) => {
        const finished = this.list().filter(({ running }) => !running);
        for (const old of finished.slice(0, 1 - MAX_REMEMBERED)) this.entries.delete(old.pid);
        Object.assign(info, { running: false, exitCode });
      });
    this.entries.set(pid, { info, launched, ended });
    return pid;
  }

  private find(pid: number): Entry {
    const entry = this.entries.get(pid);
    if (entry) return entry;
    const known = [...this.entries.keys()].join(", ") || "none";
    throw new Refusal(`${pid} is not a background process of this chat. It has: ${known}.`);
  }
}
