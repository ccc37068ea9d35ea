import { ChannelType, type REST, Routes, ThreadAutoArchiveDuration } from "discord.js";
import { messageOf, Refusal } from "../../util/errors.ts";
import { head } from "../../util/text.ts";
import type { Adapter } from "../adapter.ts";
import { CHAT_PREFIX, channelOf, problemOf, retrying } from "./api.ts";

const MAX_NAME = 100;
const ATTEMPTS = 3;
export const THREADS: readonly ChannelType[] = [
  ChannelType.PublicThread,
  ChannelType.PrivateThread,
  ChannelType.AnnouncementThread,
];

interface Channel {
  id: string;
  type: ChannelType;
  guild_id?: string;
  parent_id?: string;
}

/** Returns undefined if the request fails, since the message that needs the name must still be read. */
export function nameOf(rest: REST, channel: string, signal: AbortSignal): Promise<string | undefined> {
  return retrying<{ name?: string }>(() => rest.get(Routes.channel(channel)), signal, ATTEMPTS).then(
    ({ name }) => name,
    () => undefined,
  );
}

export function threadsOf(rest: REST, signal: AbortSignal): Pick<Adapter, "openThread" | "rolesOf"> {
  const channelAt = (id: string): Promise<Channel> => retrying(() => rest.get(Routes.channel(id)), signal, ATTEMPTS);
  return {
    async openThread(chat, title) {
      const here = await channelAt(channelOf(chat));
      if (!here.guild_id) throw new Refusal("A direct message has no threads. Use a channel of a server.");
      const parent = THREADS.includes(here.type) && here.parent_id ? await channelAt(here.parent_id) : here;
      const name = head(title, MAX_NAME);
      // A forum's thread needs a first message.
      const kind =
        parent.type === ChannelType.GuildForum
          ? { message: { content: name, allowed_mentions: { parse: [] } } }
          : { type: ChannelType.PublicThread };
      const body = { name, auto_archive_duration: ThreadAutoArchiveDuration.OneWeek, ...kind };
      const thread = await rest.post(Routes.threads(parent.id), { body }).catch((error) => {
        if (problemOf(error).kind === "retry") throw new Error(`Discord failed (${messageOf(error)}). Try again.`);
        throw new Refusal(
          `No thread can be made here (${messageOf(error)}). Give the bot Create Public Threads and Send Messages in Threads, in a text channel.`,
        );
      });
      const { id } = thread as Channel;
      return { chat: CHAT_PREFIX + id, link: `[its thread](https://discord.com/channels/${here.guild_id}/${id})` };
    },
    async rolesOf(chat, user) {
      try {
        const { guild_id: guild } = await channelAt(channelOf(chat));
        return guild
          ? (await retrying<{ roles: string[] }>(() => rest.get(Routes.guildMember(guild, user)), signal, ATTEMPTS))
              .roles
          : [];
      } catch (error) {
        // Discord refuses when the user has left the server.
        return problemOf(error).kind === "retry" ? undefined : [];
      }
    },
  };
}
