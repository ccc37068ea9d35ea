import type { MessageEvent } from "../adapters/web/message-view.ts";
import { advance } from "../goal/advance.ts";
import type { GoalEvent, Say } from "../goal/events.ts";
import { type Goal, isLive, isUnfinished, tokenBudget } from "../goal/goal.ts";
import { UNLIMITED } from "../goal/terms.ts";
import type { Trace } from "../goal/trace.ts";
import { literal } from "../util/markdown.ts";
import { type Mask, maskStrings } from "../util/secrets.ts";
import { oneLine, tail } from "../util/text.ts";
import { button, type ControlSource, closeQuestion, controlsFor, offerOptions } from "./buttons.ts";
import { type ArchivedGoal, type ChatEvent, KEPT_PAST_GOALS, tracedCalls } from "./logs.ts";
import { type ChatRecord, isAside, type OutboxEntry, type PastGoal } from "./record.ts";

/** Kept small, so that an answer or a verdict never waits long behind progress notes. */
const MAX_WAITING_PROGRESS = 3;
const TRACED_REPLY_LENGTH = 4000;
const KEPT_NOTICES = 5;
const NOTICE_LENGTH = 400;

type TurnOutcome = Pick<Trace, "ending"> & Partial<Pick<Trace, "reply" | "calls" | "before" | "after">>;
interface PostOptions extends Pick<OutboxEntry, "buttons" | "file" | "isApology" | "footer" | "mention" | "advice"> {
  tone?: Say["tone"];
  /** Whether the digest repeats it. By default, every unasked alert is. One that the record's state tells of need not be. */
  isNotice?: boolean;
}

/** The events that features receive. A feature responds by changing its own slice only. */
export type FeatureEvent =
  | { type: "goal_completed"; goal: Goal }
  /** The user has reopened the complete goal. */
  | { type: "goal_revised" }
  /** The chat has a new goal, or its goal was cleared. */
  | { type: "goal_replaced" }
  /** A /stop. A feature adds a sentence to `goesOn` about any work that it leaves running. */
  | { type: "stopped"; goesOn: string[]; stopsTasks?: boolean }
  | { type: "moving_machine"; to: string };

/** The part of a feature that an edit uses. */
export interface Listener extends ControlSource {
  slice?: { name: string };
  /** Called only in chats that have used the feature. May return a sentence that tells the user what changed. */
  on?(event: FeatureEvent, edit: Edit): string | undefined;
  /** Whether an earlier goal must stay beyond the usual time, as one with unshipped work must. */
  keeps?(goalId: string, record: ChatRecord): boolean;
  /** Lines for /goal status. /goal log shows the first. */
  describe?(goal: Pick<Goal, "id">, record: ChatRecord): string[];
}

/** A copy of a chat's record that is being edited, and the log entries to be stored with it. It does no I/O. */
export class Edit {
  readonly record: ChatRecord;
  readonly events: { sequence: number; event: ChatEvent }[] = [];
  readonly traces: { sequence: number; trace: Trace }[] = [];
  readonly goals: { sequence: number; archived: ArchivedGoal }[] = [];
  readonly posted: string[] = [];
  /** Callbacks that run after the edit is stored, and never after a failed write. */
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
    readonly features: readonly Listener[],
  ) {
    this.record = structuredClone(record);
  }

  /** Advances the goal and carries out the effects. */
  apply(event: GoalEvent): void {
    const before = this.record.goal;
    const { goal, effects, queue } = advance(before, event, this.now, this.record.nextGoals);
    Object.assign(this.record, { goal, nextGoals: queue });
    if (before?.id !== goal?.id) this.forget(before);
    if (questionOf(before) !== questionOf(goal)) closeQuestion(this.record);
    for (const effect of effects) {
      if (effect.type === "say") this.say(effect, before?.status !== goal?.status && !isLive(goal));
      else this.log("goal/change", { change: effect.change, ...summaryOf(effect.goal) });
    }
    if (goal && goal.id !== before?.id) this.log("goal_started", summaryOf(goal));
    if (goal && goal.spent.turns > (before?.spent.turns ?? 0)) this.log("goal_round", summaryOf(goal));
    if (before && isLive(before) && !isLive(goal)) {
      this.log("goal_finished", goal ? summaryOf(goal) : { ...summaryOf(before), status: "cleared" });
    }
    if (event.type === "revise") {
      this.record.messageWork = undefined;
      this.announce({ type: "goal_revised" });
    }
    if (!isUnfinished(before) || goal?.status !== "complete") return;
    this.announce({ type: "goal_completed", goal });
    this.goBack();
    this.startQueuedGoal();
  }

  /** Tells the features, and returns what they have to say to the user. */
  announce(event: FeatureEvent): string[] {
    const inUse = this.features.filter(({ slice }) => slice && slice.name in this.record.features);
    // A feature builds on those before it in the list, and so hears of the event before they do.
    return inUse.reverse().flatMap((feature) => feature.on?.(event, this) ?? []);
  }

  /** Call before the folder changes. Ends /undo and /revise for the last goal, whose files are about to be out of reach. */
  leaveWork(): void {
    const { record } = this;
    Object.assign(record, {
      checkpoints: undefined,
      messageWork: undefined,
      goalFolder: record.goalFolder ?? record.folder ?? "",
    });
  }

  /** Waits for any automatic command, such as /ship, since the next goal would replace the command's goal. */
  startQueuedGoal(): void {
    const { goal, inbox, nextGoals } = this.record;
    const [first, ...rest] = nextGoals;
    if (!first || goal?.status !== "complete" || inbox.some(({ isAutomatic }) => isAutomatic)) return;
    this.record.nextGoals = rest;
    this.apply({ type: "set", goal: first, turnRuns: false });
  }

  /** Puts a command at the front of the inbox, as if `user` had sent the command. */
  queueCommand(text: string, user: string, goalId?: string): void {
    const from = { id: `own-${this.newId()}`, chat: "", sender: { id: user, name: "Goalpost" } };
    this.record.inbox.unshift({ ...from, text, isPrivate: false, isCommand: true, isAutomatic: true, goalId });
  }

  /** Puts a message in the outbox. The default tone notifies the user. */
  post(text: string, { tone = "alert", isNotice, ...extras }: PostOptions = {}): void {
    const { record } = this;
    const markdown = this.mask(text);
    const loud = tone === "alert";
    this.posted.push(markdown);
    const { file } = extras;
    const buttons = maskStrings(extras.buttons, this.mask);
    const fileId = file?.path.split("/").at(-1);
    this.logMessage({ from: "bot", text: markdown, loud, buttons, file: file?.name, fileId });
    const isProgress = tone === "progress";
    if (isProgress && record.quiet) return;
    const answers = loud ? this.answers : undefined;
    const mention = loud && !record.isPrivate ? (extras.mention ?? this.whoWaits(Boolean(buttons?.length))) : undefined;
    const message = { id: this.newId(), markdown, loud, answers, ...extras, ...(buttons && { buttons }), mention };
    const isUnasked = loud && !this.isAsked;
    record.outbox.push({ ...message, isProgress, ...(isUnasked && { isUnasked }), createdAt: this.now, stepsSent: 0 });
    if (isNotice ?? isUnasked) this.keepNotice(markdown, extras.mention ?? record.goal?.startedBy);
    // The first entry may be on its way already.
    const stale = record.outbox.filter((entry, index) => entry.isProgress && index > 0).slice(0, -MAX_WAITING_PROGRESS);
    record.outbox = record.outbox.filter((entry) => !stale.includes(entry));
  }

  /** A user waits for what is posted now: an answer, or a request for approval in the turn that answers them. */
  private get isAsked(): boolean {
    const { inbox, turn } = this.record;
    // A command that Goalpost has queued for a goal, such as /ship, follows no message.
    const isOwn = inbox.some(({ id, isAutomatic, goalId }) => id === this.answers && isAutomatic && goalId);
    return this.answers ? !isOwn : isAside(turn);
  }

  private keepNotice(markdown: string, user: string | undefined): void {
    if (!user) return;
    const line = oneLine(markdown, NOTICE_LENGTH);
    // A cut could end a code span early, and so turn its text into markup.
    const notice = { at: this.now, user, markdown: markdown.length > NOTICE_LENGTH ? literal(line) : line };
    this.record.notices = [...(this.record.notices ?? []), notice].slice(-KEPT_NOTICES);
  }

  /** Whom to mention. A user who has just written is watching, and is mentioned only if a turn ends in a choice. */
  private whoWaits(offersChoice: boolean): string | undefined {
    const { goal, turn, inbox } = this.record;
    if (this.answers && (!offersChoice || inbox.some(({ id }) => id === this.answers))) return undefined;
    return isAside(turn) ? turn?.message?.sender : goal?.startedBy;
  }

  logMessage(message: MessageEvent): void {
    const { attached, mask } = this;
    this.log("message", message.from === "user" ? maskStrings({ ...message, attached }, mask) : { ...message });
  }

  log(type: ChatEvent["type"], data: ChatEvent["data"]): void {
    this.events.push({ sequence: this.record.eventCount++, event: { type, at: this.now, data } });
  }

  /** A turn has one trace. When an interrupted turn carries on, the new trace replaces the earlier trace. */
  traceTurn({ ending, reply = "", calls = [], before, after }: TurnOutcome): void {
    const { turn, goal } = this.record;
    if (!turn) return;
    turn.trace ??= this.record.traceCount++;
    const trace = {
      kind: turn.kind,
      // A user's turn while the goal is on hold is evidence for the judge too.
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

  /** Ends the open turn unfinished, and always leaves a trace so that /goal log shows the turn. */
  dropTurn(): void {
    if (this.record.turn?.trace === undefined) this.traceTurn({ ending: "stopped" });
    this.record.turn = undefined;
  }

  private say({ tone, markdown, reply = "", options, actions, advice }: Say, endsRun: boolean): void {
    const { goal, quiet } = this.record;
    if (tone === "progress" || (tone === "info" && quiet)) {
      this.post(`${reply}\n\n${markdown}`.trim(), { tone: "progress", footer: markdown || undefined });
      return;
    }
    // A phone's notification shows only the start of a message, so the verdict goes before the agent's reply.
    const together = tone === "alert" && (quiet || goal?.status === "blocked");
    if (reply && !together) this.post(reply, { tone: tone === "alert" ? "info" : "progress" });
    const { buttons: answers = [], list } =
      goal && options ? offerOptions(this, { question: goal.reason, options }) : {};
    const controls =
      actions?.map(({ label, command }) => button(label, command, goal?.id)) ??
      (goal && endsRun ? controlsFor(goal, this.record, this.features) : undefined);
    const buttons = answers.length > 0 ? answers : controls;
    const text = [markdown, list, together && reply].filter(Boolean).join("\n\n").trim();
    this.post(text, { tone, buttons, advice, isNotice: false });
  }

  private goBack(): void {
    const { returnFolder } = this.record;
    if (returnFolder === undefined) return;
    this.leaveWork();
    Object.assign(this.record, { folder: returnFolder || undefined, returnFolder: undefined });
  }

  /** Drops what belonged to a goal that is no longer the chat's. */
  private forget(goal: Goal | undefined): void {
    this.leaveWork();
    this.goBack();
    this.record.offers = [];
    if (goal) this.archive(goal);
    this.record.goalFolder = undefined;
    this.announce({ type: "goal_replaced" });
  }

  private archive(goal: Goal): void {
    const { record, now } = this;
    const { id, startedBy, spent } = goal;
    const objective = oneLine(goal.contract.objective, 100);
    const [status, endedAt] = isLive(goal) ? ["cleared", now] : [goal.status, goal.statusAt];
    const sequence = (record.pastGoals[0]?.sequence ?? -1) + 1;
    const { goalFolder: folder, traceCount } = record;
    const { turns, tokens } = spent;
    const past = {
      id,
      objective,
      status,
      grade: goal.proof?.grade,
      startedBy,
      turns,
      tokens,
      endedAt,
      sequence,
      traceCount,
    };
    record.pastGoals = this.unexpired([past, ...record.pastGoals]);
    // A live goal is stopped first, so that its elapsed time stops growing in the archive.
    const ended = isLive(goal) ? advance(goal, { type: "stop" }, now).goal : undefined;
    this.goals.push({ sequence, archived: { goal: ended ?? goal, folder } });
  }

  /** Beyond the limit, the oldest goals go first, and those that a feature needs go last. */
  private unexpired(goals: readonly PastGoal[]): PastGoal[] {
    const { least, most, days } = KEPT_PAST_GOALS;
    const isNeeded = ({ id }: PastGoal, index: number): boolean =>
      index < least || this.features.some((feature) => feature.keeps?.(id, this.record));
    const recent = goals.filter(({ endedAt = 0 }) => endedAt > this.now - days * 86_400_000);
    const kept = [...new Set([...goals.filter(isNeeded), ...recent])].slice(0, most);
    return goals.filter((goal) => kept.includes(goal));
  }
}

function questionOf(goal: Goal | undefined): string | undefined {
  return goal?.status === "blocked" ? goal.reason : undefined;
}

function summaryOf(goal: Goal): Record<string, unknown> {
  const { id, revision, status, reason, spent } = goal;
  const objective = oneLine(goal.contract.objective, 500);
  const budget = tokenBudget(goal) ?? UNLIMITED;
  return { id, revision, objective, status, reason, round: spent.turns, used: spent.tokens, budget };
}
