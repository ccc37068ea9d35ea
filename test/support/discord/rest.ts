import type { FakeDiscord } from "../fake-discord.ts";
import { CHANNEL_TYPES, type DiscordChat, type DiscordMessage, type Interaction } from "./chat.ts";
import { APPLICATION, BOT } from "./gateway.ts";
import {
  ApiError,
  checkChoices,
  checkCommands,
  checkMessage,
  checkModal,
  demand,
  EPHEMERAL,
  type Json,
  pingsOf,
  SILENT,
} from "./rules.ts";

export interface Call {
  /** Such as `POST /channels/123/messages`. */
  route: string;
  query: Record<string, string>;
  body: Json;
  file?: { name: string; bytes: Buffer };
  at: number;
}

const REQUIRE_TAG = 1 << 4;
const MAX_UPLOAD_BYTES = 20 * 1024 * 1024;
/** The callback types that may answer each type of interaction. */
const RESPONSES: Record<number, number[]> = { 2: [4, 5, 9], 3: [4, 5, 6, 9], 4: [8], 5: [4, 5, 6] };

/** The body of Discord's answer to `call`, or nothing for a 204. */
export function answer(fake: FakeDiscord, call: Call): Json {
  const [method, path] = call.route.split(" ");
  const [, resource, id, ...rest] = path.split("/");
  if (resource === "channels") return answerChannel(fake, id, `${method} ${rest.join("/")}`, call);
  if (resource === "interactions" && method === "POST") return acknowledge(fake, id, rest[0], call.body);
  if (resource === "webhooks" && id === APPLICATION) return answerWebhook(fake, rest[0], method, call);
  if (resource === "guilds" && rest[0] === "members") return { roles: fake.roles.get(rest[1]) ?? [] };
  if (resource === "guilds" && rest.length === 0)
    return { id, owner_id: "1", roles: [...fake.permissions].map(([id, permissions]) => ({ id, permissions })) };
  switch (call.route) {
    case "GET /gateway/bot": {
      const remaining = 1000 - fake.gateway.identifies.length;
      const limit = { total: 1000, remaining, reset_after: 86_400_000, max_concurrency: 1 };
      return { url: fake.gateway.url, shards: 1, session_start_limit: limit };
    }
    case "GET /users/@me":
      return BOT;
    case "GET /applications/@me":
    case "GET /oauth2/applications/@me":
      return { id: APPLICATION, name: BOT.username, bot: BOT, flags: fake.gateway.allowsMessageContent ? 1 << 19 : 0 };
    case `PUT /applications/${APPLICATION}/commands`:
      checkCommands(call.body);
      fake.commands = call.body.map((command: Json) => ({ id: fake.nextId(), ...command }));
      return fake.commands;
    default:
      throw new ApiError(404, 0, "404: Not Found", true);
  }
}

function answerChannel(fake: FakeDiscord, channel: string, route: string, call: Call): Json {
  const chat = fake.chats.get(channel);
  if (!chat) throw new ApiError(404, 10003, "Unknown Channel");
  const find = () => {
    const message = chat.messages.findLast(({ id }) => route.endsWith(id));
    if (!message || message.deleted || message.ephemeral) throw new ApiError(404, 10008, "Unknown Message");
    return message;
  };
  const everyKind = ["users", "roles", "everyone"];
  switch (route.replace(/\d+$/, ":id")) {
    case "GET ":
      return {
        id: channel,
        type: chat.type,
        guild_id: chat.guild,
        parent_id: chat.parent,
        name: chat.name,
        ...chat.fields,
      };
    case "POST threads":
      return openThread(fake, chat, call.body);
    case "GET thread-members/:id":
      if (!chat.members.some((id) => route.endsWith(id))) throw new ApiError(404, 10007, "Unknown Member");
      return { id: channel };
    case "GET messages/:id": {
      const message = chat.history.find(({ id }) => route.endsWith(id));
      if (!message) throw new ApiError(404, 10008, "Unknown Message");
      return chat.visible(message, fake.gateway.allowsMessageContent);
    }
    case "GET messages": {
      const { after, limit = "50" } = call.query;
      demand(Number(limit) >= 1 && Number(limit) <= 100, "limit is 1-100");
      const page = after
        ? chat.history.filter(({ id }) => BigInt(id) > BigInt(after)).slice(0, Number(limit))
        : chat.history.slice(-Number(limit));
      return page.reverse().map((message) => chat.visible(message, fake.gateway.allowsMessageContent));
    }
    case "POST messages": {
      const { nonce, enforce_nonce, flags = 0 } = call.body;
      demand(!(flags & EPHEMERAL), "only interaction responses can be ephemeral");
      const earlier = enforce_nonce && nonce && chat.messages.findLast((message) => message.nonce === nonce);
      return summary(chat, earlier || create(fake, chat, call, everyKind));
    }
    case "PATCH messages/:id":
      return edit(fake, chat, find(), call, everyKind);
    case "PUT messages/pins/:id":
    case "DELETE messages/pins/:id": {
      if (!chat.canPin) throw new ApiError(403, 50013, "Missing Permissions");
      const message = find();
      message.pinned = route.startsWith("PUT");
      message.everPinned ||= message.pinned;
      if (message.pinned) chat.write("", {}, { type: 6, author: BOT });
      return undefined;
    }
    case "POST typing":
      return undefined;
    default:
      throw new ApiError(404, 0, "404: Not Found", true);
  }
}

function openThread(fake: FakeDiscord, chat: DiscordChat, body: Json): Json {
  const { name, type, message, applied_tags: applied = [], auto_archive_duration: minutes } = body;
  const { group, announcements, announcementThread, thread, forum, media } = CHANNEL_TYPES;
  demand(name?.length >= 1 && name.length <= 100 && [60, 1440, 4320, 10080].includes(minutes), "bad thread");
  if (![group, announcements, forum, media].includes(chat.type))
    throw new ApiError(400, 50024, "Cannot execute action on this channel type", true);
  if (chat.type >= forum) checkMessage(message, false);
  else demand(type === (chat.type === group ? thread : announcementThread), "bad type of thread");
  const { flags = 0, available_tags: offered = [] } = chat.fields;
  const tags = applied.map((id: string) => offered.find((tag: Json) => tag.id === id));
  demand(tags.length <= 5 && tags.every(Boolean), "bad tags");
  if (!chat.canOpenThreads || tags.some(({ moderated }: Json) => moderated))
    throw new ApiError(403, 50013, "Missing Permissions");
  if (flags & REQUIRE_TAG && tags.length === 0)
    throw new ApiError(400, 40067, "A tag is required to create a forum post in this channel");
  const opened = fake.openChat(chat.type === announcements ? "announcementThread" : "thread");
  Object.assign(opened, { name, parent: chat.channel, fields: { owner_id: BOT.id, applied_tags: applied } });
  return { id: opened.channel, type: opened.type, name };
}

function create(fake: FakeDiscord, chat: DiscordChat, { body, file }: Pick<Call, "body" | "file">, pinged: string[]) {
  checkMessage(body, Boolean(file));
  if (file && file.bytes.length > MAX_UPLOAD_BYTES) throw new ApiError(413, 40005, "Request entity too large");
  fake.pings.push(...pingsOf(body, pinged));
  return chat.show(body, file);
}

function edit(fake: FakeDiscord, chat: DiscordChat, message: DiscordMessage, { body }: Call, pinged: string[]): Json {
  checkMessage({ content: message.content, ...body }, Boolean(message.file));
  demand(!(body.flags & (SILENT | EPHEMERAL)), "an edit cannot set that flag");
  fake.pings.push(...pingsOf(body, pinged));
  chat.update(message, body);
  message.edits++;
  return summary(chat, message);
}

function summary(chat: DiscordChat, { id, content }: DiscordMessage): Json {
  return { id, content, channel_id: chat.channel, author: BOT, type: 0 };
}

function acknowledge(fake: FakeDiscord, id: string, token: string, body: Json): undefined {
  const interaction = fake.interactions.findLast((each) => each.id === id && each.token === token);
  if (interaction?.response) throw new ApiError(400, 40060, "Interaction has already been acknowledged", true);
  if (!interaction || Date.now() - interaction.createdAt > 3000) throw new ApiError(404, 10062, "Unknown interaction");
  demand(RESPONSES[interaction.type].includes(body.type), `type ${body.type} cannot answer type ${interaction.type}`);
  if (body.type === 4) interaction.original = create(fake, interaction.chat, { body: body.data }, ["users"]);
  if (body.type === 5) Object.assign(interaction, { isThinking: true, original: undefined });
  if (body.type === 8) checkChoices(body.data.choices);
  if (body.type === 9) checkModal(body.data);
  interaction.response = body;
  interaction.settle();
}

function answerWebhook(fake: FakeDiscord, token: string, method: string, call: Call): Json {
  const interaction = fake.interactions.findLast((each) => each.token === token);
  if (!interaction?.response) throw new ApiError(404, 10015, "Unknown Webhook");
  if (interaction.isExpired) throw new ApiError(401, 50027, "Invalid Webhook Token");
  const { chat, original, isThinking } = interaction;
  demand(method === "POST" || call.route.endsWith("/messages/@original"), "only @original is served");
  if (method === "DELETE") {
    if (original) chat.deleteMessage(original);
    interaction.isThinking = false;
    return undefined;
  }
  // While the bot is thinking, a follow-up fills in the deferred reply, just as an edit does.
  if (isThinking) return fill(fake, interaction, call);
  if (method === "POST") return summary(chat, create(fake, chat, call, ["users"]));
  if (!original || original.deleted) throw new ApiError(404, 10008, "Unknown Message");
  return edit(fake, chat, original, call, ["users"]);
}

function fill(fake: FakeDiscord, interaction: Interaction, { body, file }: Call): Json {
  demand(!(body.flags & SILENT), "an edit cannot set the silent flag");
  const flags = ((body.flags ?? 0) & ~EPHEMERAL) | (interaction.response.data?.flags ?? 0);
  interaction.original = create(fake, interaction.chat, { body: { ...body, flags }, file }, ["users"]);
  interaction.isThinking = false;
  return summary(interaction.chat, interaction.original);
}
