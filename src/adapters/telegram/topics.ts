import type { Api } from "grammy";
import { Refusal } from "../../util/errors.ts";
import { setRecent } from "../../util/recent.ts";
import { head } from "../../util/text.ts";
import type { Thread } from "../adapter.ts";
import { chatIdOf, describe, isAnswer, targetOf, taskIdOf } from "./api.ts";
import { tagOf } from "./shared-chat.ts";

const MAX_NAME = 128;
const REMEMBERED_CHATS = 1000;
const SHARED_HINT = "Its messages come here. Reply to one of them to reach it.";
/** The fix for each refusal that has one. Telegram's own words name any other cause. */
const FIXES: [RegExp, string][] = [
  [
    /not a forum|FORUM_MISSING/i,
    "Turn on Topics in the group's settings, and make the bot an admin that may manage topics.",
  ],
  [/rights|ADMIN_REQUIRED/i, "Make the bot an admin that may manage topics."],
];

/** Gives each task a chat: a topic, or in a private chat without Threaded Mode a numbered share of that chat. */
export class Topics {
  /** By private chat. A number is taken from here on, though its task begins only once it has a checkout. */
  private readonly lastTasks = new Map<string, number>();

  constructor(
    private readonly api: Api,
    private readonly isTask: (chatId: string) => boolean,
  ) {}

  async open(chatId: string, title: string): Promise<Thread> {
    const { chat } = targetOf(chatId);
    try {
      const { message_thread_id: topic } = await this.api.createForumTopic(chat, head(title, MAX_NAME));
      // Only a supergroup's topics have links, under its id without the -100.
      const link = chat < 0 ? `[its topic](https://t.me/c/${String(chat).slice(4)}/${topic})` : "its topic";
      return { chat: chatIdOf(chat, topic), link };
    } catch (error) {
      if (chat > 0 && isAnswer(error, 400)) return this.share(chat);
      if (!isAnswer(error, 400) && !isAnswer(error, 403)) throw new Error(`${describe(error)}. Try again.`);
      const [, fix = ""] = FIXES.find(([cause]) => cause.test(describe(error))) ?? [];
      throw new Refusal(`No topic can be made here (${describe(error)}). ${fix}`.trim());
    }
  }

  private share(chat: number): Thread {
    let task = (this.lastTasks.get(String(chat)) ?? 0) + 1;
    while (this.isTask(taskIdOf(chat, task))) task++;
    setRecent(this.lastTasks, String(chat), task, REMEMBERED_CHATS);
    return { chat: taskIdOf(chat, task), link: tagOf(task), hint: SHARED_HINT };
  }
}
