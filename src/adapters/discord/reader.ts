import {
  type APIMessage,
  type ChannelType,
  type GatewayMessageCreateDispatchData,
  type REST,
  type RouteLike,
  Routes,
} from "discord.js";
import PQueue from "p-queue";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Acceptance, Host, Incoming } from "../adapter.ts";
import { channelOf, problemOf, retrying } from "./api.ts";
import type { Cursors } from "./cursors.ts";
import { type Bot, isFromPerson, toIncoming, withContext } from "./messages.ts";
import type { Sender } from "./sender.ts";

const PAGE_SIZE = 100;
const MAX_PAGES = 50;
const CHANNELS_AT_ONCE = 8;
/** Discord delivers a message only once, so a temporary fault of the store must be retried here. */
const ATTEMPTS_TO_STORE = 4;
const NOT_STORED = "I could not store that, so nothing was done. Please send it again.";

/** `notice` tells the sender why a message or command was not accepted, or where a press is answered. */
export interface Outcome {
  isTaken: boolean;
  notice?: string;
}

/** The messages that arrived before a new gateway session began. */
interface Gap {
  /** The cursor of each channel that is still to be read. */
  unread: Promise<Map<string, string>>;
  /** The id of each channel's first live event, where the channel's gap ends. */
  ends: Map<string, string>;
}

interface Parts {
  host: Host;
  bot: Bot;
  rest: REST;
  sender: Sender;
  cursors: Cursors;
  log: Log;
  signal: AbortSignal;
}

/** Hands each channel's messages to the host in order: first the missed ones, then the live ones. */
export class Reader {
  private readonly lanes = new Map<string, PQueue>();
  private gap?: Gap;

  constructor(private readonly parts: Parts) {}

  /** Must be called before any other event of a new session is handled. Reading starts once `canRead` resolves. */
  async catchUp(canRead: Promise<unknown>): Promise<void> {
    const gap: Gap = { unread: this.listUnread(canRead), ends: new Map() };
    this.gap = gap;
    const reads = [...(await gap.unread).keys()].map(
      (channel) => () => this.inLane(channel, () => this.fill(gap, channel)),
    );
    await new PQueue({ concurrency: CHANNELS_AT_ONCE }).addAll(reads);
    if (this.gap === gap) this.gap = undefined;
    await this.parts.cursors.save();
  }

  caughtUp(): Promise<unknown> {
    return Promise.all([...this.lanes.values()].map((lane) => lane.add(() => {})));
  }

  message(message: GatewayMessageCreateDispatchData): Promise<void> {
    return this.live(message.channel_id, message.id, async () => {
      await this.take(message, isFromPerson(message) ? await toIncoming(message, this.parts.bot) : undefined);
    });
  }

  interaction(incoming: Incoming, channelType?: ChannelType): Promise<Outcome> {
    return this.live(channelOf(incoming.chat), incoming.id, async () =>
      this.receive(incoming.isButton ? incoming : await withContext(incoming, channelType, this.parts.bot), 1),
    );
  }

  private live<T>(channel: string, id: string, task: () => Promise<T>): Promise<T> {
    const gap = this.gap;
    if (gap && !gap.ends.has(channel)) gap.ends.set(channel, id);
    return this.inLane(channel, async () => {
      if (gap) await this.fill(gap, channel);
      // After a stop, the cursor must not pass what an interrupted catch-up left unread.
      this.parts.signal.throwIfAborted();
      return task();
    });
  }

  private inLane<T>(channel: string, task: () => Promise<T>): Promise<T> {
    const lane = this.lanes.get(channel) ?? new PQueue({ concurrency: 1 }).on("idle", () => this.lanes.delete(channel));
    this.lanes.set(channel, lane);
    return lane.add(task);
  }

  private async listUnread(canRead: Promise<unknown>): Promise<Map<string, string>> {
    const { host, cursors, log } = this.parts;
    const { floor } = cursors;
    const recent = [...cursors.channels];
    const busy = await host.busyChats().catch((error) => {
      log.warn({ reason: messageOf(error) }, "Discord: cannot list the busy chats, so only recent ones are caught up");
      return [];
    });
    await canRead;
    return new Map([...busy.map((chat) => [channelOf(chat), floor] as const), ...recent]);
  }

  /** Reads the channel's part of the gap, unless that part has been read already. */
  private async fill(gap: Gap, channel: string): Promise<void> {
    const { cursors, log, signal } = this.parts;
    const unread = await gap.unread;
    const after = unread.get(channel);
    if (!after) return;
    unread.delete(channel);
    try {
      await this.readAfter(channel, after, gap);
    } catch (error) {
      if (problemOf(error).kind === "gone") cursors.channels.delete(channel);
      if (!signal.aborted) log.warn({ channel, reason: messageOf(error) }, "Discord: cannot catch up on a channel");
    }
  }

  private async readAfter(channel: string, cursor: string, gap: Gap): Promise<void> {
    let after = cursor;
    let place: { guild_id?: string; type: ChannelType } | undefined;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await this.get<APIMessage[]>(Routes.channelMessages(channel), { after, limit: String(PAGE_SIZE) });
      for (const message of page.sort((a, b) => Number(BigInt(a.id) - BigInt(b.id)))) {
        const end = gap.ends.get(channel);
        if (this.parts.signal.aborted || (end && BigInt(message.id) >= BigInt(end))) return;
        let incoming: Incoming | undefined;
        if (isFromPerson(message)) {
          // Unlike a live message, a message from the history names neither its server nor its author's roles.
          place ??= await this.get<NonNullable<typeof place>>(Routes.channel(channel));
          incoming = await toIncoming(
            { ...message, guild_id: place.guild_id, channel_type: place.type },
            this.parts.bot,
          );
          if (incoming && place.guild_id) incoming.sender.roles = await this.rolesOf(place.guild_id, message.author.id);
        }
        await this.take(message, incoming);
        after = message.id;
      }
      if (page.length < PAGE_SIZE) return;
    }
    throw new Error(`it has over ${MAX_PAGES * PAGE_SIZE} new messages, and the rest are skipped`);
  }

  private async rolesOf(guild: string, user: string): Promise<string[]> {
    try {
      return (await this.get<{ roles: string[] }>(Routes.guildMember(guild, user))).roles;
    } catch (error) {
      // Discord refuses when the author has left the server.
      if (problemOf(error).kind === "retry") throw error;
      return [];
    }
  }

  private get<T>(route: RouteLike, query?: Record<string, string>): Promise<T> {
    const { rest, signal } = this.parts;
    return retrying(() => rest.get(route, { query: new URLSearchParams(query) }), signal);
  }

  private async take({ channel_id, id }: APIMessage, incoming: Incoming | undefined): Promise<void> {
    const { cursors, sender, log, signal } = this.parts;
    if (!incoming) return cursors.skip(channel_id, id);
    const { notice } = await this.receive(incoming, ATTEMPTS_TO_STORE);
    if (!notice) return;
    retrying(() => sender.notify(channel_id, id, notice), signal).catch((error) =>
      log.warn({ reason: messageOf(error) }, "Discord: notice lost"),
    );
  }

  private async receive(incoming: Incoming, attempts: number): Promise<Outcome> {
    const { host, cursors, log, signal } = this.parts;
    const channel = channelOf(incoming.chat);
    try {
      const acceptance = await retrying<Acceptance>(() => host.receive(incoming), signal, attempts);
      if (acceptance.status === "refused") {
        cursors.skip(channel, incoming.id);
        return { isTaken: false, notice: acceptance.notice };
      }
      cursors.advance(channel, incoming.id);
      return { isTaken: true, notice: acceptance.status === "accepted" ? acceptance.notice : undefined };
    } catch (error) {
      log.error({ chat: incoming.chat, reason: messageOf(error) }, "Discord: cannot store a message");
      return { isTaken: false, notice: NOT_STORED };
    }
  }
}
