import { stat } from "node:fs/promises";
import { type Api, InputFile } from "grammy";
import type { InlineKeyboardButton, InlineKeyboardMarkup, Message, MessageEntity } from "grammy/types";
import type { Log } from "../../util/log.ts";
import { head } from "../../util/text.ts";
import { type Button, DeliveryError, type Outgoing, type SendChunk } from "../adapter.ts";
import { MEGABYTE } from "../http.ts";
import { Allowance, type Call, isGroup } from "./allowance.ts";
import { describe, isAnswer, oneWaitPerChat, targetOf, toDeliveryError } from "./api.ts";
import { withoutPings } from "./mentions.ts";
import { type Chunk, MAX_TEXT, renderTelegram } from "./render.ts";
import { markButtons, renderForTask } from "./shared-chat.ts";
import { messageIdOf } from "./translator.ts";

const MAX_UPLOAD_BYTES = 50 * MEGABYTE;
const MAX_PHOTO_BYTES = 10 * MEGABYTE;
const PHOTO = /\.(png|jpe?g|webp)$/i;
const MAX_CAPTION = 1024;
const MAX_BUTTON_ANSWER = 200;
const MAX_WAITING_NOTICES = 100;
const MAX_BUTTONS_PER_ROW = 3;
/** About what a phone shows across one row of buttons before it cuts the labels. */
const ROW_CHARACTERS = 33;
const NO_PREVIEW = { link_preview_options: { is_disabled: true } };

type Extras = Pick<
  NonNullable<Parameters<Api["sendMessage"]>[2]>,
  "message_thread_id" | "disable_notification" | "reply_parameters" | "reply_markup"
>;

export class Sender {
  private readonly allowance?: Allowance;
  private waitingNotices = 0;

  constructor(
    private readonly api: Api,
    private readonly uploads: Api,
    private readonly options: { log: Log; pacing: boolean },
  ) {
    const waits = oneWaitPerChat();
    for (const { config } of [api, uploads]) config.use(waits);
    if (options.pacing) this.allowance = new Allowance();
  }

  prepare(chatId: string, message: Outgoing): SendChunk[] {
    const { loud, buttons, file, answers } = message;
    const { chat, topic, task } = targetOf(chatId);
    const chunks = chunksOf(message, task);
    const isCaption = file && chunks.length === 1 && chunks.every(({ text }) => text.length <= MAX_CAPTION);
    const caption = isCaption ? chunks.pop() : undefined;
    const call = answers ? "answer" : "message";
    const sends = chunks.map((chunk) => (extras: Extras) => this.sendText(chat, call, chunk, extras));
    if (file) sends.push((extras) => this.sendFile(chat, call, file, caption, extras));
    // In a group, the reply shows whose message this answers.
    const repliesTo = isGroup(chat) && answers ? messageIdOf(answers) : undefined;
    return sends.map((send, index) => async () => {
      const extras: Extras = { message_thread_id: topic, disable_notification: !loud || index > 0 };
      if (index === 0 && repliesTo)
        extras.reply_parameters = { message_id: repliesTo, allow_sending_without_reply: true };
      if (index === sends.length - 1) extras.reply_markup = keyboardOf(buttons, task);
      return String((await send(extras).catch(failDelivery)).message_id);
    });
  }

  isCongested(chatId: string): boolean {
    return this.allowance?.isCongested(targetOf(chatId).chat) ?? false;
  }

  expectAnswer(chatId: string): void {
    this.allowance?.expectAnswer(targetOf(chatId).chat);
  }

  async edit(chatId: string, messageId: string, card: Outgoing): Promise<void> {
    const { chat, task } = targetOf(chatId);
    const [chunk = { text: "", entities: [] }] = chunksOf(card, task);
    const extras = { reply_markup: keyboardOf(card.buttons, task), ...NO_PREVIEW };
    await withEntities(chunk, async (entities) => {
      await this.allowance?.take(chat, "card");
      return this.api.editMessageText(chat, Number(messageId), chunk.text, { entities, ...extras });
    }).catch(failUnlessUnchanged);
  }

  async setButtons(chatId: string, messageId: string, buttons: Button[]): Promise<void> {
    const { chat, task } = targetOf(chatId);
    await this.allowance?.take(chat, "card");
    await this.api
      .editMessageReplyMarkup(chat, Number(messageId), { reply_markup: keyboardOf(buttons, task) })
      .catch(failUnlessUnchanged);
  }

  async pin(chatId: string, messageId: string, pinned: boolean): Promise<void> {
    const { chat } = targetOf(chatId);
    await this.allowance?.take(chat, "card");
    const call = pinned
      ? this.api.pinChatMessage(chat, Number(messageId), { disable_notification: true })
      : this.api.unpinChatMessage(chat, Number(messageId));
    await call.catch((error) => toDeliveryError(error).problem.kind === "rejected" || failDelivery(error));
  }

  async typing(chatId: string): Promise<void> {
    const { chat, topic } = targetOf(chatId);
    await this.api.sendChatAction(chat, "typing", { message_thread_id: topic }).catch(failDelivery);
  }

  /** Sends a plain message in the background, without retrying. */
  notify(chatId: string, notice: string): void {
    if (this.waitingNotices >= MAX_WAITING_NOTICES) return;
    const { chat, topic } = targetOf(chatId);
    this.waitingNotices++;
    this.sendText(chat, "answer", { text: head(notice, MAX_TEXT), entities: [] }, { message_thread_id: topic })
      .catch((error) => this.options.log.warn({ error: describe(error) }, "A Telegram notice was not delivered"))
      .finally(() => this.waitingNotices--);
  }

  /** Stops the button's spinner, in the background. An alert stays until it is dismissed. */
  answerButton(queryId: string, notice?: string, isAlert = true): void {
    this.api
      .answerCallbackQuery(queryId, notice ? { text: head(notice, MAX_BUTTON_ANSWER), show_alert: isAlert } : {})
      .catch((error) => this.options.log.debug({ error: describe(error) }, "A Telegram button press was not answered"));
  }

  private sendText(chat: number, call: Call, chunk: Chunk, extras: Extras): Promise<Message> {
    return withEntities(chunk, async (entities) => {
      await this.allowance?.take(chat, call);
      return this.api.sendMessage(chat, chunk.text, { entities, ...extras, ...NO_PREVIEW });
    });
  }

  private async sendFile(
    chat: number,
    call: Call,
    { path, name, isForViewing }: NonNullable<Outgoing["file"]>,
    caption: Chunk | undefined,
    extras: Extras,
  ): Promise<Message> {
    const found = await stat(path).catch(() => undefined);
    if (!found?.isFile()) throw new DeliveryError(`${name} no longer exists`, { kind: "rejected" });
    if (found.size === 0 || found.size > MAX_UPLOAD_BYTES) {
      throw new DeliveryError(`Telegram takes files of 1 byte to 50 MB, and ${name} is not one`, { kind: "rejected" });
    }
    return withEntities(caption ?? { text: "", entities: [] }, async (entities) => {
      await this.allowance?.take(chat, call);
      // grammY writes the name into a multipart header unquoted.
      const file = new InputFile(path, name.replace(/[\p{Cc}";\\]/gu, "_"));
      const fields = { caption: caption?.text, caption_entities: entities, ...extras };
      const asDocument = (): Promise<Message> => this.uploads.sendDocument(chat, file, fields);
      if (!isForViewing || !PHOTO.test(name) || found.size > MAX_PHOTO_BYTES) return asDocument();
      // Telegram refuses a photo that is unreadable or very tall, such as a screenshot of a whole page.
      return this.uploads
        .sendPhoto(chat, file, fields)
        .catch((error) => (isAnswer(error, 400, /photo|image/i) ? asDocument() : Promise.reject(error)));
    });
  }
}

/** Makes the call with the chunk's formatting. If Telegram rejects the formatting, retries as plain text. */
async function withEntities<T>({ text, entities }: Chunk, call: (entities: MessageEntity[]) => Promise<T>): Promise<T> {
  try {
    return await call(withoutPings(text, entities));
  } catch (error) {
    if (!isAnswer(error, 400, /entit(y|ies)|\bURL\b/i)) throw error;
    return call(withoutPings(text, []));
  }
}

function failDelivery(error: unknown): never {
  throw toDeliveryError(error);
}

function failUnlessUnchanged(error: unknown): void {
  if (!isAnswer(error, 400, /not modified/)) failDelivery(error);
}

function chunksOf(message: Outgoing, task: number | undefined): Chunk[] {
  return task ? renderForTask(message, task) : renderTelegram(message.markdown);
}

function keyboardOf(buttons: Button[] | undefined, task: number | undefined): InlineKeyboardMarkup | undefined {
  const rows: InlineKeyboardButton[][] = [];
  for (const { label, data } of markButtons(buttons ?? [], task).filter(({ opensForm }) => !opensForm)) {
    const button = { text: label, callback_data: data };
    const widened = [...(rows.at(-1) ?? []), button];
    // The buttons of a row are equally wide, so the longest label decides.
    const fits = widened.every(({ text }) => text.length * widened.length <= ROW_CHARACTERS);
    if (rows.length > 0 && fits && widened.length <= MAX_BUTTONS_PER_ROW) rows.at(-1)?.push(button);
    else rows.push([button]);
  }
  return rows.length > 0 ? { inline_keyboard: rows } : undefined;
}
