import {
  type APIGuildForumTag,
  type APIOverwrite,
  ChannelFlags,
  ChannelType,
  RESTJSONErrorCodes as Code,
  DiscordAPIError,
  type REST,
  Routes,
  ThreadAutoArchiveDuration,
} from "discord.js";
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
export const FORUMS: readonly ChannelType[] = [ChannelType.GuildForum, ChannelType.GuildMedia];
const TAG_FOR_TASKS = /\b(tasks?|goalpost)\b/i;

export interface Channel {
  id: string;
  type: ChannelType;
  name?: string;
  guild_id?: string;
  parent_id?: string;
  /** Who opened the thread. */
  owner_id?: string;
  flags?: number;
  available_tags?: APIGuildForumTag[];
  applied_tags?: string[];
  permission_overwrites?: APIOverwrite[];
}

export function threadsOf(rest: REST, signal: AbortSignal): Pick<Adapter, "openThread" | "rolesOf"> {
  const channelAt = (id: string): Promise<Channel> => retrying(() => rest.get(Routes.channel(id)), signal, ATTEMPTS);
  return {
    async openThread(chat, title) {
      const here = await channelAt(channelOf(chat)).catch((error) => Promise.reject(explain(error)));
      if (!here.guild_id) throw new Refusal("A direct message has no threads. Use a channel of a server.");
      const parentId = THREADS.includes(here.type) && here.parent_id;
      const parent = parentId ? await channelAt(parentId).catch((error) => Promise.reject(explain(error))) : here;
      const name = head(title, MAX_NAME);
      const body = { name, auto_archive_duration: ThreadAutoArchiveDuration.OneWeek, ...kindIn(parent, here, name) };
      const thread = await rest
        .post(Routes.threads(parent.id), { body })
        .catch((error) => Promise.reject(explain(error, parent)));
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

/** What a new thread needs in this kind of channel. */
function kindIn(parent: Channel, here: Channel, name: string): object {
  if (parent.type === ChannelType.GuildText) return { type: ChannelType.PublicThread };
  if (parent.type === ChannelType.GuildAnnouncement) return { type: ChannelType.AnnouncementThread };
  if (!FORUMS.includes(parent.type))
    throw new Refusal("No thread can be made here: this kind of channel has none. Use a text channel or a forum.");
  const tag = (parent.flags ?? 0) & ChannelFlags.RequireTag ? tagFor(parent, here) : undefined;
  return { message: { content: name, allowed_mentions: { parse: [] } }, applied_tags: tag && [tag.id] };
}

/** A tag that is named for tasks, else one of the post that the task comes from, else the first. */
function tagFor({ available_tags: all = [] }: Channel, { applied_tags = [] }: Channel): APIGuildForumTag | undefined {
  const open = all.filter(({ moderated }) => !moderated);
  const tags = open.length > 0 ? open : all;
  return (
    tags.find(({ name }) => TAG_FOR_TASKS.test(name)) ?? tags.find(({ id }) => applied_tags.includes(id)) ?? tags[0]
  );
}

/** A `Refusal`, unless trying again may help. */
function explain(error: unknown, parent?: Channel): Error {
  const problem = problemOf(error);
  if (problem.kind === "retry" && problem.afterMs)
    return new Error(`Discord allows no new thread here for ${Math.ceil(problem.afterMs / 1000)} s. Try again then.`);
  if (problem.kind === "retry") return new Error(`Discord failed (${messageOf(error)}). Try again.`);
  return new Refusal(`No thread can be made here (${messageOf(error)}). ${fixFor(error, parent)}`.trim());
}

function fixFor(error: unknown, parent: Channel | undefined): string {
  switch (error instanceof DiscordAPIError && error.code) {
    case Code.MissingAccess:
    case Code.MissingPermissions:
      return `Give the bot ${permissionsIn(parent)}.`;
    case Code.TagRequiredToCreateAForumPostInThisChannel:
    case Code.ThereAreNoTagsAvailableThatCanBeSetByNonModerators:
      return "This forum requires a tag. Add one that everyone may set, such as Task.";
    case Code.MaximumActiveThreads:
    case Code.MaximumActiveAnnouncementThreads:
      return "Close some of the server's threads.";
    case Code.MessageWasBlockedByAutomaticModeration:
    case Code.TitleWasBlockedByAutomaticModeration:
      return "The thread is named after the objective, so reword its first line.";
    default:
      return "";
  }
}

function permissionsIn(parent: Channel | undefined): string {
  if (!parent) return "View Channel here";
  if (!FORUMS.includes(parent.type)) return "View Channel, Create Public Threads and Send Messages in Threads";
  const { flags = 0, available_tags: tags = [] } = parent;
  const needsModerator = flags & ChannelFlags.RequireTag && tags.every(({ moderated }) => moderated);
  return `View Channel and Create Posts${needsModerator ? ", and add a tag that everyone may set" : ""}`;
}
