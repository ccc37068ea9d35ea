import { setRecent } from "../../util/recent.ts";
import { Pacer } from "../pacer.ts";

/** Kept for the end of a goal: the last reply, the verdict, the card's edit and the unpinning. */
const RESERVED_GROUP_CALLS = 4;
/** Long enough for a command to run. A later answer still has its share, but does not hurry what is before it. */
const ANSWER_DUE_MS = 5000;
const MAX_AWAITING_CHATS = 10_000;

/** An `answer` is a message that a user waits for. A `card` is any edit or pin. */
export type Call = "answer" | "message" | "card";

/**
 * Telegram allows about 1 message a second in a chat, 20 a minute in a group and 30 a second in all. Going first in
 * the queue would not help an answer once a burst has used up the second, so other calls get only a share of it.
 */
export class Allowance {
  private readonly privateChats = new Pacer(5, 5000);
  private readonly groups = new Pacer(10, 31_000);
  /** Each of these three is a share of the next. Cards can wait best, since one edit shows many changes. */
  private readonly cards = new Pacer(8, 1000);
  private readonly unasked = new Pacer(16, 1000);
  private readonly all = new Pacer(25, 1000);
  /** Until when each chat expects an answer. */
  private readonly awaiting = new Map<string, number>();
  private readonly queued = new Set<{ chat: number; hurry(): void }>();

  /** A group has one allowance over all its topics. In a private chat, card updates do not delay replies. */
  async take(chat: number, call: Call): Promise<void> {
    await (isGroup(chat) ? this.groups.wait(`${chat}`) : this.privateChats.wait(`${chat} ${call === "card"}`));
    if (call === "answer") this.awaiting.delete(`${chat}`);
    else if (call === "card") await this.cards.wait("").then(() => this.unasked.wait(""));
    else if (Date.now() >= (this.awaiting.get(`${chat}`) ?? 0)) await this.waitUnlessHurried(chat);
    await this.all.wait("");
  }

  /** A chat's messages are sent in order, so those before the answer must be as quick as the answer. */
  expectAnswer(chat: number): void {
    setRecent(this.awaiting, `${chat}`, Date.now() + ANSWER_DUE_MS, MAX_AWAITING_CHATS);
    for (const message of this.queued) if (message.chat === chat) message.hurry();
  }

  isCongested(chat: number): boolean {
    return this.groups.room(`${chat}`) <= RESERVED_GROUP_CALLS;
  }

  private waitUnlessHurried(chat: number): Promise<void> {
    return new Promise((resolve) => {
      const hurry = (): void => {
        this.queued.delete(message);
        resolve();
      };
      const message = { chat, hurry };
      this.queued.add(message);
      void this.unasked.wait("").then(hurry);
    });
  }
}

export function isGroup(chat: number): boolean {
  return chat < 0;
}
