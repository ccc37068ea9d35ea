import { summariseChanges } from "../goal/changes.ts";
import { type Invocation, type Outcome, refuseWhileWorking, requireGoal } from "./command.ts";

/** Completes a goal that is blocked on doubts. The answer holds only for the very result that was shown. */
export async function acceptDoubts(context: Invocation, id: string): Promise<Outcome> {
  const { chat, signal, runsLong } = context;
  const { proof, contract } = requireGoal(chat);
  refuseWhileWorking(context, "accept the result");
  runsLong();
  const compared = await (await chat.results()).compare(signal);
  const isUnchanged = compared?.to === proof?.tree && proof?.folder === chat.folder.path && !proof.isOutdated;
  if (!isUnchanged || !compared) return { type: "accept_doubts", id, isUnchanged };
  const result = await compared.keep({ grade: "doubtful", passedOnResult: !compared.exact });
  return {
    type: "accept_doubts",
    id,
    isUnchanged,
    kept: { result, changes: summariseChanges(compared.changes, contract) },
  };
}
