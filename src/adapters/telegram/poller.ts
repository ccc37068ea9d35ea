import { setTimeout as sleep } from "node:timers/promises";
import type { Api } from "grammy";
import type { Update } from "grammy/types";
import { messageOf } from "../../util/errors.ts";
import { isAnswer, UPDATE_KINDS } from "./api.ts";
import type { Connection } from "./connection.ts";
import type { Receiver } from "./receiver.ts";

const BATCH_SIZE = 100;
const SHORTEST_EMPTY_POLL_MS = 500;
const CATCH_UP_POLL_MS = 50;

/** Long polling that confirms an update only once it is stored, which grammY's own loop and runner do not promise. */
export class Poller {
  /** Ids of stored updates that follow an update that could not be stored, so Telegram sends them again. */
  private readonly stored = new Set<number>();
  private offset?: number;
  private isCaughtUp = false;

  constructor(
    private readonly api: Api,
    private readonly receiver: Receiver,
    private readonly connection: Connection,
  ) {}

  /** Resolves once the backlog is stored, and goes on polling until the adapter stops. */
  async start(pollSeconds: number): Promise<void> {
    const { signal } = this.connection;
    while (!this.isCaughtUp && !signal.aborted) await this.poll(0);
    void (async (): Promise<void> => {
      // After a failure a poll that answers at once shows the recovery sooner.
      while (!signal.aborted) await this.poll(this.connection.isHealthy ? pollSeconds : 0);
    })();
  }

  /** Resolves once Telegram has no more pending updates. */
  async caughtUp(signal: AbortSignal): Promise<void> {
    while (!this.isCaughtUp) await sleep(CATCH_UP_POLL_MS, undefined, { signal });
  }

  private async poll(timeout: number): Promise<void> {
    // A long poll answers at once if anything is waiting.
    const quiet = setTimeout(() => {
      this.isCaughtUp ||= timeout > 0;
    }, SHORTEST_EMPTY_POLL_MS);
    const began = performance.now();
    try {
      const updates = await this.fetch(timeout).finally(() => clearTimeout(quiet));
      // The call confirmed the offset. A kept offset would drop updates when Telegram renumbers after an idle week.
      this.offset = undefined;
      // Only an empty batch ends the backlog, since a poll soon after the previous poll may get just one update.
      this.isCaughtUp = updates.length === 0;
      await this.store(updates);
      this.connection.succeeded({ repeats: true });
      // A proxy may answer a long poll at once.
      const rest = SHORTEST_EMPTY_POLL_MS - (performance.now() - began);
      if (timeout > 0 && this.isCaughtUp && rest > 0) await sleep(rest, undefined, { signal: this.connection.signal });
    } catch (error) {
      this.isCaughtUp = false;
      await this.connection.backOff(error);
    }
  }

  private async fetch(timeout: number): Promise<Update[]> {
    const request = { offset: this.offset, limit: BATCH_SIZE, timeout, allowed_updates: UPDATE_KINDS };
    try {
      return await this.api.getUpdates(request);
    } catch (error) {
      if (!isAnswer(error, 409, /webhook is active/)) throw error;
      await this.api.deleteWebhook();
      return this.api.getUpdates(request);
    }
  }

  private async store(updates: Update[]): Promise<void> {
    const results = await Promise.allSettled(
      byChat(updates).map(async (lane) => {
        for (const update of lane.filter(({ update_id }) => !this.stored.has(update_id))) {
          this.connection.signal.throwIfAborted();
          await this.receiver.receive(update);
          this.stored.add(update.update_id);
        }
      }),
    );
    for (const { update_id } of updates) {
      if (!this.stored.delete(update_id)) break;
      this.offset = update_id + 1;
    }
    const failure = results.find((result) => result.status === "rejected");
    if (failure) throw new Error(`An update could not be stored: ${messageOf(failure.reason)}`);
  }
}

/** Groups updates by chat. Each group is stored in order, and the groups are stored concurrently. */
function byChat(updates: Update[]): Update[][] {
  // A migration makes two chat ids one conversation.
  if (updates.some(({ message }) => message?.migrate_to_chat_id)) return [updates];
  const lanes = new Map<number | undefined, Update[]>();
  for (const update of updates) {
    const chat = (update.message ?? update.callback_query?.message ?? update.my_chat_member)?.chat?.id;
    lanes.set(chat, [...(lanes.get(chat) ?? []), update]);
  }
  return [...lanes.values()];
}
