import type { FakeTelegram } from "../fake-telegram.ts";
import type { FakeChat, SayOptions, SeenMessage } from "../platform.ts";
import { BOT, type Entity } from "./rules.ts";

export interface TelegramMessage extends SeenMessage {
  entities: Entity[];
  keyboard: { text: string; callback_data: string }[];
}

/** One Telegram chat. The topics of a forum share it. */
export class Room {
  readonly topics = new Map<number | undefined, FakeTelegramChat>();
  readonly sent = new Map<number, TelegramMessage>();
  readonly callTimes: number[] = [];
  id: number;
  type: "private" | "group" | "supergroup";
  /** An admin may pin, and is not subject to privacy mode. */
  isAdmin: boolean;
  isBlocked = false;
  /** The bot has Threaded Mode, so this private chat can have topics. */
  isThreaded = false;
  lastMessageId = 1;

  constructor(id: number, type: Room["type"], isAdmin: boolean) {
    this.id = id;
    this.type = type;
    this.isAdmin = isAdmin;
  }
}

export class FakeTelegramChat implements FakeChat {
  readonly messages: TelegramMessage[] = [];
  readonly room: Room;
  readonly topic?: number;
  readonly #fake: FakeTelegram;

  constructor(fake: FakeTelegram, room: Room, topic?: number) {
    this.#fake = fake;
    this.room = room;
    this.topic = topic;
    room.topics.set(topic, this);
  }

  get id() {
    return `telegram:${this.room.id}${this.topic ? `:${this.topic}` : ""}`;
  }

  async say(text: string, { from, file, replyTo }: SayOptions = {}) {
    let typed = text;
    let repliesTo = replyTo;
    if (this.room.type !== "private") {
      const isCommand = /^\/\w+(?=[\s:]|$)/.test(text);
      // Privacy mode hides mentions, which leaves replying as the way to reach the bot.
      if (!isCommand && !this.room.isAdmin) repliesTo ??= this.messages.at(-1);
      if (isCommand) typed = text.replace(/^\/\w+/, `$&@${BOT.username}`);
      else if (!repliesTo) typed = `@${BOT.username} ${text}`.trim();
    }
    const reply = repliesTo && { reply_to_message: this.wire(Number(repliesTo.id), BOT, { text: repliesTo.text }) };
    const pieces = splitPaste(typed, file ? 1024 : 4096).map(withEntities);
    for (const [index, piece] of pieces.entries()) {
      const caption = piece.text && { caption: piece.text, caption_entities: piece.entities };
      const content = file && index === 0 ? { ...this.#upload(file), ...caption } : piece;
      this.post({ ...content, ...(index === 0 && reply) }, from);
    }
  }

  /** Posts a message with exactly these Bot API fields. Returns false if privacy mode hides it from the bot. */
  post(fields, from = this.#fake.userId) {
    const message = this.wire(++this.room.lastMessageId, person(from), fields);
    const command = /^\/\w+(?:@(\w+))?/.exec(message.text ?? message.caption ?? "");
    const isForBot = command && (command[1] ? command[1].toLowerCase() === BOT.username : this.room.sent.size > 0);
    const isVisible = this.room.isAdmin || isForBot || message.reply_to_message?.from.id === BOT.id;
    if (isVisible) this.#fake.push({ message });
    return Boolean(isVisible);
  }

  async press(label: string, options: { from?: string; message?: SeenMessage } = {}) {
    const message = options.message ?? this.messages.findLast((seen) => !seen.deleted && seen.buttons.includes(label));
    const button = (message as TelegramMessage)?.keyboard.find(({ text }) => text === label);
    if (!button) throw new Error(`No message in ${this.id} has a "${label}" button`);
    this.#fake.push({
      callback_query: {
        id: this.#fake.newQueryId(),
        from: person(options.from ?? this.#fake.userId),
        message: this.wire(Number(message.id), BOT, { text: message.text }),
        chat_instance: String(this.room.id),
        data: button.callback_data,
      },
    });
  }

  deleteMessage(message: SeenMessage) {
    message.deleted = true;
    message.pinned = false;
  }

  /** Blocks the bot or removes it from the group. With `announce` off, it finds out only by writing. */
  block({ announce = true } = {}) {
    this.room.isBlocked = true;
    if (!announce) return;
    const { chat, from, date } = this.wire(0, person(this.#fake.userId), {});
    const [before, after] = ["member", "kicked"].map((status) => ({ user: BOT, status }));
    this.#fake.push({ my_chat_member: { chat, from, date, old_chat_member: before, new_chat_member: after } });
  }

  unblock() {
    this.room.isBlocked = false;
  }

  /** Turns the group into a supergroup, which changes `id` and leaves the old messages out of the bot's reach. */
  migrate({ announce = true } = {}) {
    const { room } = this;
    const [from, to] = [room.id, room.id - 1_000_000_000_000];
    const service = (fields) => {
      if (announce) this.#fake.push({ message: this.wire(++room.lastMessageId, person(this.#fake.userId), fields) });
    };
    service({ migrate_to_chat_id: to });
    room.id = to;
    room.type = "supergroup";
    room.sent.clear();
    this.#fake.rooms.set(to, room);
    service({ migrate_from_chat_id: from });
  }

  /** A message of this chat as the Bot API spells it. */
  wire(id: number, from: object, fields: object) {
    const chat = { id: this.room.id, type: this.room.type, ...(this.topic && { is_forum: true }) };
    const date = Math.floor(Date.now() / 1000);
    const root = { message_id: this.topic, from: BOT, chat, date, forum_topic_created: { name: "Topic" } };
    const inTopic = this.topic && { message_thread_id: this.topic, is_topic_message: true, reply_to_message: root };
    return { message_id: id, from, chat, date, ...inTopic, ...fields } as Record<string, never>;
  }

  #upload({ name, bytes, kind = "document" }: SayOptions["file"]) {
    const stored = (content: Buffer) => {
      const id = `file${this.#fake.files.size}`;
      this.#fake.files.set(id, content);
      return { file_id: id, file_unique_id: id, file_size: content.length };
    };
    if (kind === "voice") return { voice: { ...stored(bytes), duration: 1, mime_type: "audio/ogg" } };
    if (kind === "document") return { document: { ...stored(bytes), file_name: name } };
    const thumbnail = { ...stored(bytes.subarray(0, 1)), width: 90, height: 90 };
    return { photo: [thumbnail, { ...stored(bytes), width: 800, height: 800 }] };
  }
}

function person(id: string) {
  return { id: Number(id), is_bot: false, first_name: `User ${id}` };
}

/** Clients cut at the best break past half the limit, and drop the break itself. */
function splitPaste(text: string, limit: number): string[] {
  if (text.length <= limit) return [text];
  const cut = ["\n", " "].map((gap) => text.lastIndexOf(gap, limit)).find((at) => at > limit / 2);
  const hardCut = /[\udc00-\udfff]/.test(text[limit]) ? limit - 1 : limit;
  return [text.slice(0, cut ?? hardCut), ...splitPaste(text.slice(cut ? cut + 1 : hardCut), 4096)];
}

/** Clients take backticks out of the text, and the server marks commands and mentions. */
function withEntities(typed: string) {
  const entities: Entity[] = [];
  let removed = 0;
  const pattern = /(?<!`)`([^`\n]+)`(?!`)|(?<!\S)\/\w+(?:@\w+)?(?![\w/])|(?<!\w)@\w{4,32}/g;
  const text = typed.replace(pattern, (match, code, at) => {
    const type = code ? "code" : match.startsWith("/") ? "bot_command" : "mention";
    entities.push({ type, offset: at - removed, length: (code ?? match).length });
    if (code) removed += 2;
    return code ?? match;
  });
  return { text, entities: entities.length > 0 ? entities : undefined };
}
