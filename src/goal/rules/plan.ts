import { Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { count } from "../../util/text.ts";
import type { Tested } from "../events.ts";
import { type Goal, NO_STREAKS, type Proof } from "../goal.ts";
import { currentStep, doneSteps, lastingGates, type Plan, positionOf } from "../plan.ts";
import { NOTE_ON_NEXT_STEP, NOTE_ON_NO_STEPS } from "../prompts.ts";
import { MAX_PLAN_STEPS, type PlanStep } from "../terms.ts";
import { answersToProposal, describeProposal } from "../views/proposal.ts";
import { startFreshTurn } from "./controls.ts";
import type { Transition } from "./transition.ts";
import { endIfWrappedUp, proceed } from "./turns.ts";

/** Until there are steps, a turn is followed by the question whether to take the proposed ones. */
export function afterPlanningTurn(transition: Transition): void {
  const { goal } = transition;
  const { proposal } = goal;
  if (!proposal?.steps) {
    if (!endIfWrappedUp(transition)) proceed(transition, "no steps are proposed yet", NOTE_ON_NO_STEPS, "continue");
    return;
  }
  const advice = "\n\nSend /approve to start, or reply and say what to change.";
  transition.enter("blocked", `its plan of ${count(proposal.steps.length, "step")} waits for your answer`);
  goal.cause = "plan";
  transition.say("alert", describeProposal(goal, proposal).join("\n") + advice, {
    advice: [advice],
    actions: answersToProposal(goal, proposal),
  });
}

/** Steps that were proposed for another objective are over. */
export function planAnew(transition: Transition): void {
  const { goal } = transition;
  if (!goal.proposal?.steps) return;
  goal.proposal = undefined;
  if (goal.cause === "plan") startFreshTurn(transition, NOTE_ON_NO_STEPS);
}

/** The accepted steps take the place of those that are not done. */
export function takeSteps(transition: Transition, steps: readonly PlanStep[]): void {
  const { goal } = transition;
  if (!goal.plan) throw new Refusal("This goal has no steps. Only the user can start one that has, with /plan.");
  const done = goal.plan.filter(({ outcome }) => outcome);
  if (done.length + steps.length > MAX_PLAN_STEPS)
    throw new Refusal(`A plan has at most ${MAX_PLAN_STEPS} steps, those that are done included. Join some.`);
  goal.plan = [...done, ...steps];
  beginStep(goal);
  transition.changeTerms("steps accepted");
  const step = `${positionOf(goal)}: ${literal(currentStep(goal)?.title ?? "")}`;
  if (goal.status === "aborted" || goal.status === "budget_limited" || goal.cause === "user") {
    transition.confirm(`Plan accepted. The goal is not running: /goal resume begins ${step}`);
    return;
  }
  if (goal.status === "paused") goal.turns = 0;
  // A turn that is under way ends by itself, as its direction has changed.
  if (goal.step?.kind !== "running") startFreshTurn(transition, NOTE_ON_NEXT_STEP);
  transition.confirm(`▶ Plan accepted. You will hear from me at the end, or when I need you. Now ${step}`);
}

/** After the last step, the whole objective is checked and judged, without another turn. */
export function finishStep(transition: Transition, step: Plan[number], proof?: Proof, kept?: Tested["kept"]): void {
  const { goal } = transition;
  const grade = proof?.grade ?? "unproven";
  const news = `${positionOf(goal)} is done, and ${grade}.`;
  const commit = kept?.result.branch && kept.changes.files > 0 ? kept.result.commit : undefined;
  // The user may have replaced or removed the check.
  const check = goal.contract.gates.find(({ isOfStep }) => isOfStep);
  Object.assign(step, check ? { check } : { isTemporary: true });
  step.outcome = { grade, turn: goal.spent.turns, commit, snapshot: kept?.result.branch ? undefined : kept?.result.to };
  beginStep(goal);
  transition.changeTerms("step done");
  const next = currentStep(goal);
  if (next) {
    proceed(transition, `${news} Next: ${next.title}`, NOTE_ON_NEXT_STEP, "continue");
    return;
  }
  goal.claimedComplete = true;
  transition.activate({ kind: "check" });
  transition.say("progress", `All ${count(doneSteps(goal).length, "step")} are done. I am checking the whole.`);
}

/** A step's check is a gate during that step. After the last step, the checks of all are gates together. */
function beginStep(goal: Goal): void {
  const { contract, plan = [] } = goal;
  const step = currentStep(goal);
  const lasting = lastingGates(contract);
  const steps = step ? [step] : plan.filter(({ isTemporary }) => !isTemporary);
  const checks = new Map(steps.map(({ check }) => [check.command, { ...check, isOfStep: true }]));
  for (const { command } of lasting) checks.delete(command);
  contract.gates = [...checks.values(), ...lasting];
  const afresh = { atStart: undefined, verdict: undefined, checks: undefined, sentBack: undefined };
  Object.assign(goal, afresh, { gateResults: [], streaks: { ...NO_STREAKS } });
  // The usual limit is for one goal's worth of work, whereas a limit that the user wrote is for the whole.
  if (contract.limits.turns === undefined) goal.turns = 0;
}
