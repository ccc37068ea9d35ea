import type { Edit } from "../../chat/edit.ts";
import type { ChatHandle } from "../../chat/handle.ts";
import { literal } from "../../util/markdown.ts";
import type { RepoContext } from "../git/site.ts";
import { followingOf, type Shipment, type Work, workOf } from "../state.ts";
import type { Following } from "./state.ts";

/** After a tap on Merge, the user is waiting. */
const PAUSE_AFTER_TAP_MS = 15_000;
const MAX_HANDLED = 1000;

/** One step in following a pull request. `work` and its parts are as they were when the step began. */
export interface Look extends RepoContext {
  work: Work;
  shipment: Shipment;
  following: Following;
}

/** Changes the stored shipment and its following. */
export type Change = (edit: Edit, shipment: Shipment, following: Following) => void;

export function lookAt(chat: ChatHandle, work: Work | undefined, signal: AbortSignal): Look | undefined {
  const following = followingOf(work?.shipment);
  if (!work?.shipment || !following) return undefined;
  return { chat, signal, work, following, repository: work.repository, shipment: work.shipment };
}

/** A /ship or /stop may have come during the look, whose result is then dropped. Resolves to whether it was stored. */
export async function store({ chat, work, following }: Look, change: Change): Promise<boolean> {
  let isStored = false;
  await chat.update((edit) => {
    const { shipment } = workOf(edit.record, work.goalId) ?? {};
    const stored = followingOf(shipment);
    if (!shipment || stored?.until !== following.until) return;
    change(edit, shipment, stored);
    isStored = true;
  });
  return isStored;
}

export function pauseOf({ chat }: Look, { tap }: Following): number {
  return Math.min(chat.settings.git.pollMs, tap ? PAUSE_AFTER_TAP_MS : Infinity);
}

/** Ends the look, and sets the time of the next. */
export async function lookAgain(current: Look, change?: Change): Promise<void> {
  await store(current, (edit, shipment, following) => {
    Object.assign(following, { failures: 0, nextLookAt: edit.now + pauseOf(current, following) });
    change?.(edit, shipment, following);
  });
}

export async function stopFollowing(current: Look, news: string, tone: "info" | "alert"): Promise<void> {
  await store(current, (edit, shipment) => {
    shipment.state = { kind: "pushed" };
    edit.post(`${news}: ${linkOf(current)}`, { tone });
  });
}

export function withKeys(known: readonly string[] | undefined, more: readonly string[]): string[] {
  return [...new Set([...(known ?? []), ...more])].slice(-MAX_HANDLED);
}

/** A chat may follow several requests, so a notice names its goal too. */
export function linkOf({ shipment, work }: Pick<Look, "shipment" | "work">): string {
  return `${shipment.pull?.url}\n${literal(work.title)}`;
}

export function isOwnGoal({ chat, work }: Look): boolean {
  return chat.record.goal?.id === work.goalId;
}

/** The agent is at work on the request's goal, is about to be, or still was when the step began. */
export function isAtWork(current: Look): boolean {
  const { goal, turn, inbox } = current.chat.record;
  const isBusy = goal?.status !== "complete" || turn !== undefined || inbox.length > 0;
  return isOwnGoal(current) && (isBusy || current.following.round !== undefined);
}
