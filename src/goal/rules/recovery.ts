import { literal } from "../../util/markdown.ts";
import { oneLine } from "../../util/text.ts";
import { formatDuration } from "../amounts.ts";
import type { ProviderDown } from "../events.ts";
import { type Goal, isLive, type Stage, turnLimit, type Wait } from "../goal.ts";
import { noteOnHandover } from "../prompts.ts";
import { title } from "../views/phrases.ts";
import type { Transition } from "./transition.ts";
import { PATIENCE, proceed } from "./turns.ts";

/** How long the goal parks after each outage in a row, if the provider names no time. One more outage pauses it. */
const OUTAGE_WAITS_MS = [0.5, 2, 5, 15, 30, 60].map((minutes) => minutes * 60_000);
/** Long enough for a monthly allowance. */
const MAX_PROVIDER_WAIT_MS = 32 * 24 * 3_600_000;
/** How long an agent rests after a usage limit whose end is not known. */
const USUAL_LIMIT_MS = 3_600_000;
const LONGEST_SILENT_WAIT_MS = 6 * 3_600_000;

export function wake(transition: Transition, { summary, output }: { summary: string; output?: string }): void {
  const { goal } = transition;
  if (!goal.wait) return;
  const { retry } = goal.wait;
  if (retry) {
    transition.activate(retry);
    return;
  }
  // Looking again after a wait is what the agent was asked to do, not a stall.
  goal.streaks.idle = 0;
  const note = `The wait is over: ${summary}.${output ? `\nIts output ends:\n${output}` : ""}`;
  proceed(transition, summary, note, "wake");
}

export function afterOutage(transition: Transition, outage: ProviderDown): void {
  const { goal, now } = transition;
  const { message, retryAfterMs, handover, needsUser, workDone = 0 } = outage;
  if (!goal.step) return;
  if (workDone > 0) countBrokenTurn(goal, workDone);
  if (handover) {
    const { role, from, to } = handover;
    const restMs = retryAfterMs ?? USUAL_LIMIT_MS;
    goal.handovers = {
      ...goal.handovers,
      [role]: { from, to, until: now + restMs, isGuess: retryAfterMs === undefined },
    };
    goal.step = owedStage(goal, goal.step, noteOnHandover(from));
    const news = `${from} has reached a usage limit, so ${to} ${role === "judge" ? "judges" : "works"} for the next ${formatDuration(restMs)}. ${oneLine(message, 200)}`;
    transition.say("info", `⇄ ${literal(news)}`);
    return;
  }
  const backoffMs = OUTAGE_WAITS_MS[goal.streaks.outage++];
  if (backoffMs === undefined) {
    transition.pause(`the model provider keeps failing: ${message}`, "Send /goal resume once it is back.");
    return;
  }
  const waitMs = Math.min(MAX_PROVIDER_WAIT_MS, retryAfterMs ?? backoffMs);
  const wait: Wait = {
    on: "provider",
    label: `the model provider (${oneLine(message, 200)})`,
    until: now + waitMs,
    retry: owedStage(goal, goal.step, "The model provider failed during your last turn. Carry on."),
  };
  transition.park(wait, needsUser || waitMs > LONGEST_SILENT_WAIT_MS ? "alert" : "info");
}

/** What takes the place of the stage that the provider could not serve. */
function owedStage({ wrappedUp }: Goal, stage: Stage, note: string): Stage {
  if (stage.kind !== "running") return stage.kind === "judge" ? { kind: "check" } : stage;
  return wrappedUp ? { kind: "wrap_up" } : { kind: "turn", cause: "wake", note };
}

/** A successful call ends a streak of outages. Broken turns add up to counted turns, so the goal still ends. */
function countBrokenTurn(goal: Goal, workDone: number): void {
  const work = (goal.uncountedWork ?? 0) + workDone;
  goal.streaks.outage = 0;
  goal.uncountedWork = work % 1;
  if (work < 1) return;
  goal.turns++;
  goal.spent.turns++;
}

export function fail(transition: Transition, { reason, blocks }: { reason: string; blocks?: boolean }): void {
  if (!isLive(transition.goal)) return;
  if (blocks) transition.block(reason);
  else transition.pause(reason, "Fix that, then send /goal resume.");
}

export function afterRestart(transition: Transition): void {
  const { goal } = transition;
  if (goal.status === "active" && ++goal.streaks.restart >= PATIENCE) {
    transition.pause(
      `Goalpost restarted ${PATIENCE} times without finishing a turn`,
      "Check its log, then /goal resume.",
    );
    return;
  }
  // The files may have changed while the program was down.
  if (goal.step?.kind === "judge") goal.step = { kind: "check" };
}

export function afterCatchUp(transition: Transition): void {
  const { goal } = transition;
  if (!isLive(goal)) return;
  const progress = `${goal.turns}/${turnLimit(goal)} turns`;
  transition.say("info", `Goalpost restarted. The goal carries on (${progress}): ${title(goal)}`);
}
