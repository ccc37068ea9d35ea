import { Refusal } from "../../util/errors.ts";
import { isPlanning } from "../plan.ts";
import { type Proposal, plainContract } from "../terms.ts";
import { answersToProposal, describeProposal } from "../views/proposal.ts";
import { takeSteps } from "./plan.ts";
import { addGate, addSubgoal, edit, replaceGate } from "./terms.ts";
import { Transition } from "./transition.ts";

/** Each proposal notifies the user. */
const MAX_OWN_PROPOSALS = 2;

export function propose(transition: Transition, { proposal, isAsked }: { proposal: Proposal; isAsked: boolean }): void {
  const { goal } = transition;
  const isFirstPlan = isPlanning(goal) && proposal.steps !== undefined;
  const isOwn = !isAsked && !isFirstPlan;
  if (isOwn && (goal.proposal || (goal.ownProposals ?? 0) >= MAX_OWN_PROPOSALS)) {
    throw new Refusal("You have proposed enough for now. Go on under the terms as they are.");
  }
  // Tried on a copy, so that the user is never offered a change that would then be refused.
  accept(new Transition(goal, transition.now), proposal);
  goal.proposal = { ...proposal, at: transition.now };
  if (isOwn) goal.ownProposals = (goal.ownProposals ?? 0) + 1;
  // The user is asked once the turn is over.
  if (isFirstPlan && goal.status === "active") return;
  const advice = "Send /approve or /deny. Until then, the terms stay as they are.";
  const lines = ["The agent proposes to change the goal's terms.", ...describeProposal(goal, proposal), advice];
  transition.confirm(lines.join("\n"), answersToProposal(goal, proposal), [advice]);
}

export function answerProposal(transition: Transition, { id, isAccepted }: { id: string; isAccepted: boolean }): void {
  const { goal } = transition;
  const { proposal } = goal;
  if (proposal?.id !== id) throw new Refusal("That proposal is over, so nothing was changed.");
  goal.proposal = undefined;
  if (isAccepted) accept(transition, proposal);
  else if (goal.cause === "plan") transition.block("You have declined the plan. What should be different?");
  else transition.confirm("Declined. The terms stay as they are.");
}

function accept(transition: Transition, proposal: Proposal): void {
  const { objective = "", gate, replaces, protect = [], subgoal, steps } = proposal;
  if (gate && replaces) replaceGate(transition, replaces, gate);
  else if (gate) addGate(transition, { gate });
  if (subgoal) addSubgoal(transition, { text: subgoal });
  const all = protect.length > 0 ? [...new Set([...transition.goal.contract.protect, ...protect])] : [];
  if (objective || all.length > 0) edit(transition, { contract: { ...plainContract(objective), protect: all } });
  if (steps) takeSteps(transition, steps);
  transition.joinConfirmations();
}
