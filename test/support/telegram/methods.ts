import type { FakeTelegram } from "../fake-telegram.ts";
import type { Room, TelegramMessage } from "./chat.ts";
import { ApiError, BOT, checkKeyboard, checkRate, checkText, demand, pingsIn, Violation } from "./rules.ts";

const MEGABYTE = 1024 * 1024;

/** The Bot API's methods, apart from those that deliver updates. */
export function createMethods(fake: FakeTelegram) {
  const allCallTimes: number[] = [];

  function roomOf(params): Room {
    const room = fake.rooms.get(Number(params.chat_id));
    if (!room) throw new Violation(400, "Bad Request: chat not found");
    if (room.id !== Number(params.chat_id)) {
      const description = "Bad Request: group chat was upgraded to a supergroup chat";
      throw new ApiError(400, description, { migrate_to_chat_id: room.id });
    }
    const why = room.type === "private" ? "bot was blocked by the user" : `bot was kicked from the ${room.type} chat`;
    if (room.isBlocked) throw new ApiError(403, `Forbidden: ${why}`);
    return room;
  }

  function chatOf(params) {
    const chat = roomOf(params).topics.get(params.message_thread_id);
    demand(chat, "message thread not found");
    return chat;
  }

  function countCall(room: Room, isNewMessage: boolean) {
    if (!fake.enforceRates) return;
    if (room.type !== "private") checkRate(room.callTimes, 20, 60_000);
    else if (isNewMessage) checkRate(room.callTimes, 5, 5000);
    checkRate(allCallTimes, 30, 1000);
  }

  function contentOf(params) {
    demand(!params.parse_mode, "this fake takes explicit entities only");
    const text = (params.document ? params.caption : params.text) ?? "";
    const entities = (params.document ? params.caption_entities : params.entities) ?? [];
    if (!params.document || text) checkText(text, entities, params.document ? 1024 : 4096);
    fake.pings.push(...pingsIn(text, entities));
    const keyboard = checkKeyboard(params.reply_markup);
    return { text, entities, keyboard, buttons: keyboard.map((button) => button.text) };
  }

  function send(params) {
    const chat = chatOf(params);
    const { room } = chat;
    const reply = params.reply_parameters;
    demand(!reply || Number.isInteger(reply.message_id), "can't parse reply parameters");
    const canReply = !reply || reply.allow_sending_without_reply || reply.message_id <= room.lastMessageId;
    demand(canReply, "message to be replied not found");
    const content = contentOf(params);
    countCall(room, true);
    const id = ++room.lastMessageId;
    const message: TelegramMessage = {
      id: String(id),
      ...content,
      loud: !params.disable_notification,
      ...(params.document && { file: params.document }),
      pinned: false,
      everPinned: false,
      edits: 0,
      deleted: false,
    };
    room.sent.set(id, message);
    chat.messages.push(message);
    fake.onMessage?.(chat, message);
    return chat.wire(id, BOT, { text: message.text });
  }

  function existing(params, verb: string) {
    const room = roomOf(params);
    countCall(room, false);
    const message = room.sent.get(params.message_id);
    if (!message || message.deleted) throw new ApiError(400, `Bad Request: message to ${verb} not found`);
    return { room, message };
  }

  function setPinned(params, pinned: boolean) {
    const { room, message } = existing(params, pinned ? "pin" : "unpin");
    if (!room.isAdmin) throw new ApiError(400, "Bad Request: not enough rights to manage pinned messages in the chat");
    message.pinned = pinned;
    message.everPinned ||= pinned;
    if (pinned) {
      const chat = room.topics.values().next().value;
      const fields = { pinned_message: chat.wire(params.message_id, BOT, { text: message.text }) };
      fake.push({ message: chat.wire(++room.lastMessageId, BOT, fields) });
    }
    return true;
  }

  return {
    getMe: () => ({ ...BOT, can_join_groups: true, can_read_all_group_messages: false }),
    setMyCommands({ commands }) {
      demand(commands.length <= 100, "BOT_COMMANDS_TOO_MUCH");
      for (const { command, description } of commands) {
        demand(/^[a-z0-9_]{1,32}$/.test(command), "BOT_COMMAND_INVALID");
        demand(description && description.length <= 256, "BOT_COMMAND_DESCRIPTION_INVALID");
      }
      fake.commands = commands;
      return true;
    },
    sendMessage: send,
    sendDocument(params) {
      demand(params.document?.bytes, "there is no document in the request");
      demand(params.document.bytes.length > 0, "file must be non-empty");
      if (params.document.bytes.length > 50 * MEGABYTE) throw new Violation(413, "Request Entity Too Large");
      return send(params);
    },
    sendPhoto({ photo, ...params }) {
      demand(photo?.bytes?.length > 0 && photo.bytes.length <= 10 * MEGABYTE, "the photo is empty or too big");
      if (photo.bytes.toString("latin1", 1, 4) !== "PNG") throw new ApiError(400, "Bad Request: IMAGE_PROCESS_FAILED");
      const [short, long] = [16, 20].map((at) => photo.bytes.readUInt32BE(at)).sort((a, b) => a - b);
      if (short + long > 10_000 || long > 20 * short) throw new ApiError(400, "Bad Request: PHOTO_INVALID_DIMENSIONS");
      return send({ ...params, document: { ...photo, isPhoto: true } });
    },
    editMessageText(params) {
      const content = contentOf(params);
      const { message } = existing(params, "edit");
      demand(!message.file, "there is no text in the message to edit");
      const look = ({ text, entities, keyboard }) => JSON.stringify([text, entities, keyboard]);
      if (look(content) === look(message)) throw new ApiError(400, "Bad Request: message is not modified");
      Object.assign(message, content, { edits: message.edits + 1 });
      return true;
    },
    editMessageReplyMarkup(params) {
      const keyboard = checkKeyboard(params.reply_markup);
      const { message } = existing(params, "edit");
      if (JSON.stringify(keyboard) === JSON.stringify(message.keyboard))
        throw new ApiError(400, "Bad Request: message is not modified");
      Object.assign(message, { keyboard, buttons: keyboard.map((button) => button.text), edits: message.edits + 1 });
      return true;
    },
    pinChatMessage: (params) => setPinned(params, true),
    unpinChatMessage: (params) => setPinned(params, false),
    createForumTopic(params) {
      const room = roomOf(params);
      demand(params.name?.length >= 1 && params.name.length <= 128, "TOPIC_TITLE_EMPTY");
      if (room.type !== "supergroup" && !room.isThreaded)
        throw new ApiError(400, "Bad Request: the chat is not a forum");
      if (!room.isAdmin) throw new ApiError(400, "Bad Request: not enough rights to create a topic");
      countCall(room, true);
      return { message_thread_id: fake.openTopic({ room }).topic, name: params.name };
    },
    sendChatAction: (params) => Boolean(chatOf(params)),
    answerCallbackQuery({ callback_query_id: id, text = "" }) {
      demand(text.length <= 200, "MESSAGE_TOO_LONG");
      if (!fake.openQueries.delete(id)) throw new ApiError(400, "Bad Request: query is too old");
      fake.buttonAnswers.push(text);
      return true;
    },
    getFile({ file_id: id }) {
      const bytes = fake.files.get(id);
      if (!bytes) throw new ApiError(400, "Bad Request: invalid file_id");
      if (bytes.length > 20 * MEGABYTE) throw new ApiError(400, "Bad Request: file is too big");
      return { file_id: id, file_unique_id: id, file_size: bytes.length, file_path: `documents/${id}` };
    },
  };
}
