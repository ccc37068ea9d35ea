import { setTimeout as sleep } from "node:timers/promises";
import { type Adapter, DeliveryError, type Outgoing } from "../adapters/adapter.ts";
import { controlsFor } from "../chat/buttons.ts";
import type { Chat } from "../chat/chat.ts";
import type { ChatRecord } from "../chat/record.ts";
import { features } from "../features/list.ts";
import { type Goal, isLive } from "../goal/goal.ts";
import { describeCard } from "../goal/views/status.ts";
import { literal } from "../util/markdown.ts";
import { randomId } from "../util/text.ts";
import { readPlan } from "../work/files/scratchpad.ts";
import type { Folder } from "../work/folder.ts";
import type { Activity } from "./activity.ts";
import type { Parts } from "./parts.ts";

/** Leaves most of a Telegram group's 20 calls a minute to messages. */
const PACED_INTERVAL_MS = 10_000;
const UNPACED_INTERVAL_MS = 500;
const CLOCK_TICK_MS = 60_000;
const FAILURES_IN_A_ROW = 5;
/** How often a card that failed that many times is taken up again, each time after twice as long. */
const LATER_ROUNDS = 10;

interface CardParts extends Pick<Parts, "settings" | "log"> {
  activity: Activity;
  folder: Folder;
  closed: AbortSignal;
  onChange(): void;
}

type Cards = NonNullable<Adapter["cards"]>;
type Posted = NonNullable<ChatRecord["card"]>;

/** Keeps one pinned message per goal up to date. Changes that come faster than it may edit are shown as one. */
export class Card {
  isBusy = false;
  /** What the card was last drawn from. */
  private drawn: { goal?: Goal; address: string; activity?: string; at: number; markdown?: string } | undefined;
  private timer: { handle: NodeJS.Timeout; due: number } | undefined;
  /** The same for every attempt at one post, so that a platform can drop a repeat. */
  private postId = randomId();
  private failedRounds = 0;

  constructor(
    private readonly chat: Chat,
    private readonly adapter: Adapter,
    private readonly parts: CardParts,
  ) {}

  poke(): void {
    const { cards } = this.adapter;
    const due = this.parts.closed.aborted ? undefined : this.dueAt();
    if (!cards || this.isBusy || due === this.timer?.due) return;
    clearTimeout(this.timer?.handle);
    this.timer =
      due === undefined ? undefined : { due, handle: setTimeout(() => this.refresh(cards), due - Date.now()).unref() };
  }

  /** This stays true during a shutdown, so that the chat stays listed and the next start draws the card. */
  get isDue(): boolean {
    return this.adapter.cards !== undefined && this.dueAt() !== undefined;
  }

  private dueAt(): number | undefined {
    const { record } = this.chat;
    const activity = this.parts.activity.text;
    const { goal, card } = record;
    if (record.unreachable || (!card && !isLive(goal))) return undefined;
    // The acknowledgement comes first.
    if (card?.goalId !== goal?.id && record.outbox.some((entry) => entry.loud)) return undefined;
    const { drawn } = this;
    if (!drawn || !this.isRoutine()) return 0;
    const interval = this.parts.settings.sendPacing ? PACED_INTERVAL_MS : UNPACED_INTERVAL_MS;
    if (drawn.goal?.updatedAt !== goal?.updatedAt || (isLive(goal) && drawn.activity !== activity)) {
      return drawn.at + interval;
    }
    if (isLive(goal)) return drawn.at + CLOCK_TICK_MS;
    // Nothing else would correct the card of a goal that ended during an outage.
    const { failedRounds } = this;
    return failedRounds > 0 && failedRounds <= LATER_ROUNDS ? drawn.at + interval * 2 ** failedRounds : undefined;
  }

  /** Only progress has changed since the card was drawn, and that can wait. */
  private isRoutine(): boolean {
    const { drawn, chat } = this;
    const { goal } = chat.record;
    return drawn?.address === chat.address && drawn.goal?.id === goal?.id && drawn.goal?.status === goal?.status;
  }

  private async refresh(cards: Cards): Promise<void> {
    this.timer = undefined;
    this.isBusy = true;
    if (!this.isRoutine()) this.failedRounds = 0;
    this.failedRounds = (await this.drawWithRetries(cards)) ? 0 : this.failedRounds + 1;
    if (this.parts.closed.aborted) this.drawn = undefined;
    this.isBusy = false;
    this.parts.onChange();
  }

  /** False when it is worth trying again later. */
  private async drawWithRetries(cards: Cards): Promise<boolean> {
    for (let failures = 0; failures < FAILURES_IN_A_ROW && !this.parts.closed.aborted; failures++) {
      try {
        await this.draw(cards);
        return true;
      } catch (err) {
        this.parts.log.warn({ err, chat: this.chat.id }, "The goal's card was not updated");
        const problem = err instanceof DeliveryError ? err.problem : { kind: "retry", afterMs: undefined };
        if (problem.kind !== "retry") return true;
        await sleep(problem.afterMs ?? 500 * 2 ** failures, undefined, { signal: this.parts.closed }).catch(() => {});
      }
    }
    return false;
  }

  private async draw(cards: Cards): Promise<void> {
    const { chat } = this;
    const { goal } = chat.record;
    const [before, activity] = [this.drawn, this.parts.activity.text];
    if (before?.markdown && isLive(goal) && this.isRoutine() && this.adapter.isCongested?.(chat.address)) {
      before.at = Date.now();
      return;
    }
    this.drawn = { goal, address: chat.address, activity, at: Date.now() };
    let { card } = chat.record;
    if (card && card.goalId !== goal?.id) {
      const past = chat.record.pastGoals[0];
      const markdown = past ? `🎯 **${literal(past.objective)}**\nStatus: ${past.status}` : "This goal is over.";
      await this.edit(cards, card.messageId, { id: this.postId, markdown, loud: false });
      card = await this.retire(cards, card);
    }
    if (!goal || (!card && !isLive(goal))) return;

    // Until the first turn begins, the plan is still the previous goal's.
    const hasBegun = goal.step?.kind !== "turn" || goal.step.cause !== "start";
    const plan = hasBegun ? await this.parts.folder.workspace().then(readPlan, () => "") : "";
    const markdown = describeCard(goal, isLive(goal) ? activity : undefined, plan, Date.now());
    const message = { id: this.postId, markdown, loud: false, buttons: controlsFor(goal, chat.record, features) };
    if (card && markdown !== before?.markdown && !(await this.edit(cards, card.messageId, message))) {
      card = await this.retire(cards, card);
      if (!isLive(goal)) return;
    }
    card ??= await this.post(goal, message);
    this.drawn.markdown = markdown;
    const pinned = goal.status !== "aborted";
    if (goal.status === "complete") return this.retire(cards, card);
    if (card.pinned === pinned) return;
    await cards.pin(chat.address, card.messageId, pinned);
    await this.store({ ...card, pinned });
  }

  /** False when the message is gone or too old to edit. */
  private async edit(cards: Cards, messageId: string, message: Outgoing): Promise<boolean> {
    try {
      await cards.edit(this.chat.address, messageId, message);
      return true;
    } catch (error) {
      if (error instanceof DeliveryError && error.problem.kind === "rejected") return false;
      throw error;
    }
  }

  private async post(goal: Goal, message: Outgoing): Promise<Posted> {
    const messageId = (await this.adapter.prepare(this.chat.address, message)[0]?.()) ?? "";
    const card = { goalId: goal.id, messageId, pinned: false };
    await this.store(card);
    this.postId = randomId();
    return card;
  }

  private async retire(cards: Cards, card: Posted): Promise<undefined> {
    // A crash can come between a pin and its record, so that is not trusted. A deleted message needs no unpinning.
    await cards.pin(this.chat.address, card.messageId, false).catch((error) => {
      if (error instanceof DeliveryError && error.problem.kind === "retry") throw error;
    });
    await this.store(undefined);
  }

  private store(card: Posted | undefined): Promise<void> {
    return this.chat.update(({ record }) => {
      record.card = card;
    });
  }
}
