import { Refusal } from "../../util/errors.ts";
import { code, fenced, literal } from "../../util/markdown.ts";
import { type Proposal, plainContract } from "../terms.ts";
import { addGate, addSubgoal, edit } from "./terms.ts";
import { Transition } from "./transition.ts";

/** Each proposal notifies the user. */
const MAX_OWN_PROPOSALS = 2;

export function propose(transition: Transition, { proposal, isAsked }: { proposal: Proposal; isAsked: boolean }): void {
  const { goal } = transition;
  if (!isAsked && (goal.proposal || (goal.ownProposals ?? 0) >= MAX_OWN_PROPOSALS)) {
    throw new Refusal("You have proposed enough for now. Go on under the terms as they are.");
  }
  // Tried on a copy, so that the user is never offered a change that would then be refused.
  accept(new Transition(goal, transition.now), proposal);
  const { id, objective, gate, protect = [], subgoal } = proposal;
  goal.proposal = { ...proposal, at: transition.now };
  if (!isAsked) goal.ownProposals = (goal.ownProposals ?? 0) + 1;
  const advice = "Send /approve or /deny. Until then, the terms stay as they are.";
  const lines = [
    "The agent proposes to change the goal's terms.",
    objective && `Objective now: ${literal(goal.contract.objective)}\nProposed: ${literal(objective)}`,
    gate && `Add this gate, which runs without asking you:\n${fenced(gate.command)}`,
    protect.length > 0 && `Protect: ${protect.map(code).join(", ")}`,
    subgoal && `Add the subgoal: ${literal(subgoal)}`,
    advice,
  ];
  transition.confirm(
    lines.filter(Boolean).join("\n"),
    [
      { label: "Accept", command: `/approve ${id}` },
      { label: "Decline", command: `/deny ${id}` },
    ],
    [advice],
  );
}

export function answerProposal(transition: Transition, { id, isAccepted }: { id: string; isAccepted: boolean }): void {
  const { proposal } = transition.goal;
  if (proposal?.id !== id) throw new Refusal("That proposal is over, so nothing was changed.");
  transition.goal.proposal = undefined;
  if (isAccepted) accept(transition, proposal);
  else transition.confirm("Declined. The terms stay as they are.");
}

function accept(transition: Transition, { objective = "", gate, protect = [], subgoal }: Proposal): void {
  if (gate) addGate(transition, { gate });
  if (subgoal) addSubgoal(transition, { text: subgoal });
  const all = protect.length > 0 ? [...new Set([...transition.goal.contract.protect, ...protect])] : [];
  if (objective || all.length > 0) edit(transition, { contract: { ...plainContract(objective), protect: all } });
  transition.joinConfirmations();
}
