import type { FakeDiscord } from "../../test/support/fake-discord.ts";
import type { FakeChat } from "../../test/support/platform.ts";
import { type ChatLog, goalsOf, RESUME, type Sent, unanswered } from "./count.ts";
import { MARKS_FILE } from "./model.ts";
import type { Random } from "./random.ts";

/** Questions go before goals, so without a limit a slow machine would run nothing else. */
const QUESTIONS_PER_GOAL = 3;
const PERCENT_ASKING = 4;
/** A turn makes two marks, so the gate fails at least once. */
const MARKS_PER_GOAL = 3;

/** A person who knows only what the chat shows, and who writes whether or not the bot is up. */
export class User {
  private readonly chat: FakeChat;
  private readonly discord: FakeDiscord;
  private readonly random: Random;
  private readonly nextNumber: () => number;
  private readonly sent: Sent[] = [];
  private isTyping = false;
  private questionsLeft = 0;

  constructor(chat: FakeChat, discord: FakeDiscord, random: Random, nextNumber: () => number) {
    this.chat = chat;
    this.discord = discord;
    this.random = random;
    this.nextNumber = nextNumber;
  }

  get log(): ChatLog {
    const heard = this.chat.messages.map(({ text }) => text).filter((text) => !text.startsWith("🎯"));
    return { platform: this.chat.id.split(":")[0], sent: this.sent, heard };
  }

  get isContent(): boolean {
    const { log } = this;
    return !this.isTyping && unanswered(log).length === 0 && (goalsOf(log).at(-1)?.state ?? "achieved") === "achieved";
  }

  ask(): void {
    this.questionsLeft--;
    void this.send(`ask-${this.nextNumber()}`);
  }

  /** Always resumes a paused goal. Asks questions and sets goals only if `startsMore`. */
  act(startsMore: boolean): void {
    if (this.isTyping) return;
    const { log } = this;
    const open = unanswered(log);
    const state = goalsOf(log).at(-1)?.state ?? "achieved";
    if (open.some(({ text }) => text.startsWith("/"))) return;
    if (state === "told") void this.send(RESUME);
    else if (!startsMore) return;
    else if (state === "achieved" && open.length === 0) this.setGoal();
    else if (state === "running" && this.questionsLeft > 0 && this.random.percent(PERCENT_ASKING)) this.ask();
  }

  private setGoal(): void {
    this.questionsLeft = QUESTIONS_PER_GOAL;
    const job = `job-${this.nextNumber()}`;
    void this.send(`/goal ${job} needs marks\ngate: test $(grep -c ${job}-mark ${MARKS_FILE}) -ge ${MARKS_PER_GOAL}`);
  }

  private async send(text: string): Promise<void> {
    const sent: Sent = { text, at: this.log.heard.length };
    const earlier = this.discord.interactions.length;
    this.sent.push(sent);
    this.isTyping = true;
    await this.chat.say(text);
    const interaction = this.discord.interactions.slice(earlier).find(({ chat }) => chat === this.chat);
    sent.failedVisibly = interaction && !interaction.response;
    this.isTyping = false;
  }
}
