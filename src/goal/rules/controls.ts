import { Conflict } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { oneLine } from "../../util/text.ts";
import { warnOfStrayTerms } from "../contract/stray-terms.ts";
import type { Advanced, Request } from "../events.ts";
import { type Goal, isLive, isUnfinished, NO_STREAKS, turnLimit, usedUpBudget, type Wait } from "../goal.ts";
import { describeTerms } from "../views/contract.ts";
import { describeBudget, extendHint, title } from "../views/phrases.ts";
import { wake } from "./recovery.ts";
import { Transition } from "./transition.ts";

const ALREADY_BEGUN = "Your changes for the last messages count toward this goal. Check them, and finish what is left.";

export function refuseIfBusy(goal: Goal | undefined, turnRuns: boolean): void {
  if (goal && isLive(goal)) {
    const running = oneLine(goal.contract.objective, 80);
    throw new Conflict(
      `A goal is already running: ${running}\nSend /stop first, or queue this with /goal next <text>.`,
    );
  }
  if (turnRuns) throw new Conflict("A turn is running. Send /stop first, or wait for its answer.");
}

export function setGoal(
  old: Goal | undefined,
  request: Request & { type: "set" },
  now: number,
): Omit<Advanced, "queue"> {
  const { goal: wanted, turnRuns, note = "", isSilent, begunAt } = request;
  refuseIfBusy(old, turnRuns);
  const transition = new Transition(
    {
      ...wanted,
      revision: 0,
      status: "active",
      reason: "",
      step: { kind: "turn", cause: "start", note: begunAt ? ALREADY_BEGUN : "" },
      subgoals: [],
      createdAt: begunAt ?? now,
      updatedAt: now,
      statusAt: now,
      turns: 0,
      spent: { turns: 0, tokens: 0, estimated: false, timeMs: 0 },
      streaks: NO_STREAKS,
      recentCalls: [],
      wrappedUp: false,
      claimedComplete: false,
      unsentReply: "",
      gateResults: [],
    },
    now,
  );
  const { goal } = transition;
  transition.raiseRevision("set");
  const lines = [`⊙ Goal set (${turnLimit(goal)}-turn budget): ${title(goal, 1000)}`, ...describeTerms(goal, 1000)];
  lines.push(...warnOfStrayTerms(goal.contract));
  if (old) lines.push(`It replaces the ${isUnfinished(old) ? "unfinished" : "completed"} goal: ${title(old)}`);
  transition.say(isSilent ? "info" : "alert", lines.join("\n") + note);
  return { goal, effects: transition.effects };
}

export function pause(transition: Transition): void {
  const { status } = transition.goal;
  if (!isLive(transition.goal) && status !== "blocked") {
    throw new Conflict(`The goal is not running (${status}). Send /goal resume to go on.`);
  }
  transition.pause("you asked for it");
  transition.goal.cause = "user";
}

export function resume(transition: Transition, note = ""): void {
  const { goal } = transition;
  if (goal.status === "active") throw new Conflict("The goal is already running. See it with /goal status.");
  goal.turns = 0;
  startFreshTurn(transition, note);
  const usedUp = usedUpBudget(goal, transition.now);
  const warning = usedUp
    ? `\nIt has used ${describeBudget(goal, usedUp)}, so it gets one more step. ${extendHint(usedUp)}`
    : "";
  transition.confirm(`▶ Goal resumed (${turnLimit(goal)}-turn budget): ${title(goal)}${warning}`);
}

/** Starts exactly one turn, with the failures forgotten. */
export function startFreshTurn(transition: Transition, note = ""): void {
  Object.assign(transition.goal, { streaks: { ...NO_STREAKS }, wrappedUp: false, claimedComplete: false });
  transition.activate({ kind: "turn", cause: "resume", note });
}

export function answerApproval(
  transition: Transition,
  { action, isAllowed }: Request & { type: "answer_approval" },
): void {
  if (transition.goal.cause !== "approval") throw new Conflict("Nothing is waiting for approval.");
  const answer = isAllowed ? "now allowed it. Run it again, exactly as you wrote it" : "denied it. Go on without it";
  startFreshTurn(transition, `This was waiting for approval:\n${action}\nThe user has ${answer}.`);
}

export function stop(transition: Transition, { note = "" }: { note?: string }): void {
  transition.enter("aborted", "you stopped it");
  const advice = " — send /goal resume to go on, or set a new /goal";
  transition.say("alert", `⏹ Goal stopped${advice}.${note}`, { advice: [advice] });
}

export function clear(transition: Transition, { note = "" }: { note?: string }): void {
  transition.raiseRevision("cleared");
  transition.say("alert", `Goal cleared: ${title(transition.goal)}${note}`);
}

export function waitByHand(transition: Transition, { wait }: { wait: Wait }): void {
  if (!isLive(transition.goal)) throw new Conflict(`The goal is ${transition.goal.status}. Send /goal resume first.`);
  transition.park(wait, "alert");
}

export function unwait(transition: Transition): void {
  const { wait, status } = transition.goal;
  if (!wait) throw new Conflict(`The goal is not waiting: it is ${status}.`);
  transition.confirm(`No longer waiting on ${literal(wait.label)}.`);
  wake(transition, { summary: "the user ended the wait" });
}
