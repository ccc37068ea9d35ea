import type { Need } from "../adapters/web/view.ts";
import { isLive } from "../goal/goal.ts";
import { answersToProposal, describeProposal, PLAIN } from "../goal/views/proposal.ts";
import { fingerprint } from "../util/text.ts";
import { type ApprovalRequest, waitingRequest } from "./approvals.ts";
import { approvalButtons, button, doubtButtons, offered } from "./buttons.ts";
import type { ChatRecord } from "./record.ts";

/** What the chat waits for its user to do, if anything. */
export function needOf(record: ChatRecord): Need | undefined {
  const { goal } = record;
  const request = waitingRequest(record);
  if (request?.state === "open") {
    const { id, risk, at, until } = request;
    return { ...commandOf(request), risk, since: at, until, buttons: approvalButtons(id, isLive(goal)) };
  }
  if (!goal) return undefined;
  const { status, reason, cause, proposal, statusAt: since } = goal;
  if (request) return { ...commandOf(request), since, buttons: approvalButtons(request.id, true) };
  if (cause === "doubt") return { kind: "blocked", reason, since, buttons: doubtButtons(goal) };
  if (status === "blocked" && cause !== "plan") {
    const options = record.offers.filter(({ isCommand, question = reason }) => !isCommand && question === reason);
    const buttons = options.map((option) => offered(record, option));
    return { kind: status, reason, isMarkdown: cause === "question" || undefined, since, buttons };
  }
  if (status === "budget_limited" || (status === "paused" && cause !== "user"))
    return { kind: status, reason, since, buttons: [] };
  if (!proposal || !(isLive(goal) || cause === "plan")) return undefined;
  const buttons = answersToProposal(goal, proposal).map(({ label, command }) => button(label, command, goal.id));
  const proposed = describeProposal(goal, proposal, PLAIN).join("\n");
  return { kind: "proposal", reason: proposed, since: proposal.at ?? since, buttons };
}

function commandOf(request: ApprovalRequest): Pick<Need, "kind" | "reason" | "isCut"> {
  return { kind: "approval", reason: request.action, isCut: fingerprint(request.action) !== request.fingerprint };
}
