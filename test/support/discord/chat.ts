import type { FakeDiscord } from "../fake-discord.ts";
import type { FakeChat, SayOptions, SeenMessage } from "../platform.ts";
import { APPLICATION, BOT, GUILD, INTENTS } from "./gateway.ts";
import { EPHEMERAL, type Json, readable, SILENT } from "./rules.ts";

export const USER = "800000000000000001";
const ACKNOWLEDGE_MS = 3000;
export const CHANNEL_TYPES = {
  ...{ group: 0, private: 1, voice: 2, announcements: 5 },
  ...{ announcementThread: 10, thread: 11, privateThread: 12, forum: 15, media: 16 },
};
const CONTENT_TYPES = { document: "text/plain; charset=utf-8", photo: "image/png", voice: "audio/ogg" };

export interface DiscordMessage extends SeenMessage {
  /** The Markdown as sent. */
  content: string;
  flags: number;
  components: Json[];
  /** Only the person who invoked the bot sees it. */
  ephemeral: boolean;
  nonce?: string;
}

export interface Interaction {
  id: string;
  token: string;
  type: number;
  chat: DiscordChat;
  from: string;
  createdAt: number;
  /** The first response, once it came. */
  response?: Json;
  /** A deferred reply shows "thinking" until it is filled in or deleted. */
  isThinking: boolean;
  /** The message that `@original` names. */
  original?: DiscordMessage;
  isExpired: boolean;
  settle(): void;
}

/** One channel, thread or DM, and what people do in it. */
export class DiscordChat implements FakeChat {
  readonly id: string;
  readonly type: number;
  readonly messages: DiscordMessage[] = [];
  /** Everybody's messages, as the REST API lists them. */
  readonly history: Json[] = [];
  canPin = true;
  canOpenThreads = true;
  parent: string | undefined;
  name = "general";
  /** More of the channel object, such as `owner_id`, `permission_overwrites` or a forum's tags. */
  fields: Json = {};
  /** Who has joined a private thread. */
  readonly members: string[] = [];
  private form?: { modal: Json; from: string };
  private saying: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly fake: FakeDiscord,
    readonly channel: string,
    kind: keyof typeof CHANNEL_TYPES,
  ) {
    this.id = `discord:${channel}`;
    this.type = CHANNEL_TYPES[kind];
  }

  get guild(): string | undefined {
    return this.type === CHANNEL_TYPES.private ? undefined : GUILD;
  }

  /** A slash command resolves once it is acknowledged, or can no longer be. */
  async say(text: string, options: SayOptions = {}): Promise<void> {
    const sent = this.saying.then(async () => {
      const data = this.asSlashCommand(text, options);
      if (data && (await this.fake.gateway.isAlive())) return { answered: this.interact(2, data, options.from) };
      const mention = this.guild && !options.replyTo ? `<@${BOT.id}> ` : "";
      if (mention.length + text.length <= 2000) this.write(mention + text, options);
      else this.write(mention.trim(), options, {}, text);
      return {};
    });
    this.saying = sent;
    await (await sent).answered;
  }

  /** Posts exactly `content`, addressing nobody. `fields` override the message's, and `paste` becomes message.txt. */
  write(content: string, { from = USER, file, replyTo }: SayOptions = {}, fields: Json = {}, paste?: string): Json {
    const files = [file, paste && { name: "message.txt", bytes: Buffer.from(paste) }].filter((each) => !!each);
    const target = replyTo && (this.history.find(({ id }) => id === replyTo.id) ?? null);
    return this.publish({
      id: this.fake.nextId(),
      author: person(from),
      content,
      attachments: files.map((each) => this.upload(each)),
      flags: file?.kind === "voice" ? 1 << 13 : 0,
      mentions: content.includes(`<@${BOT.id}>`) || target?.author.id === BOT.id ? [BOT] : [],
      mention_roles: [...content.matchAll(/<@&(\d+)>/g)].map((match) => match[1]),
      ...(replyTo && {
        type: 19,
        referenced_message: target,
        message_reference: { message_id: replyTo.id, channel_id: this.channel },
      }),
      ...fields,
    });
  }

  /** A thread that a person opens from one of this channel's messages. It has that message's id. */
  threadFrom({ id }: Json, name: string): DiscordChat {
    return Object.assign(this.fake.openChat("thread", { id }), {
      name,
      parent: this.channel,
      fields: { owner_id: USER },
    });
  }

  linkTo({ id }: Json): string {
    return `https://discord.com/channels/${this.guild ?? "@me"}/${this.channel}/${id}`;
  }

  sayAsOtherBot(text: string) {
    this.write(`<@${BOT.id}> ${text}`, {}, { author: { ...person("700000000000000001"), bot: true } });
  }

  editOwn(message: Json, content: string) {
    Object.assign(message, { content, edited_timestamp: new Date().toISOString() });
    this.announce("MESSAGE_UPDATE", message);
  }

  async press(label: string, options: { from?: string; message?: SeenMessage } = {}): Promise<void> {
    const message =
      (options.message as DiscordMessage) ??
      this.messages.findLast((each) => !each.deleted && each.buttons.includes(label));
    const button = message?.components.flatMap((row) => row.components).find((each) => each.label === label);
    if (!message || !button) throw new Error(`No button is labelled ${label}`);
    const data = { component_type: 2, custom_id: button.custom_id };
    const { response, from } = await this.interact(3, data, options.from, message);
    if (response?.type === 9) this.form = { modal: response.data, from };
  }

  /** Fills in the form that the last press opened. `values` are keyed by label. */
  async submitForm(values: Record<string, string>): Promise<void> {
    if (!this.form) throw new Error("No form is open");
    const { modal, from } = this.form;
    this.form = undefined;
    const components = modal.components.map(({ label, component }: Json) => {
      if (component.required !== false && !values[label]) throw new Error(`${label} is required`);
      return { type: 18, component: { type: 4, custom_id: component.custom_id, value: values[label] ?? "" } };
    });
    await this.interact(5, { custom_id: modal.custom_id, components }, from);
  }

  /** The values offered while `typed` stands in the command's text option. */
  async autocomplete(name: string, typed: string): Promise<string[]> {
    const command = this.fake.commands?.find((each) => each.name === name);
    const option = command?.options?.find((each: Json) => each.autocomplete);
    if (!option) throw new Error(`/${name} has no autocomplete`);
    const options = [{ type: 3, name: option.name, value: typed, focused: true }];
    const { response } = await this.interact(4, { id: command.id, type: 1, name, options });
    return response.data.choices.map(({ value }: Json) => value);
  }

  deleteMessage(message: SeenMessage) {
    message.deleted = true;
    const index = this.history.findIndex(({ id }) => id === message.id);
    if (index >= 0) this.history.splice(index, 1);
  }

  /** Shows a new message from the bot. */
  show(body: Json, file?: SeenMessage["file"]): DiscordMessage {
    const flags = body.flags ?? 0;
    const message: DiscordMessage = {
      ...{ id: this.fake.nextId(), text: "", content: "", buttons: [], components: [], file, flags, nonce: body.nonce },
      ...{ loud: !(flags & SILENT), ephemeral: Boolean(flags & EPHEMERAL) },
      ...{ pinned: false, everPinned: false, edits: 0, deleted: false },
    };
    this.messages.push(message);
    this.update(message, body);
    if (!message.ephemeral) this.publish({ id: message.id, author: BOT, content: message.content, flags });
    return message;
  }

  update(message: DiscordMessage, { content = message.content, components = message.components }: Json) {
    const buttons = components.flatMap((row: Json) => row.components.map(({ label }: Json) => label));
    Object.assign(message, { content, components, buttons, text: readable(content).trim() });
    const listed = this.history.findLast(({ id }) => id === message.id);
    if (listed) listed.content = content;
  }

  /** Without the Message Content intent, what does not concern the bot arrives empty. */
  visible(message: Json, hasIntent: boolean): Json {
    const concernsBot = !this.guild || message.author.id === BOT.id || message.mentions.length > 0;
    return hasIntent || concernsBot ? message : { ...message, content: "", attachments: [], embeds: [] };
  }

  member(user: string): Json {
    return { roles: this.fake.roles.get(user) ?? [], joined_at: "2026-01-01T00:00:00Z", flags: 0 };
  }

  private publish(fields: Json): Json {
    const empty = { attachments: [], embeds: [], mentions: [], mention_roles: [], edited_timestamp: null };
    const message = { type: 0, channel_id: this.channel, timestamp: new Date().toISOString(), ...empty, ...fields };
    this.history.push(message);
    this.announce("MESSAGE_CREATE", message);
    return message;
  }

  private announce(event: string, message: Json) {
    const intents = this.fake.gateway.session?.intents ?? 0;
    if (!(intents & (this.guild ? INTENTS.guildMessages : INTENTS.directMessages))) return;
    this.fake.gateway.dispatch(event, {
      ...this.visible(message, Boolean(intents & INTENTS.messageContent)),
      channel_type: this.type,
      ...(this.guild && { guild_id: this.guild, member: this.member(message.author.id) }),
    });
  }

  private upload({ name, bytes, kind = "document" }: NonNullable<SayOptions["file"]>): Json {
    const id = this.fake.nextId();
    this.fake.uploads.set(id, bytes);
    const url = `${this.fake.origin}/attachments/${id}`;
    const voice = kind === "voice" && { duration_secs: 2, waveform: "AAAA" };
    return { id, filename: name, size: bytes.length, url, proxy_url: url, content_type: CONTENT_TYPES[kind], ...voice };
  }

  private asSlashCommand(text: string, { file, replyTo }: SayOptions): Json {
    const [, name, value = ""] = /^\/(\S+)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
    const command = this.fake.commands?.find((each) => each.name === name);
    const [textOption, fileOption] = [3, 11].map((type) => command?.options?.find((each: Json) => each.type === type));
    if (!command || replyTo || value.length > 6000 || (value && !textOption) || (file && !fileOption)) return undefined;
    const attachment = file && this.upload(file);
    const options = [
      ...(value ? [{ type: 3, name: textOption.name, value }] : []),
      ...(attachment ? [{ type: 11, name: fileOption.name, value: attachment.id }] : []),
    ];
    const resolved = attachment && { attachments: { [attachment.id]: attachment } };
    return { id: command.id, type: 1, name, options: options.length > 0 ? options : undefined, resolved };
  }

  private interact(type: number, data: Json, from = USER, pressed?: DiscordMessage): Promise<Interaction> {
    const { gateway, interactions, violations } = this.fake;
    const { socket } = gateway;
    const id = this.fake.nextId();
    const token = `interaction-token-${id}`;
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        if (socket && gateway.socket === socket) violations.push(`Interaction ${id} was not acknowledged within 3 s`);
        settle();
      }, ACKNOWLEDGE_MS).unref();
      const settle = () => {
        clearTimeout(timer);
        socket?.off("close", settle);
        resolve(interaction);
      };
      const interaction: Interaction = {
        ...{ id, token, type, chat: this, from, createdAt: Date.now(), original: pressed },
        ...{ isThinking: false, isExpired: false, settle },
      };
      socket?.on("close", settle);
      interactions.push(interaction);
      gateway.dispatch("INTERACTION_CREATE", {
        ...{ id, token, type, data, application_id: APPLICATION, version: 1, locale: "en-GB", app_permissions: "0" },
        ...{ entitlements: [], authorizing_integration_owners: {}, attachment_size_limit: 20_000_000 },
        channel_id: this.channel,
        channel: { id: this.channel, type: this.type },
        message: pressed && {
          id: pressed.id,
          channel_id: this.channel,
          type: 0,
          author: BOT,
          content: pressed.content,
        },
        ...(this.guild
          ? { guild_id: this.guild, member: { ...this.member(from), user: person(from), permissions: "0" } }
          : { user: person(from) }),
      });
    });
  }
}

function person(id: string): Json {
  return { id, username: `user${id.slice(-4)}`, global_name: null, discriminator: "0", avatar: null };
}
