import { answerRequest, requireRequest, waitingRequest } from "../chat/approvals.ts";
import { doubtsId } from "../goal/sequel.ts";
import { Refusal } from "../util/errors.ts";
import type { Command, Invocation, Outcome } from "./command.ts";
import { acceptDoubts } from "./doubts.ts";

export const approve: Command = {
  name: "approve",
  description: "Allow the waiting command, or accept the proposal",
  argument: { description: "goal: allow this exact command for the rest of the goal", suggestions: ["goal"] },
  usage: [["/approve [goal]", "allow the waiting command once or for this goal, or accept proposed terms"]],
  run(context) {
    const [matched, forGoal, id] = /^(goal|once)?\s*([\da-f]{10})?$/.exec(context.argument.toLowerCase()) ?? [];
    if (matched === undefined)
      throw new Refusal("Send /approve to allow it once, or /approve goal for the whole goal.");
    return answer(context, id, forGoal === "goal" ? "goal" : "once");
  },
};

export const deny: Command = {
  name: "deny",
  description: "Refuse the waiting command, proposal or result",
  usage: [["/deny", "refuse it"]],
  run: (context) => answer(context, /^[\da-f]{10}$/.exec(context.argument)?.[0], "no"),
};

/** A button names its question. A typed answer goes to a waiting request first, then to a proposal, and last to doubts. */
function answer(
  context: Invocation,
  id: string | undefined,
  choice: "once" | "goal" | "no",
): Outcome | Promise<Outcome> {
  const { record } = context.chat;
  const { goal } = record;
  const doubts = doubtsId(goal);
  if (doubts && (id ? id === doubts : !waitingRequest(record) && !goal?.proposal && choice !== "goal"))
    return choice === "no" ? { type: "refuse_doubts", id: doubts } : acceptDoubts(context, doubts);
  const isForProposal = id ? id === goal?.proposal?.id : !waitingRequest(record) && choice !== "goal";
  if (goal?.proposal && isForProposal)
    return { type: "answer_proposal", id: goal.proposal.id, isAccepted: choice !== "no" };
  const request = requireRequest(record, id);
  // The id is checked again in the edit, since another request may replace this request before the write.
  return (edit) => answerRequest(edit, request.id, choice);
}
