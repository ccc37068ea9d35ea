import { join } from "node:path/posix";
import type { Goal, GoalResult } from "../../goal/goal.ts";
import { maskStrings } from "../../util/secrets.ts";
import { type Graded, NAMED_LEFT_OUT } from "../../work/results.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { ownsClone } from "../checkout/clone.ts";
import { packNameOf } from "../checkout/move.ts";
import type { Site } from "../git/site.ts";
import { maskForHost } from "../secrets/publish.ts";
import { baseNameOf, forge, type Result, repositoriesOf, type Start, updateWork, type Work, workOf } from "../state.ts";
import { commitMessageOf, titleOf } from "../wording.ts";
import type { Draft } from "./draft.ts";
import { filtersOf, obstaclesOf } from "./flaws.ts";

/** Makes the draft a commit, keeps it in the chat's store, and notes it as the goal's work. */
export async function keep(
  site: Site,
  goal: Goal,
  start: Start,
  draft: Draft,
  { grade, passedOnResult, leftOut }: Graded & { leftOut: string[] },
): Promise<GoalResult> {
  const { chat, graph } = site;
  const { base, origin, tree, subfolder, repository } = draft;
  const opening = await graph.commitIfChanged(draft.opening, base, "The work so far");
  const commits = await agentsCommits(site, draft, opening);
  const shown = maskStrings(goal, await maskForHost(goal, chat.mask));
  const commit = await graph.commitIfChanged(tree, commits.at(-1) ?? opening, commitMessageOf(shown, grade));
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
  const isEmpty = tree === (await graph.treeOf(base));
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
    leftOut: leftOut.slice(0, NAMED_LEFT_OUT),
    obstacles,
  };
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
