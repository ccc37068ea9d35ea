import { oneLine } from "../../util/text.ts";
import type { ProviderDown } from "../events.ts";
import { isLive, type Step, turnLimit } from "../goal.ts";
import { title } from "../views/phrases.ts";
import type { Transition } from "./transition.ts";
import { MAX_TIME_WAIT_MS, PATIENCE, proceed } from "./turns.ts";

/** How long the goal parks after each outage in a row, when the provider names no time. Then it pauses. */
const OUTAGE_WAITS_MS = [0.5, 2, 5, 15, 30, 60].map((minutes) => minutes * 60_000);

export function wake(change: Transition, { summary, output }: { summary: string; output?: string }): void {
  const { goal } = change;
  if (!goal.wait) return;
  const { retry } = goal.wait;
  if (retry) {
    change.activate(retry);
    return;
  }
  // Looking again after a wait is what the agent was asked to do, not a stall.
  goal.streaks.idle = 0;
  const note = `The wait is over: ${summary}.${output ? `\nIts output ends:\n${output}` : ""}`;
  proceed(change, summary, note, "wake");
}

export function afterOutage(change: Transition, { message, retryAfterMs }: ProviderDown): void {
  const { goal, now } = change;
  if (!goal.step) return;
  const backoffMs = OUTAGE_WAITS_MS[goal.streaks.outage++];
  if (backoffMs === undefined) {
    change.pause(`the model provider keeps failing: ${message}`, "Send /goal resume once it is back.");
    return;
  }
  const note = "The model provider failed during your last turn. Carry on.";
  const interrupted: Step = goal.wrappedUp ? { kind: "wrap_up" } : { kind: "turn", cause: "wake", note };
  const owed: Step = goal.step.kind === "judge" ? { kind: "check" } : goal.step;
  change.park({
    on: "provider",
    label: `the model provider (${oneLine(message, 200)})`,
    until: now + Math.min(MAX_TIME_WAIT_MS, retryAfterMs ?? backoffMs),
    retry: goal.step.kind === "running" ? interrupted : owed,
  });
}

export function fail(change: Transition, { reason }: { reason: string }): void {
  if (isLive(change.goal)) change.pause(reason, "Fix that, then send /goal resume.");
}

export function afterRestart(change: Transition): void {
  const { goal } = change;
  if (goal.status === "active" && ++goal.streaks.restart >= PATIENCE) {
    change.pause(`Goalpost restarted ${PATIENCE} times without finishing a turn`, "Check its log, then /goal resume.");
    return;
  }
  // The files may have changed while the program was down.
  if (goal.step?.kind === "judge") goal.step = { kind: "check" };
}

export function afterCatchUp(change: Transition): void {
  const { goal } = change;
  if (!isLive(goal)) return;
  const progress = `${goal.turns}/${turnLimit(goal)} turns`;
  change.say("info", `Goalpost restarted. The goal carries on (${progress}): ${title(goal)}`);
}
