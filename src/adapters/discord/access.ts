import {
  type APIGuild,
  type APIGuildMember,
  ChannelType,
  PermissionFlagsBits as Permission,
  type RouteLike,
  Routes,
} from "discord.js";
import { type Channel, THREADS } from "./threads.ts";

const READING = Permission.ViewChannel | Permission.ReadMessageHistory;
/** Their text chat is only for those who may connect. */
const VOICE: readonly ChannelType[] = [ChannelType.GuildVoice, ChannelType.GuildStageVoice];

export type Get = <T>(route: RouteLike) => Promise<T>;

/**
 * Whether this user may read a server channel's messages. The bot often sees more than the user, and must not read a
 * message out to someone who could not open it. Rejects if Discord does not know the user in that server or thread.
 */
export async function mayRead(get: Get, user: string, channel: Channel): Promise<boolean> {
  const { guild_id: guildId, parent_id: parent } = channel;
  if (!guildId) return false;
  const [guild, { roles }, { permission_overwrites: overwrites = [] }] = await Promise.all([
    get<APIGuild>(Routes.guild(guildId)),
    get<APIGuildMember>(Routes.guildMember(guildId, user)),
    THREADS.includes(channel.type) && parent ? get<Channel>(Routes.channel(parent)) : channel,
  ]);
  // The role @everyone has the server's id.
  const held = guild.roles.filter(({ id }) => id === guildId || roles.includes(id));
  let allowed = union(held.map(({ permissions }) => permissions));
  if (guild.owner_id === user || allowed & Permission.Administrator) return true;
  // Each level of a channel's overwrites wins over the one before it.
  for (const ids of [[guildId], roles, [user]]) {
    const level = overwrites.filter(({ id }) => ids.includes(id));
    allowed = (allowed & ~union(level.map(({ deny }) => deny))) | union(level.map(({ allow }) => allow));
  }
  const needed = VOICE.includes(channel.type) ? READING | Permission.Connect : READING;
  if ((allowed & needed) !== needed) return false;
  if (channel.type === ChannelType.PrivateThread && !(allowed & Permission.ManageThreads))
    await get(Routes.threadMembers(channel.id, user));
  return true;
}

function union(permissions: string[]): bigint {
  return permissions.reduce((all, each) => all | BigInt(each), 0n);
}
