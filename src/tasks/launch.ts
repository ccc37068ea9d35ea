import type { Thread } from "../adapters/adapter.ts";
import type { Edit } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import { Mirror } from "../forge/mirror.ts";
import { bringUpToDate, whyWorkIsPending } from "../forge/repo.ts";
import { forge, type Repository } from "../forge/state.ts";
import { titleOf } from "../forge/wording.ts";
import { isUnfinished, type NewGoal } from "../goal/goal.ts";
import { nameOf } from "../goal/rules/queue.ts";
import type { Gate } from "../goal/terms.ts";
import { StoreError } from "../store/store.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { allPass, localStarter } from "./checkout.ts";
import { countRun } from "./due.ts";
import { StopUnconfirmed } from "./starter.ts";
import { type Launch, scheduleIn, tasks } from "./state.ts";

const LISTED_TASKS = 50;

/** The launch is over once `finish` has been called, with what else to store in the same write. */
interface Start {
  chat: ChatHandle;
  launch: Launch;
  goal: NewGoal;
  /** If these pass, nothing needs doing. */
  gates: Gate[];
  signal: AbortSignal;
  finish(make: (edit: Edit) => void): Promise<void>;
}

/** Starts a task or a scheduled run. Until that is stored it can be tried again, so a restart loses none. */
export async function launchNext(chat: ChatHandle, signal: AbortSignal): Promise<void> {
  const { repository } = forge.of(chat.record);
  const { launches, schedules } = tasks.of(chat.record);
  const [launch] = launches;
  if (!launch) return;
  const schedule = schedules.find(({ id }) => id === launch.schedule);
  const finish: Start["finish"] = (make) =>
    chat.update((edit) => {
      const state = tasks.in(edit);
      // A /stop may have dropped the launch.
      if (state.launches[0]?.goal.id !== launch.goal.id) return;
      state.launches.shift();
      make(edit);
    });
  try {
    if (schedule && schedule.place !== (repository?.address ?? chat.folder.path))
      throw new Refusal(
        `It was set for ${schedule.place}, and this chat has moved. Go back there, or remove it with /schedule remove.`,
      );
    const goal = schedule ? { ...launch.goal, contract: await chat.defaults.addTo(launch.goal.contract) } : launch.goal;
    const gates = schedule && !schedule.isAlways && !launch.thread ? goal.contract.gates : [];
    const given = { chat, launch, goal, gates, signal, finish };
    await (repository ? startTask(given, repository) : startHere(given));
  } catch (error) {
    if (error instanceof StopUnconfirmed) {
      const warning =
        "⚠ A task's set-up on another machine is not confirmed as stopped, since that machine does not answer. If it has lost the store, it ends its jobs within its lease.";
      await chat.update((edit) => edit.post(warning));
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
  const { chat, launch, goal, gates, signal } = given;
  if (launch.thread && tasks.of(await chat.read(launch.thread.chat)).own) return finishStarted(given, launch.thread);
  // A user should hear at once that no thread can be made.
  // A scheduled run checks its gates first, so that a green run opens no thread.
  let thread = launch.thread ?? (launch.schedule ? undefined : await openThread(given));
  const terms = { parent: chat.id, goal, agent: chat.record.agent, model: chat.record.model };
  const starter = chat.fleet?.tasks() ?? localStarter(chat);
  const checkout = await starter.checkOut(
    { ...terms, repository, gates, defaults: await chat.defaults.read() },
    signal,
  );
  if (!checkout) return finishGreen(given);
  try {
    thread ??= await openThread(given).catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
    signal.throwIfAborted();
    if (thread) await starter.begin({ ...terms, chat: thread.chat, checkout });
  } catch (error) {
    // A write that is reported as failed may have landed, and then the task needs its checkout.
    if (!(error instanceof StoreError)) await starter.discard(checkout);
    throw error;
  }
  if (thread) return finishStarted(given, thread);
  await starter.discard(checkout);
  await startHere({ ...given, gates: [] });
}

async function openThread({ chat, goal }: Start): Promise<Thread> {
  const thread = await chat.openThread(titleOf(goal));
  await chat.update(
    (edit) => void Object.assign(tasks.in(edit).launches.find((each) => each.goal.id === goal.id) ?? {}, { thread }),
  );
  return thread;
}

function finishStarted({ launch, goal, finish }: Start, thread: Thread): Promise<void> {
  return finish((edit) => {
    tasks.in(edit).threads = [...tasks.of(edit.record).threads, thread].slice(-LISTED_TASKS);
    noteRun(edit, launch, thread.chat);
    edit.post(`${launch.schedule ? "Scheduled run" : "Task"} started in ${thread.link}: ${nameOf(goal)}`, {
      tone: "info",
    });
  });
}

/** Without a repository or a thread, a scheduled run is a goal in its own chat. */
async function startHere(given: Start): Promise<void> {
  const { chat, launch, goal, signal, finish } = given;
  if (!launch.schedule) throw new Refusal("This chat has no repository any more. Send /repo first.");
  const isBusy = (): boolean => {
    const { goal: current, turn } = chat.record;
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
  const pending = isUnfinished(chat.record.goal) ? undefined : await whyWorkIsPending(chat, signal);
  if (pending) return skip(pending);
  const workspace = await chat.folder.workspace();
  if (
    given.gates.length > 0 &&
    (await workspace
      .withCopy({ signal }, (copy) => allPass(copy, given.gates, signal))
      .catch(() => signal.throwIfAborted()))
  )
    return finishGreen(given);
  await chat.exclusively(async () => {
    if (isBusy()) return skip();
    const { repository } = forge.of(chat.record);
    const { isMoved } = repository
      ? await Mirror.use(repository.address, chat, signal, (mirror) => bringUpToDate(chat, repository, mirror, signal))
      : {};
    await finish((edit) => {
      if (isMoved) edit.leaveWork();
      noteRun(edit, launch, chat.id);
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

function noteRun(edit: Edit, { schedule, goal }: Launch, chat: string): void {
  Object.assign(scheduleIn(edit, schedule) ?? {}, { lastRun: { chat, goalId: goal.id } });
}
