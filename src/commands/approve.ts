import { answerRequest, requireRequest, waitingRequest } from "../chat/approvals.ts";
import type { ChatRecord } from "../chat/record.ts";
import { Refusal } from "../util/errors.ts";
import type { Command, Outcome } from "./command.ts";

export const approve: Command = {
  name: "approve",
  description: "Allow the waiting command, or accept the proposal",
  argument: { description: "goal: allow this exact command for the rest of the goal", suggestions: ["goal"] },
  usage: [["/approve [goal]", "allow the waiting command once or for this goal, or accept proposed terms"]],
  run({ chat, argument }) {
    const [matched, forGoal, id] = /^(goal|once)?\s*([\da-f]{10})?$/.exec(argument.toLowerCase()) ?? [];
    if (matched === undefined)
      throw new Refusal("Send /approve to allow it once, or /approve goal for the whole goal.");
    return answer(chat.record, id, forGoal === "goal" ? "goal" : "once");
  },
};

export const deny: Command = {
  name: "deny",
  description: "Refuse the waiting command or proposal",
  usage: [["/deny", "refuse it"]],
  run: ({ chat, argument }) => answer(chat.record, /^[\da-f]{10}$/.exec(argument)?.[0], "no"),
};

/** A button names what it answers. A typed answer is for the waiting command if there is one, else for the proposal. */
function answer(record: ChatRecord, id: string | undefined, choice: "once" | "goal" | "no"): Outcome {
  const { goal } = record;
  const isForProposal = id ? id === goal?.proposal?.id : !waitingRequest(record) && choice !== "goal";
  if (goal?.proposal && isForProposal)
    return { type: "answer_proposal", id: goal.proposal.id, isAccepted: choice !== "no" };
  const request = requireRequest(record, id);
  // The request can run out, and another come, while this waits for the store.
  return (edit) => answerRequest(edit, request.id, choice);
}
