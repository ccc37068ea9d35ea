import type { ChatRecord } from "../chat/record.ts";
import { nextTimerAt } from "../features/records.ts";
import { sleepUntil } from "../util/clock.ts";

/** Rings for a chat when its next timer is due, so that it need not stay in memory until then. */
export class Alarms {
  private readonly set = new Map<string, { at: number; controller: AbortController }>();

  constructor(private readonly ring: (chat: string) => void) {}

  update(chat: string, record: ChatRecord): void {
    const at = nextTimerAt(record);
    if (at === (this.set.get(chat)?.at ?? Infinity)) return;
    this.set.get(chat)?.controller.abort();
    this.set.delete(chat);
    if (at === Infinity) return;
    const controller = new AbortController();
    this.set.set(chat, { at, controller });
    // A timer can fire a moment before the wall clock gets there.
    sleepUntil(at + 5, controller.signal).then(
      () => this.ring(chat),
      () => {},
    );
  }

  clear(): void {
    for (const { controller } of this.set.values()) controller.abort();
    this.set.clear();
  }
}
