import type { Edit } from "../chat/edit.ts";
import type { Request } from "../goal/events.ts";
import { type Claim, isUnfinished } from "../goal/goal.ts";
import { countedTokens, type Usage } from "../model/model.ts";
import { Refusal } from "../util/errors.ts";

/** Counts one model call for the chat, its open turn and, if `goalId` is given, the goal. */
export function countModelCall(edit: Edit, usage: Usage, goalId: string | undefined): void {
  edit.record.lifetimeTokens += countedTokens(usage);
  if (edit.record.turn) edit.record.turn.tokens += countedTokens(usage);
  if (goalId) chargeGoal(edit, usage, goalId);
}

export function chargeGoal(edit: Edit, usage: Usage, goalId: string): void {
  edit.apply({ type: "spent", goalId, tokens: countedTokens(usage), estimated: usage.estimated, cost: usage.cost });
}

export function noteClaim({ record }: Edit, claim: Claim): void {
  if (record.turn) record.turn.claim = claim;
}

/** Applies the agent's request on the user's behalf. A turn that starts or resumes the goal becomes goal work. */
export function applyAgentRequest(edit: Edit, request: Request): void {
  const { goal, turn } = edit.record;
  if (request.type === "set" && isUnfinished(goal)) {
    throw new Refusal("There is an unfinished goal. Only the user can replace it, with /goal or /goal clear.");
  }
  edit.apply(request);
  if (turn && request.type !== "propose") turn.worksOnGoal = request.type !== "pause";
}
