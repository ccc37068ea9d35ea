import { SnowflakeUtil } from "discord.js";
import PQueue from "p-queue";
import { z } from "zod";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Host } from "../adapter.ts";

/** Each remembered channel costs one request at every start. */
const RECENT_CHANNELS = 50;

const snowflake = z.string().regex(/^\d+$/);
const storedSchema = z.object({ floor: snowflake, channels: z.array(z.tuple([snowflake, snowflake])) });

/** How far each recently used channel has been read. */
export class Cursors {
  /** The cursor for every unlisted channel: the time of the first start, or the newest cursor that was evicted. */
  floor = String(SnowflakeUtil.generate({ increment: 0n, workerId: 0n, processId: 0n }));
  /** Least recently used first. */
  channels = new Map<string, string>();
  private readonly saves = new PQueue({ concurrency: 1 });
  private isChanged = false;

  constructor(
    private readonly host: Host,
    private readonly log: Log,
  ) {}

  async load(): Promise<void> {
    const stored = await this.host.recall(storedSchema);
    if (stored) {
      this.floor = stored.floor;
      this.channels = new Map(stored.channels);
    } else {
      this.isChanged = true;
      await this.save();
    }
  }

  /** Moves the cursor past a message that was not stored. The cursor is saved with the next write. */
  skip(channel: string, id: string): void {
    const cursor = this.channels.get(channel);
    if (!cursor) return;
    this.channels.set(channel, later(cursor, id));
    this.isChanged = true;
  }

  /** Moves the cursor past a message that is now stored. */
  advance(channel: string, id: string): void {
    const cursor = later(this.channels.get(channel) ?? id, id);
    this.channels.delete(channel);
    this.channels.set(channel, cursor);
    for (const [oldest, dropped] of this.channels) {
      if (this.channels.size <= RECENT_CHANNELS) break;
      this.channels.delete(oldest);
      this.floor = later(this.floor, dropped);
    }
    this.isChanged = true;
    void this.save();
  }

  /** One write at a time. A lost write only makes the next catch-up offer some messages again. */
  save(): Promise<void> {
    return this.saves.add(async () => {
      if (!this.isChanged) return;
      this.isChanged = false;
      try {
        await this.host.remember({ floor: this.floor, channels: [...this.channels] });
      } catch (error) {
        this.log.warn({ reason: messageOf(error) }, "Discord: cannot save how far it has read");
      }
    });
  }
}

function later(a: string, b: string): string {
  return BigInt(a) > BigInt(b) ? a : b;
}
