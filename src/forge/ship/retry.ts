import type { Edit } from "../../chat/edit.ts";
import type { ChatHandle } from "../../chat/handle.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { forge, type Work, workOf } from "../state.ts";
import { noteFailure, retryButtons } from "./failure.ts";

const MAX_RETRIES = 3;
const FIRST_PAUSE_MS = 60_000;

interface Failure {
  goalId: string;
  /** In Markdown. */
  news: string;
  /** When the host's rate limit ends. */
  retryAt?: number;
}

/** Nobody has asked for an automatic push, so nobody is watching. It is tried again, and the user is buzzed at the end. */
export function retryLater(edit: Edit, pollMs: number, { goalId, news, retryAt }: Failure): void {
  const work = workOf(edit.record, goalId);
  const tries = (work?.retry?.tries ?? 0) + 1;
  noteFailure(edit, goalId, news);
  if (!work || tries > MAX_RETRIES) {
    Object.assign(work ?? {}, { retry: undefined });
    edit.post(`⚠ ${news}\nI have tried ${tries} times, so this needs you.`, {
      buttons: retryButtons(goalId),
      isNotice: !work?.failure,
    });
    return;
  }
  work.retry = { tries, at: retryAt ?? edit.now + Math.min(pollMs, FIRST_PAUSE_MS) * 4 ** (tries - 1) };
  if (tries === 1) edit.post(`⚠ ${news}\nI will try again.`, { tone: "info", buttons: retryButtons(goalId) });
}

/** A goal that is at work again is pushed when it is next complete. */
export function nextRetry(record: ChatRecord): Work | undefined {
  const { goal } = record;
  return forge
    .of(record)
    .works.filter(({ goalId, retry }) => retry?.at && (goalId !== goal?.id || goal.status === "complete"))
    .sort((a, b) => (a.retry?.at ?? 0) - (b.retry?.at ?? 0))[0];
}

export async function queueRetry(chat: ChatHandle): Promise<void> {
  const { goalId = "" } = nextRetry(chat.record) ?? {};
  const found = await chat.findGoal(goalId);
  await chat.update((edit) => {
    const { retry } = workOf(edit.record, goalId) ?? {};
    if (!retry?.at) return;
    retry.at = undefined;
    if (found) edit.queueCommand("/ship", found.goal.startedBy, goalId);
  });
}
