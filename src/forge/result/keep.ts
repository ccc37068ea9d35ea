import { join } from "node:path/posix";
import type { Goal, GoalResult } from "../../goal/goal.ts";
import { currentStep } from "../../goal/plan.ts";
import { type Graded, NAMED_LEFT_OUT } from "../../work/results.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { ownsClone } from "../checkout/clone.ts";
import { packNameOf } from "../checkout/move.ts";
import type { Site } from "../git/site.ts";
import { baseNameOf, forge, type Result, repositoriesOf, type Start, updateWork, type Work, workOf } from "../state.ts";
import { pullTitleOf, titleOf } from "../wording.ts";
import { writeUp } from "../write-up/index.ts";
import { ownMessage } from "../write-up/messages.ts";
import { unpushedOf } from "../write-up/unpushed.ts";
import type { Draft } from "./draft.ts";
import { filtersOf, obstaclesOf } from "./flaws.ts";
import { commitsOfSteps } from "./steps.ts";
import type { Unlike } from "./unlike-folder.ts";

/**
 * Has the draft written up, makes it a commit, keeps it in the chat's store, and notes it as the goal's work. A
 * plan's step is not written up until it is shipped.
 */
export async function keep(
  site: Site,
  goal: Goal,
  start: Start,
  draft: Draft,
  { leftOut, byProducts, ...graded }: Graded & Omit<Unlike, "doubted">,
): Promise<GoalResult> {
  const { chat, graph } = site;
  const { base, origin, tree, subfolder, repository } = draft;
  const { grade, passedOnResult } = graded;
  const step = currentStep(goal);
  const opening = await openingOf(site, draft);
  const commits = goal.plan
    ? await commitsOfSteps(site, goal, start, opening)
    : await agentsCommits(site, draft, opening);
  const isEmpty = tree === (await graph.treeOf(base));
  const work = workOf(chat.record, goal.id);
  const shipment = work?.shipment && { ...work.shipment, ...start.brought };
  const made = { base, tree, origin, commits };
  const written =
    isEmpty || step ? undefined : await writeUp(site, goal, made, await unpushedOf(site, made, shipment), graded);
  const title = written && pullTitleOf({ writeUp: written }, work);
  const message = written && ownMessage({ graph, goal, writeUp: written }, written.message || written.title, grade);
  const parent = commits.at(-1) ?? opening;
  const commit = await graph.commitIfChanged(tree, parent, step?.title ?? message ?? "Take the work back");
  if (step && commit !== parent) commits.push(commit);
  const obstacles = await obstaclesOf(site, base, tree, start.filters);
  const others = await graph.pathsBetween(draft.clean, base);
  const result: Result = {
    ...{ base, commit, tree, origin, commits, subfolder, passedOnResult, obstacles },
    ground: draft.ground,
    follows: start.follows,
    leftOut: [...new Set([...leftOut.map((path) => join(subfolder, path)), ...others])].slice(0, NAMED_LEFT_OUT),
  };
  const chain = [origin, base, opening, ...commits, commit];
  await graph.store.keep(goal.id, chain.slice(1), [
    ...chain.slice(1).map((id, index) => [chain[index] ?? "", id] as const),
    [base, commit],
  ]);

  const accounted = ownsClone(site) ? await graph.replay(base, tree, draft.clean) : undefined;
  const isAccounted = accounted?.conflicts.length === 0;
  if (isAccounted) await graph.store.keep(packNameOf(repository.path), [], [[origin, accounted.tree]]);
  // Only a result that has other people's commits may be pushed as if it had them.
  await noteWork(site, { goalId: goal.id, title: titleOf(goal), repository, result }, isEmpty, start.brought);
  if (isAccounted) {
    const standing = {
      head: draft.now.head,
      tree: accounted.tree,
      follows: [...start.follows, ...(isEmpty ? [] : [goal.id])],
    };
    await chat.update((edit) => void Object.assign(forge.in(edit).standings, { [repository.path]: standing }));
  }
  const [from, to] = [await graph.subtreeOf(base, subfolder), await graph.subtreeOf(tree, subfolder)];
  return {
    base,
    commit,
    from,
    to,
    branch: baseNameOf(repository),
    origin,
    leftOut: [...leftOut, ...byProducts].slice(0, NAMED_LEFT_OUT),
    obstacles,
    // A request keeps the title that it was opened with by somebody else, and one that is open has shown its own.
    title: repository.pull || title === work?.givenTitle ? undefined : title,
  };
}

/** The commit that the work of this round goes on. */
export function openingOf({ graph }: Site, { opening, base }: Draft): Promise<string> {
  return graph.commitIfChanged(opening, base, "The work so far");
}

/** A goal that has changed nothing is noted only if it has been pushed before. Also drops what no goal needs any more. */
export async function noteWork(
  { chat, graph }: Site,
  work: Work,
  isEmpty: boolean,
  brought?: Start["brought"],
): Promise<void> {
  await chat.update((edit) => {
    const state = forge.in(edit);
    const earlier = workOf(edit.record, work.goalId);
    if (state.start?.goalId === work.goalId) state.start.brought = undefined;
    if (earlier?.shipment) Object.assign(earlier.shipment, brought);
    if (isEmpty && !earlier?.shipment) state.works = state.works.filter((each) => each !== earlier);
    else if (earlier) updateWork(edit, work.goalId, { ...work, isSetAside: undefined });
    else state.works.push(work);
  });
  const { record } = chat;
  const goals = [record.goal, ...record.pastGoals].flatMap((goal) => goal?.id ?? []);
  graph.store.sweep(
    goals,
    repositoriesOf(record).map(({ path }) => packNameOf(path)),
  );
}

/** The agent's commits on top of `opening`, each without the user's files. One that needs no change keeps its id. */
async function agentsCommits(site: Site, { commits, users, subfolder }: Draft, opening: string): Promise<string[]> {
  const { graph } = site;
  const kept: string[] = [];
  for (const { id, parents } of commits) {
    const [parent = "", ...others] = parents;
    const changes = (await graph.differences(parent, id)).filter(({ name }) => {
      const path = readable(name);
      return !users.has(path) && (!subfolder || path.startsWith(`${subfolder}/`));
    });
    const paths = changes.map(({ name }) => readable(name));
    // Nothing says that a filter ran when the agent committed, so only the last version of such a file goes out.
    if ((await filtersOf(site, paths)).size > 0) return [];
    const merged: string[] = [];
    for (const other of others) if ((await graph.newCommits(other)).length === 0) merged.push(other);
    const previous = kept.at(-1) ?? opening;
    const tree = await graph.treeWith(
      previous,
      changes.map(({ name, after }) => [name, after]),
    );
    if (merged.length > 0 || tree !== (await graph.treeOf(previous)))
      kept.push(await graph.recommit(id, tree, [previous, ...merged]));
  }
  return kept;
}
