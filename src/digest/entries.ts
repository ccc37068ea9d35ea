import type { Button } from "../adapters/adapter.ts";
import type { Need } from "../adapters/web/view.ts";
import { button, controlsFor } from "../chat/buttons.ts";
import { needOf } from "../chat/needs.ts";
import type { ChatRecord, PastGoal } from "../chat/record.ts";
import { type Following, warningsBeforeMerge } from "../forge/follow/state.ts";
import { followingOf, forge, type Work, waitsForShip, workOf } from "../forge/state.ts";
import type { Grade } from "../goal/findings.ts";
import { type Goal, isLive, isUnfinished } from "../goal/goal.ts";
import { openDoubts } from "../goal/sequel.ts";
import { sentenceOf } from "../goal/views/findings.ts";
import { oneLine } from "../util/text.ts";

/** A list's parts, in order. What has waited for the user for long is `old`, so that it does not crowd out last night. */
const SECTIONS = ["need", "notice", "merge", "ship", "working", "old", "ended"] as const;
export type Section = (typeof SECTIONS)[number];
export const OLD_AFTER_DAYS = 3;
/** A `notice` is an alert that is about no goal's state. */
export type Kind = Exclude<Section, "old">;

/** One goal, or one notice, as a list shows it. It is read from a record alone, so it is there while a machine is away. */
export interface Entry {
  chat: string;
  kind: Kind;
  /** When it came to be what it is now. */
  at: number;
  user: string;
  /** Absent for a notice. An earlier goal has its `whole` only once that has been read from the chat's log. */
  goal?: Pick<PastGoal, "id" | "objective" | "status" | "grade"> & { isEarlier: boolean; whole?: Goal };
  need?: Need;
  request?: Request;
  /** In Markdown, as the chat was told: the notice, or why the request needs the user. */
  notice?: string;
  /** As they would be in the entry's own chat. */
  buttons: Button[];
}

export interface Request {
  url: string;
  /** Nothing is known of a request that is `unfollowed`. */
  state: "open" | "ready" | "stuck" | "merging" | "merged" | "closed" | "unfollowed";
  grade?: Grade;
  /** Lines of Markdown, as of the last look. */
  checks?: string;
  reviews?: string;
  wait?: string;
  warnings: string[];
}

type Standing = Pick<Entry, "kind" | "at" | "need" | "request" | "buttons">;

export function entriesOf(chat: string, record: ChatRecord): Entry[] {
  const { goal, pastGoals, notices = [] } = record;
  const entries = pastGoals.map(
    ({ id, objective, status, grade, startedBy, endedAt = 0 }): Entry => ({
      ...{ chat, user: startedBy, goal: { id, objective, status, grade, isEarlier: true } },
      ...standingOfResult(record, id, endedAt, status === "complete"),
    }),
  );
  if (goal) {
    const { id, status, proof, contract } = goal;
    const summary = { id, objective: oneLine(contract.objective, 100), status, grade: proof?.grade };
    const standing = standingOf(record, goal);
    entries.unshift({ chat, user: goal.startedBy, goal: { ...summary, isEarlier: false, whole: goal }, ...standing });
  }
  for (const { at, user, markdown } of notices) {
    // What the chat was told of a stuck request says more than the last look does.
    const stuck = entries.find(({ request }) => request?.state === "stuck" && names(markdown, request.url));
    if (stuck) Object.assign(stuck, { notice: markdown, at: Math.max(stuck.at, at) });
    else entries.push({ chat, kind: "notice", at, user, notice: markdown, buttons: [] });
  }
  return entries;
}

/** Whether it is listed until the user deals with it, and not only once. */
export function waitsForUser({ kind }: Entry): boolean {
  return kind === "need" || kind === "merge" || kind === "ship";
}

export function sectionOf(entry: Entry): Section {
  return waitsForUser(entry) && entry.at < Date.now() - OLD_AFTER_DAYS * 86_400_000 ? "old" : entry.kind;
}

/** What has lately come to wait for the user comes oldest first, as it was set. The rest comes newest first. */
export function byUrgency(a: Entry, b: Entry): number {
  const [first, second] = [sectionOf(a), sectionOf(b)];
  const isOldestFirst = waitsForUser(a) && first !== "old";
  return SECTIONS.indexOf(first) - SECTIONS.indexOf(second) || (isOldestFirst ? a.at - b.at : b.at - a.at);
}

/** The start of the commit that Open PR would push now. An older button names another, and so does nothing. */
export function shownResult(record: ChatRecord, goalId: string): string {
  const isReopened = record.goal?.id === goalId && isUnfinished(record.goal);
  return isReopened ? "" : (workOf(record, goalId)?.result?.commit.slice(0, 10) ?? "");
}

function standingOf(record: ChatRecord, goal: Goal): Standing {
  const need = needOf(record);
  const request = requestOf(record, workOf(record, goal.id), isUnfinished(goal));
  const controls = (command: RegExp): Button[] =>
    controlsFor(goal, record, []).filter(({ typed = "" }) => command.test(typed));
  if (need) {
    const doubts = goal.cause === "doubt" && goal.proof ? openDoubts(goal, goal.proof).map(sentenceOf) : undefined;
    const reason = doubts && need.kind === "blocked" ? `The result is doubtful. ${doubts.join(" ")}` : need.reason;
    const buttons = need.buttons.length > 0 ? need.buttons : controls(/^\/goal (resume|extend)/);
    return { kind: "need", at: need.since, need: { ...need, reason }, request, buttons };
  }
  if (isLive(goal)) return { kind: "working", at: goal.statusAt, request, buttons: controls(/^\/stop/) };
  if (goal.status === "complete") return standingOfResult(record, goal.id, goal.statusAt, true);
  return { kind: "ended", at: goal.statusAt, request, buttons: goal.status === "paused" ? controls(/resume/) : [] };
}

function standingOfResult(record: ChatRecord, goalId: string, endedAt: number, isComplete: boolean): Standing {
  const work = workOf(record, goalId);
  const following = followingOf(work?.shipment);
  const isShipping =
    work?.retry !== undefined || record.inbox.some((entry) => entry.goalId === goalId && entry.isAutomatic);
  const request = requestOf(record, work, isShipping);
  const at = Math.max(endedAt, work?.shipment?.endedAt ?? 0);
  if (isShipping) return { kind: "working", at, request, buttons: [] };
  if (work && isComplete && waitsForShip(work)) {
    const { data, ...ship } = button(following ? "Update PR" : "Open PR", "/ship", goalId);
    // Nothing but shipping would take an earlier goal off the list, so it is listed once.
    const kind = record.goal?.id === goalId ? "ship" : "ended";
    return { kind, at, request, buttons: [{ ...ship, data: `${data}|${shownResult(record, goalId)}` }] };
  }
  if (request?.state === "ready") {
    const merge = button("Merge", `/merge ${following?.head?.commit.slice(0, 10)}`, goalId);
    return { kind: "merge", at: following?.offer?.at ?? at, request, buttons: [merge] };
  }
  return { kind: request?.state === "stuck" ? "need" : following ? "working" : "ended", at, request, buttons: [] };
}

function requestOf(record: ChatRecord, work: Work | undefined, isAtWork: boolean): Request | undefined {
  const url = work?.shipment?.pull?.url;
  // Of several goals that went to one pull request, only the last is followed, and knows how it has ended.
  const last = url && forge.of(record).works.findLast(({ shipment }) => shipment?.pull?.url === url)?.shipment;
  if (!url || !last) return undefined;
  const { kind } = last.state;
  const following = followingOf(last);
  if (!following) return { url, state: kind === "merged" || kind === "closed" ? kind : "unfollowed", warnings: [] };
  const [checks, reviews, wait] = following.status ?? [];
  const state = isAtWork || last !== work?.shipment ? "open" : stateOf(following, last.under !== undefined);
  return { url, state, grade: last.grade, checks, reviews, wait, warnings: warningsBeforeMerge(following) };
}

function stateOf({ tap, round, wait, head, offered }: Following, standsOnAnother: boolean): Request["state"] {
  if (tap) return "merging";
  const isRunAgain = head?.reruns.some(({ isRaised }) => !isRaised);
  if (round) return "open";
  if (wait === "work") return isRunAgain || standsOnAnother ? "open" : "stuck";
  return !wait && head && offered?.includes(head.commit) ? "ready" : "open";
}

/** The address of request 1 is the start of that of request 12. */
function names(text: string, url: string): boolean {
  return text.split(url).some((after, index) => index > 0 && !/^\d/.test(after));
}
