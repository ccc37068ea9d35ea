import { Conflict, Refusal } from "../util/errors.ts";
import type { Advanced, GoalEvent, Report, Request } from "./events.ts";
import { type Goal, isLive, isUnfinished, type NewGoal, NO_GOAL } from "./goal.ts";
import { acceptDoubts, refuseDoubts } from "./rules/completion.ts";
import { answerApproval, clear, pause, resume, setGoal, stop, unwait, waitByHand } from "./rules/controls.ts";
import { afterCheck, afterJudge, askAboutProtection } from "./rules/evaluation.ts";
import { equip, tellOfChecks } from "./rules/found-checks.ts";
import { raiseTimeouts } from "./rules/gate-timeouts.ts";
import { answerProposal, propose } from "./rules/proposals.ts";
import { editQueue, withQueueNote } from "./rules/queue.ts";
import { afterCatchUp, afterOutage, afterRestart, fail, wake } from "./rules/recovery.ts";
import { reopen } from "./rules/rounds.ts";
import { excuseOldFailures, forgetStart, noteStart } from "./rules/start.ts";
import { addGate, addSubgoal, edit, extend, removeGates, removeSubgoals, revise } from "./rules/terms.ts";
import { Transition } from "./rules/transition.ts";
import { afterTurn, beforeGoalTurn, beforeUserTurn, countSpend, keepWithinLimits } from "./rules/turns.ts";
import { withScreenshot } from "./write-up.ts";

type Rules<Event extends GoalEvent> = {
  [Type in Event["type"]]: (transition: Transition, event: Event & { type: Type }) => void;
};

const requestRules: Rules<Exclude<Request, { type: "set" }>> = {
  pause,
  resume: (transition) => resume(transition),
  stop,
  clear,
  wait: waitByHand,
  unwait,
  answer_approval: answerApproval,
  accept_doubts: acceptDoubts,
  refuse_doubts: refuseDoubts,
  excuse_old_failures: excuseOldFailures,
  edit,
  propose,
  answer_proposal: answerProposal,
  revise,
  reopen,
  extend,
  add_gate: addGate,
  raise_timeouts: raiseTimeouts,
  remove_gate: (transition, { number }) => removeGates(transition, number),
  clear_gates: (transition) => removeGates(transition),
  add_subgoal: addSubgoal,
  remove_subgoal: (transition, { number }) => removeSubgoals(transition, number),
  clear_subgoals: (transition) => removeSubgoals(transition),
};

const reportRules: Rules<Report> = {
  turn_started: beforeGoalTurn,
  user_turn_started: beforeUserTurn,
  checks_found: tellOfChecks,
  equipped: equip,
  start_measured: noteStart,
  base_moved: forgetStart,
  spent: countSpend,
  written_up: ({ goal }, { writeUp }) => void Object.assign(goal, { writeUp }),
  screenshot_sent: ({ goal }, { name }) =>
    void Object.assign(goal, { screenshots: withScreenshot(goal.screenshots, name) }),
  turn_ended: afterTurn,
  checked: afterCheck,
  judged: afterJudge,
  woke: wake,
  provider_down: afterOutage,
  protection_in_doubt: askAboutProtection,
  failed: fail,
  restarted: afterRestart,
  caught_up: afterCatchUp,
};

const rules = { ...requestRules, ...reportRules } as Record<string, (transition: Transition, event: GoalEvent) => void>;

/**
 * The goal loop. Pure: it reads no clock and changes none of its arguments. The caller stores the new goal before
 * acting on the effects. A request that cannot be met throws a `Refusal`.
 */
export function advance(
  goal: Goal | undefined,
  event: GoalEvent,
  now: number,
  queue: readonly NewGoal[] = [],
): Advanced {
  if (event.type === "enqueue" && !isUnfinished(goal) && queue.length === 0)
    return advance(goal, { ...event, type: "set" }, now, queue);
  if (event.type === "enqueue" || event.type === "dequeue" || event.type === "clear_queue") {
    return { goal, ...editQueue(queue, event) };
  }
  const advanced = applyRule(goal, withQueueNote(event, goal, queue.length), now);
  return { ...advanced, queue: event.type === "clear" ? [] : queue };
}

function applyRule(goal: Goal | undefined, event: GoalEvent, now: number): Omit<Advanced, "queue"> {
  if (event.type === "set") return setGoal(goal, event, now);
  if (event.type in requestRules) {
    if (!goal) throw new Refusal(NO_GOAL);
    if (goal.status === "complete" && !["clear", "revise", "reopen"].includes(event.type)) {
      throw new Conflict(
        "This goal is complete. Set a new one with /goal <text>, or ask for more with /revise <text>.",
      );
    }
  }
  if (!goal || isStale(goal, event)) return { goal, effects: [] };
  // The time that the program was down is not the goal's.
  const transition = new Transition(event.type === "restarted" ? { ...goal, updatedAt: now } : goal, now);
  rules[event.type]?.(transition, event);
  keepWithinLimits(transition);
  return { goal: event.type === "clear" ? undefined : transition.goal, effects: transition.effects };
}

function isStale(goal: Goal, event: GoalEvent): boolean {
  if (event.type === "restarted") return !isLive(goal);
  return ("goalId" in event && event.goalId !== goal.id) || ("revision" in event && event.revision !== goal.revision);
}
