import type { TurnHost } from "../agent/agent.ts";
import { INSTALLED_AGENT_NOTE, SYSTEM_PROMPT } from "../agent/system-prompt.ts";
import { formatDuration } from "../goal/amounts.ts";
import { type Goal, isLive } from "../goal/goal.ts";
import type { OpenTurn } from "../goal/open-turn.ts";
import { ModelError } from "../model/model.ts";
import { sleepUntil } from "../util/clock.ts";
import { literal } from "../util/markdown.ts";
import type { Author } from "../workspace/checkpoints/types.ts";
import type { ProjectWorkspace } from "../workspace/types.ts";
import { reminder } from "./briefing.ts";
import { heldUntilWhole } from "./early-start.ts";
import { readGoalFileClaim, writeGoalFile, writePlan } from "./files/scratchpad.ts";
import { outageWithFallback } from "./handover.ts";
import type { Job } from "./job.ts";
import { type FinishedTurn, MAX_STEPS } from "./order.ts";
import { toolsFor } from "./tools/table.ts";
import { TurnCalls } from "./turn-calls.ts";

/** Installed agents reject a limit of 0. */
const LEAST_DOLLARS = 0.01;

/** One run of the agent, for the goal or for a user's message. */
export async function takeTurn(job: Job, turn: OpenTurn): Promise<FinishedTurn> {
  const { chat, checkpoints, signal } = job;
  const [workspace, stored] = await Promise.all([job.folder.workspace(), job.history()]);
  const history = heldUntilWhole(stored, job.untilWhole());
  // An installed agent keeps its own conversation, and runs its own tools.
  if (job.worker.hasOwnTools) await history.released;
  const { goal } = chat.state();
  // A turn that carries on may have left its claim in the file.
  if (goal && turn.retries === 0) writeGoalFile(workspace, goal);
  await checkpoints.forgetNoteForAgent();
  await checkpoints.settleGit();
  const calls = new TurnCalls(job, () => authorOf(turn, chat.state().goal));
  const { id, prompt } = turn;
  const costLimit = isLive(goal) ? goal?.contract.limits.cost : undefined;
  const wordsOnly = turn.kind === "wrap_up";
  const dollarsLeft =
    costLimit && !wordsOnly ? Math.max(LEAST_DOLLARS, costLimit - (goal?.spent.cost ?? 0)) : undefined;
  const instructions = job.worker.hasOwnTools ? `${SYSTEM_PROMPT}\n\n${INSTALLED_AGENT_NOTE}` : SYSTEM_PROMPT;
  const terms = { instructions, maxSteps: MAX_STEPS, wordsOnly, dollarsLeft };
  const host = { history, ...hostFor(job, turn, workspace, calls) };
  await calls.beforeTurn();
  const { quietTimes, ...ended } = await job.worker
    .run({ id, prompt, said: turn.message?.text, workspace, tools: toolsFor(job), ...terms }, host, signal)
    .finally(() => history.released)
    .finally(() => checkpoints.endWork())
    .catch((error) => endingAfter(error, job, turn));
  const claim = turn.goal && readGoalFileClaim(workspace, turn.goal.revision);
  if (ended.ending === "stopped") calls.afterStop();
  const changed = await checkpoints.around(id);
  if (quietTimes?.length) await checkpoints.noteStrayFiles(changed, quietTimes);
  await checkpoints.safeguards.tellOfLosses(authorOf(turn, chat.state().goal));
  // No check follows a stopped turn, so compare here, or the goal's stored diff would lack the turn's work.
  if (signal.aborted && turn.kind === "goal" && changed.before !== changed.after)
    await checkpoints.protection.compare(new AbortController().signal, changed.after);
  return { kind: "turn", ...ended, calls: calls.all, claim, ...changed };
}

function hostFor(job: Job, turn: OpenTurn, workspace: ProjectWorkspace, calls: TurnCalls): Omit<TurnHost, "history"> {
  const { chat } = job;
  let hasWaited = false;
  const waitForProvider = async (waitMs: number, reason: string): Promise<void> => {
    if (!hasWaited)
      await chat.tell(literal(`⏳ Your message waits ${formatDuration(waitMs)} for the model: ${job.mask(reason)}`));
    hasWaited = true;
    job.show("waiting for the model's rate limit");
    await job.idle(sleepUntil(Date.now() + waitMs, job.signal));
  };
  return {
    window: job.window,
    mayContinue: job.mayContinue,
    reminder: () => reminder(job),
    idle: job.idle,
    // A goal's turn parks the goal instead, which survives a restart and shows on the card.
    waitForProvider: turn.kind === "user" ? waitForProvider : undefined,
    async approve(action, risk) {
      await job.approve(action, risk);
      await calls.afterApproval();
    },
    async emit(event) {
      job.emit(event);
      if (event.type === "usage") await chat.spend(event.usage, payerOf(turn, chat.state().goal));
      if (event.type === "notice") await chat.tell(`⚠ ${literal(event.text)}`);
      if (event.type === "plan") writePlan(workspace, event.text);
      if (event.type === "activity") calls.underway = event.call;
      if (event.type === "call") await calls.afterCall(event.call);
    },
  };
}

function endingAfter(
  error: unknown,
  job: Job,
  turn: OpenTurn,
): Pick<FinishedTurn, "ending" | "reply" | "outage" | "needsSignIn"> & { quietTimes?: undefined } {
  if (job.signal.aborted) return { ending: "stopped", reply: "" };
  if (!(error instanceof ModelError)) throw error;
  const { problem, message } = error;
  const outage = turn.kind === "user" ? undefined : outageWithFallback(job, "worker", error);
  if (outage) return { ending: "provider_failed", reply: message, outage };
  const mayPass = problem.kind === "unavailable" && (problem.retryAfterMs !== undefined || job.waitsForProvider());
  return {
    ending: "provider_failed",
    needsSignIn: problem.kind === "signed_out",
    reply: message,
    outage: mayPass ? { retryAfterMs: problem.retryAfterMs } : undefined,
  };
}

function authorOf({ id, kind }: OpenTurn, goal: Goal | undefined): Author {
  const finished = goal?.spent.turns ?? 0;
  return kind === "goal" ? { id, kind, turn: finished + 1 } : { id, kind: "user", turn: finished };
}

/** A user's turn counts against the goal that it steers, even a goal that the turn created or resumed. */
function payerOf(turn: OpenTurn, goal: Goal | undefined): string | undefined {
  return isLive(goal) ? goal?.id : turn.goal?.id;
}
