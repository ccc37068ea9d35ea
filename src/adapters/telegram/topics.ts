import type { Api } from "grammy";
import { Refusal } from "../../util/errors.ts";
import { head } from "../../util/text.ts";
import type { Thread } from "../adapter.ts";
import { chatIdOf, describe, isAnswer, targetOf } from "./api.ts";

const MAX_NAME = 128;
const ADVICE = {
  private: "Turn on Threaded Mode for the bot in @BotFather, under Bot Settings, or use a group with topics.",
  group: "Turn on Topics in the group's settings, and make the bot an admin that may manage topics.",
};

export async function openTopic(api: Api, chatId: string, title: string): Promise<Thread> {
  const { chat } = targetOf(chatId);
  const { message_thread_id: topic } = await api.createForumTopic(chat, head(title, MAX_NAME)).catch((error) => {
    if (!isAnswer(error, 400) && !isAnswer(error, 403)) throw new Error(`${describe(error)}. Try again.`);
    throw new Refusal(`No topic can be made here (${describe(error)}). ${chat < 0 ? ADVICE.group : ADVICE.private}`);
  });
  // Only a supergroup's topics have links, under its id without the -100.
  const link = chat < 0 ? `[its topic](https://t.me/c/${String(chat).slice(4)}/${topic})` : "its topic";
  return { chat: chatIdOf(chat, topic), link };
}
