import type { FakeDiscord } from "../../test/support/fake-discord.ts";
import type { FakeChat } from "../../test/support/platform.ts";
import { until } from "../../test/support/until.ts";
import { AWAY, type ChatLog, goalsOf, MOVED, RESUME, type Sent, unanswered } from "./count.ts";
import { MARKS_FILE } from "./model.ts";
import type { Random } from "./random.ts";

/** Ends a message with buttons in a Discord server, such as an answer that has changed files outside a goal. */
const MENTION = /\n<@\d+>$/;
/** Questions go before goals, so without a limit a slow machine would run nothing else. */
const QUESTIONS_PER_GOAL = 3;
const PERCENT_ASKING = 4;
const PERCENT_MOVING_BETWEEN_GOALS = 30;
const PERCENT_LEAVING_AWAY_MACHINE = 3;
/** A turn makes two marks, so the gate fails at least once. */
const MARKS_PER_GOAL = 3;
const WARNING_PATIENCE_MS = 20_000;

const isOver = (state = "achieved"): boolean => state === "achieved" || state === "cleared";

/** A person who knows only what the chat shows, and who writes whether or not the bot is up. */
export class User {
  private readonly chat: FakeChat;
  private readonly discord: FakeDiscord;
  private readonly random: Random;
  private readonly nextNumber: () => number;
  private readonly sent: Sent[] = [];
  private isTyping = false;
  private questionsLeft = 0;
  /** Where the chat may be moved. Empty in a run without machines. */
  machines: string[] = [];
  private owner = "gateway";
  /** Where it has been asked to go since it last arrived somewhere. A slash command that seems to fail may still run. */
  private targets: string[] = [];
  private heardUpTo = 0;

  constructor(chat: FakeChat, discord: FakeDiscord, random: Random, nextNumber: () => number) {
    this.chat = chat;
    this.discord = discord;
    this.random = random;
    this.nextNumber = nextNumber;
  }

  get log(): ChatLog {
    const heard = this.chat.messages
      .map(({ text }) => text.replace(MENTION, ""))
      .filter((text) => !text.startsWith("🎯"));
    return { platform: this.chat.id.split(":")[0], sent: this.sent, heard };
  }

  get isContent(): boolean {
    const { log } = this;
    return !this.isTyping && unanswered(log).length === 0 && isOver(goalsOf(log).at(-1)?.state);
  }

  hasSent(topic: string): boolean {
    return this.sent.some(({ text }) => text.split(" ").includes(topic));
  }

  /** Whether the chat may be on that machine now. Once it has been seen on the next, the last one may do no more. */
  isServedBy(machine: string): boolean {
    const { heard } = this.log;
    for (const place of [...heard.slice(this.heardUpTo).map((text) => MOVED.exec(text)?.[1] ?? ""), machine]) {
      if (place === this.owner || !this.targets.includes(place)) continue;
      this.owner = place;
      this.targets = this.targets.slice(this.targets.indexOf(place) + 1);
    }
    this.heardUpTo = heard.length;
    return machine === this.owner;
  }

  move(machine = this.random.pick(this.machines)): void {
    this.isServedBy(this.owner);
    if (machine !== this.owner || this.targets.length > 0) this.targets.push(machine);
    void this.send(`/machine ${machine}`);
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
    const state = goalsOf(log).at(-1)?.state;
    if (open.some(({ text }) => text.startsWith("/"))) return;
    if (state === "told") void this.send(RESUME);
    else if (!startsMore) return;
    else if (this.wantsToMove(isOver(state) && open.length === 0)) this.move();
    else if (isOver(state) && open.length === 0) this.setGoal();
    else if (state === "running" && this.questionsLeft > 0 && this.random.percent(PERCENT_ASKING)) this.ask();
  }

  private wantsToMove(isBetweenGoals: boolean): boolean {
    if (this.machines.length === 0) return false;
    if (isBetweenGoals) return this.random.percent(PERCENT_MOVING_BETWEEN_GOALS);
    const news = this.log.heard.findLast((text) => !text.includes("may still be at work")) ?? "";
    return AWAY.test(news) && this.random.percent(PERCENT_LEAVING_AWAY_MACHINE);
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
    const warning = interaction?.original?.text.includes("not stored yet") ? interaction.original : undefined;
    // The warning says to wait and see whether it goes.
    if (warning) await until(() => warning.deleted, "the warning to go", WARNING_PATIENCE_MS).catch(() => {});
    sent.failedVisibly = interaction && (!interaction.response || (warning && !warning.deleted));
    this.isTyping = false;
  }
}
