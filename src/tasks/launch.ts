import type { Thread } from "../adapters/adapter.ts";
import type { Edit } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import { whyGoalNeedsCheckout } from "../forge/checkout/update.ts";
import { haveSameBase } from "../forge/earlier.ts";
import { fetchAll, openSite } from "../forge/git/site.ts";
import { type Repository, repositoryAt, repositoryOf } from "../forge/state.ts";
import { titleOf } from "../forge/wording.ts";
import { isUnfinished, type NewGoal } from "../goal/goal.ts";
import { nameOf } from "../goal/rules/queue.ts";
import type { Gate } from "../goal/terms.ts";
import { StoreError } from "../store/store.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { code, literal } from "../util/markdown.ts";
import type { Workspace } from "../workspace/types.ts";
import { allPass, localStarter } from "./checkout.ts";
import { countRun } from "./due.ts";
import { StopUnconfirmed } from "./starter.ts";
import { type Launch, scheduleIn, tasks } from "./state.ts";

const LISTED_TASKS = 50;

/** One attempt at a launch. `finish` removes the launch from the record, and runs `make` in the same write. */
interface Attempt {
  chat: ChatHandle;
  launch: Launch;
  goal: NewGoal;
  /** If these gates pass, the run is skipped. */
  gates: Gate[];
  /** The folder that it was set in, whose /project terms it gets. */
  folder: string;
  signal: AbortSignal;
  finish(make: (edit: Edit) => void): Promise<void>;
}

/** Starts a task or a scheduled run. The launch stays stored until it has finished, so a restart loses no launch. */
export async function launchNext(chat: ChatHandle, signal: AbortSignal): Promise<void> {
  const { launches, schedules } = tasks.of(chat.record);
  const [launch] = launches;
  if (!launch) return;
  const schedule = schedules.find(({ id }) => id === launch.schedule);
  const finish: Attempt["finish"] = (make) =>
    chat.update((edit) => {
      const state = tasks.in(edit);
      // A /stop may have dropped the launch.
      if (state.launches[0]?.goal.id !== launch.goal.id) return;
      state.launches.shift();
      make(edit);
    });
  try {
    const repository = schedule ? schedule.repository : (launch.repository ?? repositoryOf(chat));
    const folder = schedule?.folder ?? chat.folder.path;
    const defaults = chat.defaultsOf({ path: folder });
    const goal = schedule ? { ...launch.goal, contract: await defaults.addTo(launch.goal.contract) } : launch.goal;
    const gates = schedule && !schedule.isAlways && !launch.thread ? goal.contract.gates : [];
    const attempt = { chat, launch, goal, gates, folder, signal, finish };
    await (repository ? startTask(attempt, repository) : startHere(attempt));
  } catch (error) {
    if (error instanceof StopUnconfirmed) {
      const warning =
        "⚠ A task's set-up on another machine is not confirmed as stopped, since that machine does not answer. If it has lost the store, it ends its jobs within its lease.";
      await chat.update((edit) => edit.post(warning));
    }
    if (signal.aborted || error instanceof StoreError) throw error;
    await finish((edit) => {
      edit.answers = launch.message;
      edit.post(
        `${schedule ? "A scheduled run" : "The task"} could not start: ${literal(messageOf(error))}\nIt was: ${nameOf(launch.goal)}`,
        { tone: launch.isAsked ? "alert" : "info", mention: launch.goal.startedBy, isNotice: true },
      );
      countRun(edit, launch.schedule, true);
    });
  }
}

async function startTask(attempt: Attempt, repository: Repository): Promise<void> {
  const { chat, launch, goal, gates, signal } = attempt;
  if (launch.thread && tasks.of(await chat.read(launch.thread.chat)).own) return finishStarted(attempt, launch.thread);
  // A user should hear at once that no thread can be made.
  // A scheduled run checks its gates first, so that a green run opens no thread.
  let thread = launch.thread ?? (launch.schedule ? undefined : await openThread(attempt));
  const terms = { parent: chat.id, goal, agent: chat.record.agent, model: chat.record.model };
  const starter = chat.fleet?.tasks() ?? localStarter(chat);
  const checkout = await starter.checkOut(
    { ...terms, repository, gates, defaults: await chat.defaultsOf({ path: attempt.folder }).read() },
    signal,
  );
  if (!checkout) return finishGreen(attempt);
  try {
    thread ??= await openThread(attempt).catch((error) =>
      error instanceof Refusal ? undefined : Promise.reject(error),
    );
    signal.throwIfAborted();
    if (thread) await starter.begin({ ...terms, chat: thread.chat, checkout });
  } catch (error) {
    // A write that is reported as failed may have landed, and then the task needs its checkout.
    if (!(error instanceof StoreError)) await starter.discard(checkout);
    throw error;
  }
  if (thread) return finishStarted(attempt, thread);
  await starter.discard(checkout);
  await startHere({ ...attempt, gates: [] }, repository);
}

async function openThread({ chat, goal }: Attempt): Promise<Thread> {
  const thread = await chat.openThread(titleOf(goal));
  await chat.update(
    (edit) => void Object.assign(tasks.in(edit).launches.find((each) => each.goal.id === goal.id) ?? {}, { thread }),
  );
  return thread;
}

function finishStarted({ launch, goal, finish }: Attempt, thread: Thread): Promise<void> {
  return finish((edit) => {
    tasks.in(edit).threads = [...tasks.of(edit.record).threads, thread].slice(-LISTED_TASKS);
    noteRun(edit, launch, thread.chat);
    const news = `${launch.schedule ? "Scheduled run" : "Task"} started in ${thread.link}: ${nameOf(goal)}`;
    edit.post(thread.hint ? `${news}\n${thread.hint}` : news, { tone: "info" });
  });
}

/** Without a repository or a thread, a scheduled run is a goal in its own chat, which goes to the run's folder for it. */
async function startHere(attempt: Attempt, repository?: Repository): Promise<void> {
  const { chat, launch, goal, gates, signal, finish } = attempt;
  if (!launch.schedule) throw new Refusal("This chat has no repository any more. Send /repo first.");
  const isBusy = (): boolean => {
    const { goal: current, turn } = chat.record;
    // Only a schedule's failed run may be replaced, and never a goal that the user set.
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
  const pending = isUnfinished(chat.record.goal) ? undefined : await whyLastGoalStays(chat, signal);
  if (pending) return skip(pending);
  const { path, subfolder } = await chat.folder.find(attempt.folder);
  const there = repositoryAt(chat.record, path);
  if (repository && (there?.address !== repository.address || !haveSameBase(there, repository)))
    throw new Refusal(
      `It was set for ${repository.base} of ${repository.address}, and this chat has no checkout of that now. Send /repo with it.`,
    );
  const workspace = await chat.workspaces.open(chat.id, path);
  const tryGates = (copy: Workspace): Promise<boolean> => allPass(copy, gates, signal);
  if (gates.length > 0 && (await workspace.withCopy({ signal }, tryGates).catch(() => signal.throwIfAborted())))
    return finishGreen(attempt);
  const isAway = ({ record }: Edit): boolean => (record.returnFolder ?? record.folder ?? "") !== subfolder;
  await chat.exclusively(async () => {
    if (isBusy()) return skip();
    await finish((edit) => {
      noteRun(edit, launch, chat.id);
      edit.apply({
        type: "set",
        goal: { ...goal, isScheduled: true },
        turnRuns: false,
        note: `\nIt was started by a schedule${isAway(edit) ? `, in ${code(path)}. This chat comes back here when it is over` : ""}.`,
        isSilent: true,
      });
      if ((edit.record.folder ?? "") === subfolder) return;
      Object.assign(edit.record, { returnFolder: edit.record.folder ?? "", folder: subfolder || undefined });
    });
  });
}

/** A goal that is replaced can still be shipped, but no longer be revised, or reopened for a review. */
async function whyLastGoalStays(chat: ChatHandle, signal: AbortSignal): Promise<string | undefined> {
  const repository = repositoryAt(chat.record, chat.folder.path);
  if (!repository) return undefined;
  await fetchAll({ chat, repository, signal });
  return whyGoalNeedsCheckout(await openSite({ chat, repository, signal }));
}

function finishGreen({ launch, goal, finish }: Attempt): Promise<void> {
  return finish((edit) => {
    countRun(edit, launch.schedule, false);
    if (launch.isAsked) edit.post(`The gates pass already, so there was nothing to do: ${nameOf(goal)}`);
  });
}

function noteRun(edit: Edit, { schedule, goal }: Launch, chat: string): void {
  Object.assign(scheduleIn(edit, schedule) ?? {}, { lastRun: { chat, goalId: goal.id } });
}
