import type { Goal } from "../../goal/goal.ts";
import { doneSteps } from "../../goal/plan.ts";
import type { Site } from "../git/site.ts";
import type { Start } from "../state.ts";

/** One commit for each step of the goal's plan that is done, on top of `opening`. One that fits as it is keeps its id. */
export async function commitsOfSteps({ graph }: Site, goal: Goal, start: Start, opening: string): Promise<string[]> {
  const commits: string[] = [];
  for (const id of doneSteps(goal).flatMap(({ outcome }) => outcome.commit ?? [])) {
    const [parent = ""] = (await graph.read(id)).parents;
    const previous = commits.at(-1) ?? opening;
    if (parent === previous) commits.push(id);
    // The opening of a round holds the steps from before that round.
    else if (!start.opening || (await graph.treeOf(parent)) === (await graph.treeOf(previous))) {
      const { tree, conflicts } = await graph.replay(parent, id, previous);
      if (conflicts.length === 0) commits.push(await graph.recommit(id, tree, [previous]));
    }
  }
  return commits;
}
