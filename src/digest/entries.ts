import type { Button } from "../adapters/adapter.ts";
import type { Need, Request, Section } from "../adapters/web/view.ts";
import { button, controlsFor } from "../chat/buttons.ts";
import { needOf } from "../chat/needs.ts";
import type { ChatRecord, PastGoal } from "../chat/record.ts";
import { failureOf, followingOf, shownResult, type Work, waitsForShip, workOf } from "../forge/state.ts";
import { type Goal, isLive, isUnfinished } from "../goal/goal.ts";
import { openDoubts } from "../goal/sequel.ts";
import { sentenceOf } from "../goal/views/findings.ts";
import { oneLine } from "../util/text.ts";
import { requestOf } from "./request.ts";

/** A list's parts, in order. What has waited for the user for long is `old`, so that it does not crowd out last night. */
const SECTIONS: readonly Section[] = ["need", "notice", "merge", "ship", "working", "old", "ended"];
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
  /** In Markdown: why the goal's result has not reached its pull request. */
  failure?: string;
  /** As they would be in the entry's own chat. */
  buttons: Button[];
}

type Standing = Pick<Entry, "kind" | "at" | "need" | "request" | "failure" | "buttons">;
type Placed = Pick<Entry, "kind" | "at">;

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
    const about = entries.filter(({ request }) => request && names(markdown, request.url));
    // The request has had new work since, or has become ready, or has ended.
    if (about.some((entry) => at < entry.at)) continue;
    // What the chat was told of a stuck request says more than the last look does.
    const stuck = about.find(({ request }) => request?.state === "stuck");
    if (stuck) Object.assign(stuck, { notice: markdown, at: Math.max(stuck.at, at) });
    else entries.push({ chat, kind: "notice", at, user, notice: markdown, buttons: [] });
  }
  return entries;
}

/** Whether it is listed until the user deals with it, and not only once. */
export function waitsForUser({ kind }: Placed): boolean {
  return kind === "need" || kind === "merge" || kind === "ship";
}

export function sectionOf(entry: Placed): Section {
  return waitsForUser(entry) && isOld(entry.at) ? "old" : entry.kind;
}

/** What has lately come to wait for the user comes oldest first, as it was set. The rest comes newest first. */
export function byUrgency(a: Placed, b: Placed): number {
  const [first, second] = [sectionOf(a), sectionOf(b)];
  const isOldestFirst = waitsForUser(a) && first !== "old";
  return SECTIONS.indexOf(first) - SECTIONS.indexOf(second) || (isOldestFirst ? a.at - b.at : b.at - a.at);
}

function standingOf(record: ChatRecord, goal: Goal): Standing {
  const need = needOf(record);
  const work = workOf(record, goal.id);
  const request = requestOf(record, work, isUnfinished(goal));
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
  const buttons = goal.status === "paused" ? controls(/resume/) : [];
  return { kind: "ended", at: goal.statusAt, request, failure: failureOf(work)?.news, buttons };
}

function standingOfResult(record: ChatRecord, goalId: string, endedAt: number, isComplete: boolean): Standing {
  const work = workOf(record, goalId);
  const following = followingOf(work?.shipment);
  const isShipping =
    work?.retry !== undefined || record.inbox.some((entry) => entry.goalId === goalId && entry.isAutomatic);
  const request = requestOf(record, work, isShipping);
  const at = Math.max(endedAt, work?.shipment?.endedAt ?? 0);
  const isEarlier = record.goal?.id !== goalId;
  const failure = failureOf(work);
  if (isShipping) return { kind: "working", at, request, failure: failure?.news, buttons: [] };
  if (failure) {
    // Nothing but shipping would take an earlier goal off the list, so it does not stay for ever.
    const kind = isEarlier && isOld(failure.at) ? "ended" : "need";
    const buttons = failure.buttons.map((each) => (each.typed === "/ship" ? forResult(record, goalId, each) : each));
    return { kind, at: failure.at, request, failure: failure.news, buttons };
  }
  const label = isComplete && work && labelOfShip(work, request);
  if (label) {
    // An earlier goal is listed once, and so is a request that is left to the host.
    const kind = isEarlier || (request && !request.isBehind) ? "ended" : "ship";
    return { kind, at, request, buttons: [forResult(record, goalId, button(label, "/ship", goalId))] };
  }
  if (request?.state === "ready") {
    const merge = button("Merge", `/merge ${following?.head?.commit.slice(0, 10)}`, goalId);
    return { kind: "merge", at: following?.offer?.at ?? at, request, buttons: [merge] };
  }
  return { kind: request?.state === "stuck" ? "need" : following ? "working" : "ended", at, request, buttons: [] };
}

/** What /ship would do for a complete goal, if anything. */
function labelOfShip(work: Work, request: Request | undefined): string | undefined {
  const { kind } = work.shipment?.state ?? {};
  if (waitsForShip(work))
    return request && request.state !== "merged" && request.state !== "closed" ? "Update PR" : "Open PR";
  if (request?.isOvertaken) return undefined;
  if (kind === "failed") return request ? "Update PR" : "Open PR";
  return kind === "pushed" && request?.state === "unfollowed" ? "Follow again" : undefined;
}

function forResult(record: ChatRecord, goalId: string, ship: Button): Button {
  return { ...ship, data: `${ship.data}|${shownResult(record, goalId)}` };
}

function isOld(at: number): boolean {
  return at < Date.now() - OLD_AFTER_DAYS * 86_400_000;
}

/** The address of request 1 is the start of that of request 12. */
function names(text: string, url: string): boolean {
  return text.split(url).some((after, index) => index > 0 && !/^\d/.test(after));
}
