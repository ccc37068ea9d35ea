import type { Button } from "../adapters/adapter.ts";
import { type Goal, turnLimit, usedUpBudget } from "../goal/goal.ts";
import { answersToDoubts } from "../goal/sequel.ts";
import { TURN_BACKSTOP } from "../goal/terms.ts";
import { SUGGESTED_EXTENSION } from "../goal/views/phrases.ts";
import { literal, withoutBold } from "../util/markdown.ts";
import { oneLine } from "../util/text.ts";
import type { ChatRecord } from "./record.ts";

const KEPT_OFFERS = 20;
export const READABLE_LABEL_LENGTH = 30;

type Offering = { record: ChatRecord; newId(): string };

/** A feature that adds buttons to a complete goal's controls. They go on working when it is an earlier goal. */
export interface ControlSource {
  controls?(goal: Pick<Goal, "id" | "changes" | "contract">, record: ChatRecord): Button[];
  /** Why one of the feature's buttons no longer applies, if it does not. */
  whySpent?(press: Press, record: ChatRecord): string | undefined;
}

/** The parts of a button's data. `mark` names the state that the button was made for. */
export type Press = { goalId: string; text: string; mark?: string };

export const NEW_GOAL_BUTTON: Button = { label: "New goal", data: "goal", opensForm: true };

/** Pressing a button sends its command. With `goalId`, the command is about that goal. */
export function button(label: string, command: string, goalId = ""): Button {
  return { label, data: `${goalId}|${command}`, typed: command };
}

/** Under the reply to a plain message that has changed files. */
export const MESSAGE_WORK_BUTTONS: Button[] = [button("Make it a goal", "/prove"), button("Diff", "/diff")];

/** A button for text of any length. Unless `isCommand`, the text reaches the agent as it is, whatever it looks like. */
export function offer(edit: Offering, label: string, text: string, isCommand: boolean, question?: string): Button {
  const { record } = edit;
  const id = edit.newId();
  record.offers = [...record.offers, { id, text, isCommand, question }].slice(-KEPT_OFFERS);
  return { ...offered(record, { id, text }), label: oneLine(label, 60) };
}

/** The button for one of the record's offers, with its whole text as the label. */
export function offered({ goal }: ChatRecord, { id, text }: { id: string; text: string }): Button {
  return { label: text, data: `${goal?.id ?? ""}|#${id}`, typed: text };
}

/** Spends the options of the open question, wherever their buttons are. */
export function closeQuestion(record: ChatRecord): void {
  record.offers = record.offers.filter(({ isCommand }) => isCommand);
}

/**
 * Buttons for a question's options, in place of the last question's. Options too long for a phone's buttons are
 * numbered, and `list` spells them out.
 */
export function offerOptions(
  edit: Offering,
  { question, options }: { question: string; options: readonly string[] },
): { buttons: Button[]; list: string } {
  closeQuestion(edit.record);
  const long = options.filter((option) => withoutBold(option).length > READABLE_LABEL_LENGTH);
  const labelOf = (option: string): string =>
    (long.includes(option) ? `${long.indexOf(option) + 1}: ` : "") + withoutBold(option);
  return {
    buttons: options.map((option) => ({
      ...offer(edit, labelOf(option), option, false, question),
      typed: withoutBold(option),
    })),
    list: long.map((option) => literal(labelOf(option))).join("\n"),
  };
}

/** The buttons that answer a request for approval. Each names the request, so it cannot allow a later request. */
export function approvalButtons(requestId: string, mayLast: boolean): Button[] {
  const choice = (label: string, typed: string): Button => ({ ...button(label, `${typed} ${requestId}`), typed });
  const forGoal = mayLast ? [choice("Allow for this goal", "/approve goal")] : [];
  return [choice("Allow once", "/approve"), ...forGoal, choice("Deny", "/deny")];
}

/** Accept and Refuse, while the goal is blocked on doubts. */
export function doubtButtons(goal: Goal): Button[] {
  return answersToDoubts(goal).map(({ label, command }) => button(label, command, goal.id));
}

export function controlsFor(goal: Goal, record: ChatRecord, features: readonly ControlSource[]): Button[] {
  const control = (label: string, command: string): Button => button(label, command, goal.id);
  const [pause, stop] = [control("Pause", "/goal pause"), control("Stop", "/stop")];
  const [resume, diff] = [control("Resume", "/goal resume"), control("Diff", "/diff")];
  const extend = extension(goal);
  const start = goal.cause === "plan" && goal.proposal && control("Start", `/approve ${goal.proposal.id}`);
  const byStatus = {
    active: [pause, stop, diff],
    waiting: [pause, stop, diff],
    paused: [resume, ...extend, diff],
    blocked: start ? [start, stop] : [resume, stop, diff],
    budget_limited: [...(extend.length > 0 ? extend : [resume]), diff],
    aborted: [resume, diff],
    complete: [
      ...features.flatMap((feature) => feature.controls?.(goal, record) ?? []),
      diff,
      control("Request changes", "/revise"),
      NEW_GOAL_BUTTON,
    ],
  };
  return byStatus[goal.status];
}

/** The Extend button for a used-up limit. Its data ends in the limit's value, so a second press is refused. */
function extension(goal: Goal): Button[] {
  const canAddTurns = goal.turns >= turnLimit(goal) && turnLimit(goal) < TURN_BACKSTOP;
  const usedUp = usedUpBudget(goal, goal.updatedAt) ?? (canAddTurns ? "turns" : undefined);
  if (!usedUp) return [];
  const { tokens, timeMs, cost } = goal.contract.limits;
  const limit = { tokens, time: timeMs, cost, turns: turnLimit(goal) }[usedUp];
  const amount = SUGGESTED_EXTENSION[usedUp];
  const extend = button(`Extend by ${amount}`, `/goal extend ${amount}`, goal.id);
  return [{ ...extend, data: `${extend.data}|${limit}` }];
}
