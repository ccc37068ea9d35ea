import { setTimeout as sleep } from "node:timers/promises";
import { type Report, toGateway } from "../calls.ts";
import type { Uplink } from "./uplink.ts";

/** The events that come within this time of a report share the next report. */
const GATHER_MS = 100;

/** Tells the gateway which chats have changed or left. Changes during a report go into the next report. */
export class Reporter {
  private readonly changed = new Map<string, Set<string>>();
  private readonly moved = new Set<string>();
  private isReporting = false;

  constructor(
    private readonly uplink: Uplink,
    private readonly state: () => Pick<Report, "load" | "offer">,
    private readonly signal: AbortSignal,
  ) {}

  noteEvent(chat: string, type: string): void {
    this.changed.set(chat, (this.changed.get(chat) ?? new Set<string>()).add(type));
    void this.report();
  }

  noteMove(chat: string): void {
    this.moved.add(chat);
    void this.report();
  }

  private async report(): Promise<void> {
    if (this.isReporting) return;
    this.isReporting = true;
    while (this.changed.size + this.moved.size > 0 && !this.signal.aborted) {
      const changed = [...this.changed].map(([chat, types]): Report["changed"][number] => [chat, [...types]]);
      const report = { ...this.state(), changed, moved: [...this.moved] };
      this.changed.clear();
      this.moved.clear();
      await this.uplink.insist(toGateway.report, report, this.signal).catch(() => {});
      await sleep(GATHER_MS);
    }
    this.isReporting = false;
  }
}
