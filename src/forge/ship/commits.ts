import type { Grade } from "../../goal/findings.ts";
import { doneSteps } from "../../goal/plan.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { agentsMessage, mergeMessage, ownMessage, tidyMessage, withSubject } from "../write-up/messages.ts";
import { plainSubject } from "../write-up/plain.ts";
import type { Placement, ShipContext } from "./context.ts";
import type { Layout } from "./layout.ts";

/** Resolves to the branch's new tip. The result itself is used wherever it fits as it is. */
export async function commitsOf(
  context: ShipContext,
  placement: Placement,
  layout: Layout,
  grade: Grade | undefined,
): Promise<string> {
  const { graph, result, writeUp, mask } = context;
  const { parents, steps, tree } = layout;
  let [head = "", ...others] = parents;
  // A plan's step has its grade only on the very files that were graded.
  const grades = new Map<string, Grade>();
  for (const { outcome } of doneSteps(context.goal))
    if (outcome.commit) grades.set(await graph.treeOf(outcome.commit), outcome.grade);
  for (const { id, tree, merged } of steps) {
    const stepsGrade = grades.get(tree);
    head = await graph.recommit(id, tree, [head, ...merged], (own, people) => {
      const message = writeUp.reworded[id] ?? own;
      return stepsGrade
        ? ownMessage(context, tidyMessage(mask(message)), stepsGrade)
        : agentsMessage(context, message, people, mask);
    });
  }
  if (others.length === 0 && tree === (await graph.treeOf(head))) return head;
  const message = ownMessage(context, await lastMessage(context, placement, layout, head), grade);
  const isOwnCommit = !result.commits.includes(result.commit) && result.commit !== result.base;
  const all = [head, ...others];
  return isOwnCommit ? graph.recommit(result.commit, tree, all, () => message) : graph.commit(tree, all, message);
}

async function lastMessage(
  { graph, result, repository, branch, writeUp, title, mask }: ShipContext,
  { earlier, under }: Placement,
  { parents, steps, tree }: Layout,
  parent: string,
): Promise<string> {
  // The branch has the written message already if this very result was pushed before.
  const written = earlier?.source === result.tree ? "" : mask(writeUp.message);
  if (!earlier && steps.length === 0) {
    // The written subject covers only what the agent left uncommitted, and its commits have been joined with that.
    const takesTitle = title.isChosen || result.commits.length > 0 || !written;
    return takesTitle ? withSubject(written, title.text) : written;
  }
  if (written) return written;
  if (parents.length > 1) return mergeMessage(under?.branch ?? repository.base, branch);
  return mask(plainSubject(await graph.store.trees.changes(parent, tree), writeUp.style));
}

export async function messagesOf({ graph }: Pick<ShipContext, "graph">, commits: readonly string[]): Promise<string[]> {
  const messages: string[] = [];
  for (const id of commits) messages.push(readable((await graph.read(id)).message));
  return messages;
}
