import type { MessageEvent } from "../adapters/web/view.ts";
import { advance } from "../goal/advance.ts";
import type { GoalEvent, Say } from "../goal/events.ts";
import { type Goal, isLive, isUnfinished, tokenBudget } from "../goal/goal.ts";
import { UNLIMITED } from "../goal/terms.ts";
import type { Trace } from "../goal/trace.ts";
import type { Mask } from "../util/secrets.ts";
import { oneLine, tail } from "../util/text.ts";
import { button, controlsFor, offerOptions } from "./buttons.ts";
import { type ArchivedGoal, type ChatEvent, KEPT_PAST_GOALS, tracedCalls } from "./logs.ts";
import { type ChatRecord, type InboxEntry, isAside, type OpenRequest, type OutboxEntry } from "./record.ts";

/** Few, so that an answer or a verdict never waits long behind them. */
const MAX_WAITING_PROGRESS = 3;
const TRACED_REPLY_LENGTH = 4000;

type TurnOutcome = Pick<Trace, "ending"> & Partial<Pick<Trace, "reply" | "calls" | "before" | "after">>;
type PostOptions = { tone?: Say["tone"] } & Pick<
  OutboxEntry,
  "buttons" | "file" | "isApology" | "footer" | "mention" | "advice"
>;

/** A copy of a chat's record that is being edited, and the log entries to be stored with it. It does no I/O. */
export class Edit {
  readonly record: ChatRecord;
  readonly events: { sequence: number; event: ChatEvent }[] = [];
  readonly traces: { sequence: number; trace: Trace }[] = [];
  readonly goals: { sequence: number; archived: ArchivedGoal }[] = [];
  readonly posted: string[] = [];
  /** Run once the edit is stored, and never if it is not. */
  readonly afterSave: (() => void)[] = [];
  /** What the gates or the judge found, to be added to the goal's last trace. Its `tokens` are added to the turn's. */
  findings: Partial<Trace> | undefined;
  /** The incoming message that loud posts answer. */
  answers: string | undefined;
  /** The names of the files on the message that is being taken in. */
  attached: string[] | undefined;

  constructor(
    record: ChatRecord,
    readonly now: number,
    readonly newId: () => string,
    private readonly mask: Mask,
  ) {
    this.record = structuredClone(record);
  }

  /** Advances the goal and carries out the effects. */
  apply(event: GoalEvent): void {
    const before = this.record.goal;
    const { goal, effects, queue, next } = advance(before, event, this.now, this.record.nextGoals);
    Object.assign(this.record, { goal, nextGoals: queue });
    if (before?.id !== goal?.id) this.forget(before);
    for (const effect of effects) {
      if (effect.type === "say") this.say(effect, before?.status !== goal?.status && !isLive(goal));
      else this.log("goal/change", { change: effect.change, ...summaryOf(effect.goal) });
    }
    if (goal && goal.id !== before?.id) this.log("goal_started", summaryOf(goal));
    if (goal && goal.spent.turns > (before?.spent.turns ?? 0)) this.log("goal_round", summaryOf(goal));
    if (before && isLive(before) && !isLive(goal)) {
      this.log("goal_finished", goal ? summaryOf(goal) : { ...summaryOf(before), status: "cleared" });
    }
    if (next) this.apply(next);
    else if (isUnfinished(before) && goal?.status === "complete") this.updatePullRequest(goal);
  }

  /** A new proof of a goal whose pull request is being followed goes to the same branch. */
  private updatePullRequest({ id, startedBy }: Goal): void {
    const { shipment, inbox } = this.record;
    if (shipment?.goalId === id && shipment.following) inbox.push(this.ownCommand("/ship", startedBy));
  }

  /** An inbox entry for a command that Goalpost sends itself, on behalf of `user`. */
  ownCommand(text: string, user: string): InboxEntry {
    const sender = { id: user, name: "Goalpost" };
    return { id: `own-${this.newId()}`, chat: "", sender, text, isPrivate: false, isCommand: true, isAutomatic: true };
  }

  /** Puts a message in the outbox. It is loud unless a quieter tone is given. */
  post(text: string, { tone = "alert", ...extras }: PostOptions = {}): void {
    const { record } = this;
    const markdown = this.mask(text);
    const loud = tone === "alert";
    this.posted.push(markdown);
    const { buttons, file } = extras;
    const fileId = file?.path.split("/").at(-1);
    this.logMessage({ from: "bot", text: markdown, loud, buttons, file: file?.name, fileId });
    const isProgress = tone === "progress";
    if (isProgress && record.quiet) return;
    const answers = loud ? this.answers : undefined;
    const mention = loud && !record.isPrivate ? (extras.mention ?? this.whoWaits(Boolean(buttons?.length))) : undefined;
    const message = { id: this.newId(), markdown, loud, answers, ...extras, mention };
    record.outbox.push({ ...message, isProgress, createdAt: this.now, stepsSent: 0 });
    // The first entry may be on its way already.
    const stale = record.outbox.filter((entry, index) => entry.isProgress && index > 0).slice(0, -MAX_WAITING_PROGRESS);
    record.outbox = record.outbox.filter((entry) => !stale.includes(entry));
  }

  /** Whoever has just written is looking, so a reply mentions nobody, unless a turn ends in a choice for them. */
  private whoWaits(offersChoice: boolean): string | undefined {
    const { goal, turn, inbox } = this.record;
    if (this.answers && (!offersChoice || inbox.some(({ id }) => id === this.answers))) return undefined;
    return isAside(turn) ? turn?.message?.sender : goal?.startedBy;
  }

  /** Notes that a command waits for approval, or without `request` that none does any more. */
  setRequest(request: OpenRequest | undefined): void {
    const id = (request ?? this.record.request)?.id;
    this.record.request = request;
    if (id) this.log("approval", { id, isWaiting: request !== undefined });
  }

  logMessage(message: MessageEvent): void {
    const attached = message.from === "user" ? this.attached?.map((name) => this.mask(name)) : undefined;
    this.log("message", { ...message, attached });
  }

  private log(type: ChatEvent["type"], data: ChatEvent["data"]): void {
    this.events.push({ sequence: this.record.eventCount++, event: { type, at: this.now, data } });
  }

  /** A turn has one trace. If it was interrupted and carries on, the new trace replaces the earlier one. */
  traceTurn({ ending, reply = "", calls = [], before, after }: TurnOutcome): void {
    const { turn, goal } = this.record;
    if (!turn) return;
    turn.trace ??= this.record.traceCount++;
    const trace = {
      kind: turn.kind,
      // What the user says and has done while the goal rests is evidence too.
      goalId: turn.goal?.id ?? (isUnfinished(goal) ? goal?.id : undefined),
      turn: turn.kind === "goal" ? (goal?.spent.turns ?? 0) + 1 : undefined,
      startedAt: turn.startedAt,
      timeMs: this.now - turn.startedAt,
      tokens: turn.tokens,
      ending,
      message: turn.message?.text,
      reply: tail(reply, TRACED_REPLY_LENGTH),
      calls: tracedCalls(calls),
      before,
      after,
    };
    this.traces.push({ sequence: turn.trace, trace });
  }

  /** Ends the open turn unfinished. It always leaves a trace, so that /goal log shows it. */
  dropTurn(): void {
    if (this.record.turn?.trace === undefined) this.traceTurn({ ending: "stopped" });
    this.record.turn = undefined;
  }

  private say({ tone, markdown, reply = "", options = [], actions, advice }: Say, endsRun: boolean): void {
    const { goal, quiet } = this.record;
    if (tone === "progress" || (tone === "info" && quiet)) {
      this.post(`${reply}\n\n${markdown}`.trim(), { tone: "progress", footer: markdown || undefined });
      return;
    }
    // A phone's notification shows only the start of a message, so the verdict leads whenever the two go together.
    const together = tone === "alert" && (quiet || goal?.status === "blocked");
    if (reply && !together) this.post(reply, { tone: tone === "alert" ? "info" : "progress" });
    const { buttons: answers, list } = offerOptions(this, options);
    const controls =
      actions?.map(({ label, command }) => button(label, command, goal?.id)) ??
      (goal && endsRun ? controlsFor(goal, this.record) : undefined);
    const buttons = answers.length > 0 ? answers : controls;
    this.post([markdown, list, together && reply].filter(Boolean).join("\n\n").trim(), { tone, buttons, advice });
  }

  /** Drops what belonged to a goal that is no longer the chat's. */
  private forget(goal: Goal | undefined): void {
    Object.assign(this.record, { checkpoints: undefined, offers: [], allowed: [], allowedOnce: undefined });
    if (goal) this.archive(goal);
  }

  private archive(goal: Goal): void {
    const { record, now } = this;
    const { id, startedBy, spent } = goal;
    const objective = oneLine(goal.contract.objective, 100);
    const [status, endedAt] = isLive(goal) ? ["cleared", now] : [goal.status, goal.statusAt ?? goal.updatedAt];
    const sequence = (record.pastGoals[0]?.sequence ?? -1) + 1;
    const { folder, shipment, traceCount } = record;
    const { turns, tokens } = spent;
    const past = { id, objective, status, startedBy, turns, tokens, endedAt, sequence, traceCount };
    record.pastGoals = [past, ...record.pastGoals].slice(0, KEPT_PAST_GOALS);
    // Its clock must stand still from here on.
    const ended = isLive(goal) ? advance(goal, { type: "stop" }, now).goal : undefined;
    const archived = { goal: ended ?? goal, folder, shipment: shipment?.goalId === id ? shipment : undefined };
    this.goals.push({ sequence, archived });
  }
}

function summaryOf(goal: Goal): Record<string, unknown> {
  const { id, revision, status, reason, spent } = goal;
  const objective = oneLine(goal.contract.objective, 500);
  const budget = tokenBudget(goal) ?? UNLIMITED;
  return { id, revision, objective, status, reason, round: spent.turns, used: spent.tokens, budget };
}
