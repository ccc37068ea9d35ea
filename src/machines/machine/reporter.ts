import { setTimeout as sleep } from "node:timers/promises";
import { type Report, toGateway } from "../calls.ts";
import type { Uplink } from "./uplink.ts";

/** Events that come this close together share a report. */
const GATHER_MS = 100;

/** Tells the gateway which chats have changed or left. What it could not tell goes into the next report. */
export class Reporter {
  private readonly changed = new Map<string, Set<string>>();
  private readonly handedOver = new Set<string>();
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

  noteHandOver(chat: string): void {
    this.handedOver.add(chat);
    void this.report();
  }

  private async report(): Promise<void> {
    if (this.isReporting) return;
    this.isReporting = true;
    while (this.changed.size + this.handedOver.size > 0 && !this.signal.aborted) {
      if (this.handedOver.size === 0) await sleep(GATHER_MS);
      const changed = [...this.changed].map(([chat, types]): Report["changed"][number] => [chat, [...types]]);
      const report = { ...this.state(), changed, handedOver: [...this.handedOver] };
      this.changed.clear();
      this.handedOver.clear();
      await this.uplink.insist(toGateway.report, report, this.signal).catch(() => {});
    }
    this.isReporting = false;
  }
}
