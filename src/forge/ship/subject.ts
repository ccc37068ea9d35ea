import type { ChatHandle } from "../../chat/handle.ts";
import type { ArchivedGoal } from "../../chat/logs.ts";
import { currentStep, isPlanning } from "../../goal/plan.ts";
import { Refusal } from "../../util/errors.ts";
import { realPath } from "../../workspace/paths.ts";
import { openSite } from "../git/site.ts";
import { lift } from "../result/lift.ts";
import { type Result, repositoryAt, updateWork, type Work, workOf } from "../state.ts";
import { writeUp } from "../write-up/index.ts";
import { unpushedOf } from "../write-up/unpushed.ts";

/**
 * The work that /ship pushes for a goal. Of an unfinished plan, that is the steps that are done. Any other unfinished
 * goal gets a result now, from its folder as it is.
 */
export async function workToShip(
  chat: ChatHandle,
  { goal, folder }: ArchivedGoal,
  signal: AbortSignal,
  title: string | undefined,
): Promise<Work & { result: Result }> {
  const path = realPath(chat.folder.pathOf({ root: chat.record.root, folder }));
  const known = workOf(chat.record, goal.id);
  const repository = known?.repository ?? repositoryAt(chat.record, path);
  if (!repository)
    throw new Refusal(
      "This folder has no repository yet.",
      "Send /repo and its address: a checkout of it that is here already is kept as it is.",
    );
  if (known?.shipment?.state.kind === "left")
    throw new Refusal(
      `The checkout has moved on since this goal went to ${known.shipment.pull?.url ?? known.shipment.branch}. Send a new /goal for more work.`,
    );

  if (currentStep(goal) || isPlanning(goal)) {
    if (!known?.result) throw new Refusal("No step of the plan is done yet, so there is nothing to ship.");
    const site = await openSite({ chat, repository, signal });
    const unpushed = await unpushedOf(site, known.result, known.shipment);
    if (goal.id === chat.record.goal?.id) await writeUp(site, goal, known.result, unpushed, { passedOnResult: false });
  } else if (goal.status !== "complete" && goal.id === chat.record.goal?.id) {
    await chat.checkpoints.requireBaseline();
    const compared = await (await chat.results()).compare(signal);
    const [flaw] = compared?.shipped?.flaws ?? [];
    if (!compared || flaw)
      throw new Refusal(flaw?.split("\n")[0] ?? chat.checkpoints.problem ?? "Checkpoints are off.");
    await compared.keep({ passedOnResult: false });
  } else if (goal.status !== "complete" && !known?.result) {
    throw new Refusal("That goal was never finished, so it has no result. What it changed stayed in its folder.");
  } else if (!known?.result && !goal.result?.branch)
    await lift(await openSite({ chat, repository, signal }), goal, path);

  // The title is stored before anything is pushed, so that it outlasts a failure or a question about secrets.
  if (title) await chat.update((edit) => updateWork(edit, goal.id, { chosenTitle: { text: title, isPending: true } }));
  const work = workOf(chat.record, goal.id);
  if (!work?.result) throw new Refusal("The goal has changed no file, so there is nothing to ship.");
  if (work.result.obstacles.length > 0)
    throw new Refusal(
      work.result.obstacles.join("\n"),
      "Have them put back with /revise, or commit them in a checkout where that filter works.",
    );
  return { ...work, result: work.result };
}
