import type { Edit } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import { holdsUnshippedWork, isPending, workOf } from "../forge/state.ts";
import { isLive } from "../goal/goal.ts";
import { nameOf } from "../goal/rules/queue.ts";
import { literal } from "../util/markdown.ts";
import { randomId } from "../util/text.ts";
import { type Schedule, scheduleIn, tasks } from "./state.ts";
import { nextRun } from "./when/next-run.ts";

const MAX_FAILURES = 3;

/** The state of a schedule's last run. A cleared or replaced run is `gone`, and neither fails nor succeeds. */
export type LastRun = "unfinished" | "unmerged" | "failed" | "complete" | "gone";

export async function lastRunOf({ lastRun }: Schedule, read: ChatHandle["read"]): Promise<LastRun> {
  const record = lastRun && (await read(lastRun.chat));
  const { goal, pastGoals = [] } = record ?? {};
  if (pastGoals.some(({ id, status }) => id === lastRun?.goalId && status === "complete")) return "complete";
  if (!record || !goal || goal.id !== lastRun?.goalId) return "gone";
  // Another run would only make the same change again.
  const isUnmerged = workOf(record, goal.id) ? isPending(record, goal.id) : holdsUnshippedWork(record);
  if (goal.status === "complete" && isUnmerged) return "unmerged";
  return isLive(goal) || goal.status === "blocked" ? "unfinished" : goal.status === "complete" ? "complete" : "failed";
}

/** Queues the runs that are due. The next time counts from now, so any number of missed runs happen once. */
export async function queueDueRuns(chat: ChatHandle): Promise<void> {
  for (const due of tasks.of(chat.record).schedules.filter(({ nextAt = Infinity }) => nextAt <= Date.now())) {
    const [isAllowed, last] = await Promise.all([chat.isAllowed(due.owner), lastRunOf(due, chat.read)]);
    await chat.update((edit) => {
      const schedule = scheduleIn(edit, due.id);
      if (!schedule?.nextAt) return;
      schedule.nextAt = nextRun(schedule, chat.settings.timeZone, edit.now, schedule.nextAt);
      if (!isAllowed) {
        tasks.in(edit).schedules = tasks.of(edit.record).schedules.filter((each) => each !== schedule);
        edit.post(
          `This schedule has ended, since ${literal(due.owner.sender.name)} may no longer use the bot: ${nameOf(due.goal)}`,
          { tone: "info" },
        );
      } else if (last === "unfinished" || last === "unmerged" || isQueued(edit, schedule)) {
        const state =
          last === "unmerged" ? "waits to be shipped and merged, or dropped with /goal clear" : "is unfinished";
        edit.post(`Skipped a scheduled run, since the last one ${state}: ${nameOf(due.goal)}`, {
          tone: "progress",
        });
      } else {
        if (last !== "gone") countRun(edit, schedule.id, last === "failed");
        if (schedule.nextAt) queueRun(edit, schedule, false);
      }
    });
  }
}

export function isQueued({ record }: Edit, { id }: Schedule): boolean {
  return tasks.of(record).launches.some(({ schedule }) => schedule === id);
}

export function queueRun(edit: Edit, schedule: Schedule, isAsked: boolean): void {
  schedule.lastRun = undefined;
  tasks.in(edit).launches.push({ goal: { ...schedule.goal, id: randomId() }, schedule: schedule.id, isAsked });
}

export function countRun(edit: Edit, id: string | undefined, hasFailed: boolean): void {
  const schedule = scheduleIn(edit, id);
  if (!schedule) return;
  schedule.lastRun = undefined;
  schedule.failures = hasFailed ? schedule.failures + 1 : 0;
  if (schedule.failures < MAX_FAILURES) return;
  schedule.nextAt = undefined;
  const number = tasks.of(edit.record).schedules.indexOf(schedule) + 1;
  edit.post(
    `⏸ Schedule ${number} is suspended after ${MAX_FAILURES} failures in a row: ${nameOf(schedule.goal)}\nSend /schedule run ${number} to start it again.`,
    { mention: schedule.owner.sender.id },
  );
}
