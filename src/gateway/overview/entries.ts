import type { Need, Row, Standing } from "../../adapters/web/view.ts";
import type { Logs } from "../../chat/logs.ts";
import { needOf } from "../../chat/needs.ts";
import { openQuestion } from "../../chat/question.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { type Entry, entriesOf } from "../../digest/entries.ts";
import { describeShipping } from "../../digest/wording.ts";
import type { Goal } from "../../goal/goal.ts";
import { tasks } from "../../tasks/state.ts";
import { oneLine } from "../../util/text.ts";
import { LINE_LENGTH, summaryOf, summaryOfPast, viewOf } from "./goal.ts";

/** The key of the entry that stands for a chat itself. */
export const OWN = "chat";

export function needOfChat(record: ChatRecord): Need | undefined {
  return needOf(record) ?? openQuestion(record, Date.now());
}

/** The digest's entries of a chat. A digest is about goals, so the need of a chat without one is added here. */
export function entriesIn(id: string, record: ChatRecord): Entry[] {
  const entries = entriesOf(id, record);
  const need = record.goal ? undefined : needOfChat(record);
  if (need) entries.unshift({ chat: id, kind: "need", at: need.since, user: "", need, buttons: need.buttons });
  return entries;
}

export function keyOf({ goal, kind, at }: Entry): string {
  return goal?.id ?? (kind === "notice" ? `notice-${at}` : OWN);
}

/** Of each of the chat's goals, by its id. */
export function standingsOf(id: string, record: ChatRecord): Record<string, Standing> {
  return Object.fromEntries(
    entriesOf(id, record).flatMap((each) => (each.goal ? [[each.goal.id, standingOf(each)]] : [])),
  );
}

/** The chat in one line: its goal, or else the last one that it had, and what it needs. */
export async function rowOfChat(id: string, record: ChatRecord, logs: Logs): Promise<Row> {
  const entries = entriesIn(id, record);
  const row = await rowOf(
    id,
    record,
    logs,
    entries.find(({ goal }) => goal),
  );
  return { ...row, need: briefly(entries.find(({ need }) => need)?.need) };
}

export async function rowOfEntry(id: string, record: ChatRecord, logs: Logs, key: string): Promise<Row | undefined> {
  const entry = entriesIn(id, record).find((each) => keyOf(each) === key);
  return entry || key === OWN ? rowOf(id, record, logs, entry) : undefined;
}

/** Built from the store alone, so the list stays complete while a chat's machine is away. */
async function rowOf(id: string, record: ChatRecord, logs: Logs, entry: Entry | undefined): Promise<Row> {
  const { whole, id: goalId } = entry?.goal ?? {};
  const past = record.pastGoals.find((each) => each.id === goalId);
  const { schedules, threads } = tasks.of(record);
  const standing = entry && standingOf(entry);
  // Nobody should answer what they have not read, so only the goal's page has these buttons.
  if (standing && entry.need && !isToldWhole(entry.need, whole)) standing.buttons = [];
  return {
    id,
    goal: whole ? progressOf(whole, record) : past && (await summaryOfPast(past, record, logs)),
    isEarlier: past !== undefined,
    need: briefly(entry?.need),
    standing,
    schedules: schedules.length,
    tasks: threads.length,
  };
}

function standingOf(entry: Entry): Standing {
  const { kind, at, request, failure, notice, buttons } = entry;
  return { kind, at, request, shipping: describeShipping(entry), failure, notice, buttons };
}

/** A line has no room for a command, new terms or the lines of a doubt. */
function isToldWhole({ kind, reason }: Need, goal: Goal | undefined): boolean {
  if (kind === "paused" || kind === "budget_limited") return true;
  return kind === "blocked" && goal?.cause !== "doubt" && reason.length <= LINE_LENGTH;
}

function briefly(need: Need | undefined): Row["need"] {
  if (!need) return undefined;
  // Line breaks change what a command does, so they stay visible.
  const reason = need.kind === "approval" ? need.reason.trim().replaceAll("\n", " ↵ ") : need.reason;
  return { kind: need.kind, reason: oneLine(reason, LINE_LENGTH), isMarkdown: need.isMarkdown, since: need.since };
}

function progressOf(goal: Goal, record: ChatRecord): Row["goal"] {
  const { budget, isInTurn, wakeAt } = viewOf(goal, record);
  return { ...summaryOf(goal, record), budget, isInTurn, wakeAt };
}
