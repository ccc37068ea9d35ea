import type { Thread } from "../adapters/adapter.ts";
import type { Edit } from "../chat/edit.ts";
import { machineOf } from "../chat/record.ts";
import type { Repository } from "../chat/repository.ts";
import type { Launch } from "../chat/tasks.ts";
import { leaveLastGoal } from "../forge/last-goal.ts";
import { Mirror } from "../forge/mirror.ts";
import { bringUpToDate, whyWorkIsPending } from "../forge/repo.ts";
import { titleOf } from "../forge/wording.ts";
import { isUnfinished, type NewGoal } from "../goal/goal.ts";
import { nameOf } from "../goal/rules/queue.ts";
import type { Gate } from "../goal/terms.ts";
import { StoreError } from "../store/store.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { type Desk, StopUnconfirmed } from "./desk.ts";
import { countRun } from "./due.ts";
import { allPass } from "./task-checkout.ts";

const LISTED_TASKS = 50;

/** The launch is over once `finish` has been called, with what else to store in the same write. */
interface Start {
  desk: Desk;
  launch: Launch;
  goal: NewGoal;
  /** If these pass, nothing needs doing. */
  gates: Gate[];
  signal: AbortSignal;
  finish(make: (edit: Edit) => void): Promise<void>;
}

/** Starts a task or a scheduled run. Until that is stored it can be tried again, so a restart loses none. */
export async function start(desk: Desk, launch: Launch, signal: AbortSignal): Promise<void> {
  const { repository, schedules } = desk.record();
  const schedule = schedules?.find(({ id }) => id === launch.schedule);
  const finish: Start["finish"] = (make) =>
    desk.update((edit) => {
      const { launches = [] } = edit.record;
      edit.record.launches = launches.filter(({ goal }) => goal.id !== launch.goal.id);
      if (edit.record.launches.length < launches.length) make(edit);
    });
  try {
    if (schedule && schedule.place !== (repository?.address ?? desk.folder.path))
      throw new Refusal(
        `It was set for ${schedule.place}, and this chat has moved. Go back there, or remove it with /schedule remove.`,
      );
    const goal = schedule ? { ...launch.goal, contract: await desk.defaults.addTo(launch.goal.contract) } : launch.goal;
    const gates = schedule && !schedule.isAlways && !launch.thread ? goal.contract.gates : [];
    const given = { desk, launch, goal, gates, signal, finish };
    await (repository ? startTask(given, repository) : startHere(given));
  } catch (error) {
    if (error instanceof StopUnconfirmed) {
      const warning =
        "⚠ A task's set-up on another machine is not confirmed as stopped, since that machine does not answer. If it has lost the store, it ends its jobs within its lease.";
      await desk.update((edit) => edit.post(warning));
    }
    if (signal.aborted || error instanceof StoreError) throw error;
    await finish((edit) => {
      edit.post(
        `${schedule ? "A scheduled run" : "The task"} could not start: ${literal(messageOf(error))}\nIt was: ${nameOf(launch.goal)}`,
        { tone: launch.isAsked ? "alert" : "info" },
      );
      countRun(edit, launch.schedule, true);
    });
  }
}

async function startTask(given: Start, repository: Repository): Promise<void> {
  const { desk, launch, goal, gates, signal } = given;
  if (launch.thread && (await desk.read(launch.thread.chat))?.task) return finishStarted(given, launch.thread);
  // A user should hear at once that no thread can be made. A good night should open none.
  let thread = launch.thread ?? (launch.schedule ? undefined : await openThread(given));
  const record = desk.record();
  const terms = { parent: desk.id, goal, agent: record.agent, model: record.model };
  const place = { repository, machine: machineOf(record), isPinned: record.isPinned };
  const checkout = await desk.tasks.checkOut(
    { ...terms, ...place, gates, defaults: await desk.defaults.read() },
    signal,
  );
  if (!checkout) return finishGreen(given);
  try {
    thread ??= await openThread(given).catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
    signal.throwIfAborted();
    if (thread) await desk.tasks.begin({ ...terms, chat: thread.chat, checkout });
  } catch (error) {
    // A write that is reported as failed may have landed, and then the task needs its checkout.
    if (!(error instanceof StoreError)) await desk.tasks.discard(checkout);
    throw error;
  }
  if (thread) return finishStarted(given, thread);
  await desk.tasks.discard(checkout);
  await startHere({ ...given, gates: [] });
}

async function openThread({ desk, goal }: Start): Promise<Thread> {
  const thread = await desk.openThread(titleOf(goal));
  await desk.update(
    ({ record }) => void Object.assign(record.launches?.find((each) => each.goal.id === goal.id) ?? {}, { thread }),
  );
  return thread;
}

function finishStarted({ launch, goal, finish }: Start, thread: Thread): Promise<void> {
  return finish((edit) => {
    edit.record.tasks = [...(edit.record.tasks ?? []), thread].slice(-LISTED_TASKS);
    noteRun(edit, launch, thread.chat);
    edit.post(`${launch.schedule ? "Scheduled run" : "Task"} started in ${thread.link}: ${nameOf(goal)}`, {
      tone: "info",
    });
  });
}

/** Without a repository or a thread, a scheduled run is a goal in its own chat. */
async function startHere(given: Start): Promise<void> {
  const { desk, launch, goal, signal, finish } = given;
  if (!launch.schedule) throw new Refusal("This chat has no repository any more. Send /repo first.");
  const isBusy = (): boolean => {
    const { goal: current, turn } = desk.record();
    // Only a failed run of a schedule may be replaced. The user's own paused goal is theirs.
    return (
      turn !== undefined ||
      (isUnfinished(current) &&
        (!current?.isScheduled || !["paused", "budget_limited", "aborted"].includes(current.status)))
    );
  };
  const skip = (why = "this chat has unfinished work"): Promise<void> =>
    finish((edit) =>
      edit.post(`Skipped a scheduled run, since ${why}: ${nameOf(goal)}`, {
        tone: launch.isAsked ? "alert" : "progress",
      }),
    );
  if (isBusy()) return skip();
  const pending = isUnfinished(desk.record().goal) ? undefined : await whyWorkIsPending(desk, signal);
  if (pending) return skip(pending);
  const workspace = await desk.folder.workspace();
  if (
    given.gates.length > 0 &&
    (await workspace
      .withCopy({ signal }, (copy) => allPass(copy, given.gates, signal))
      .catch(() => signal.throwIfAborted()))
  )
    return finishGreen(given);
  await desk.exclusively(async () => {
    if (isBusy()) return skip();
    const { repository } = desk.record();
    const { isMoved } = repository
      ? await Mirror.use(repository.address, desk, signal, (mirror) => bringUpToDate(desk, repository, mirror, signal))
      : {};
    await finish((edit) => {
      if (isMoved) leaveLastGoal(edit.record);
      noteRun(edit, launch, desk.id);
      edit.apply({
        type: "set",
        goal: { ...goal, isScheduled: true },
        turnRuns: false,
        note: "\nIt was started by a schedule.",
        isSilent: true,
      });
    });
  });
}

function finishGreen({ launch, goal, finish }: Start): Promise<void> {
  return finish((edit) => {
    countRun(edit, launch.schedule, false);
    if (launch.isAsked) edit.post(`The gates pass already, so there was nothing to do: ${nameOf(goal)}`);
  });
}

function noteRun({ record }: Edit, { schedule, goal }: Launch, chat: string): void {
  Object.assign(record.schedules?.find(({ id }) => id === schedule) ?? {}, { lastRun: { chat, goalId: goal.id } });
}
