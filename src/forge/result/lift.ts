import { relative } from "node:path";
import type { Goal } from "../../goal/goal.ts";
import { Refusal } from "../../util/errors.ts";
import { ownsClone } from "../checkout/clone.ts";
import { packNameOf } from "../checkout/move.ts";
import { accountedIn } from "../checkout/standing.ts";
import { newestOf, type Site } from "../git/site.ts";
import { stageAll, withVersions } from "../git/stage.ts";
import { baseNameOf, forge } from "../state.ts";
import { BASE_MESSAGE, titleOf } from "../wording.ts";
import { obstaclesOf } from "./flaws.ts";
import { noteWork } from "./keep.ts";
import { committable } from "./start.ts";

/** Gives a result in git to a goal that was completed in `folder` with checkpoints alone, as before /repo. */
export async function lift(site: Site, goal: Goal, folder: string): Promise<void> {
  const { chat, graph, repository } = site;
  const { checkpoints } = await chat.workspaces.open(chat.id, folder);
  const range = goal.result ?? checkpoints.resultOf(goal.id);
  if (!range) throw new Refusal("That goal's changes are not kept, so they cannot be shipped.");
  const now = await stageAll(site);
  const origin = now.head && (await graph.mergeBase(now.head, await newestOf(site)));
  if (!origin) throw new Refusal(`The checkout shares no history with ${baseNameOf(repository)}.`);
  const subfolder = relative(repository.path, folder);
  const paths = await committable(
    checkpoints,
    range.from,
    range.to,
    now.submodules.map((path) => relative(subfolder, path)),
  );
  const treeWith = (snapshot: string): Promise<string> =>
    withVersions(site, origin, { checkpoints, snapshot, subfolder, paths });
  const [before, tree] = [await treeWith(range.from), await treeWith(range.to)];
  const base = await graph.commitIfChanged(before, origin, BASE_MESSAGE);
  const commit = await graph.commitIfChanged(tree, base, "The goal's result");
  await graph.store.keep(
    goal.id,
    [base, commit],
    [
      [origin, base],
      [base, commit],
    ],
  );
  // Which filters were set up at the time is not known, and neither is whether the gates needed other files.
  const obstacles = await obstaclesOf(site, base, tree, []);
  const result = {
    base,
    commit,
    tree,
    origin,
    subfolder,
    obstacles,
    commits: [],
    follows: [],
    leftOut: [],
    passedOnResult: false,
  };
  await noteWork(site, { goalId: goal.id, title: titleOf(goal), repository, result }, before === tree);
  if (before === tree || !ownsClone(site)) return;

  // Otherwise the clone's copy of this work would count as the user's changes, and outlive its pull request.
  const { head, tree: known, follows } = await accountedIn(site, now);
  const accounted = await graph.replay(base, tree, known);
  if (follows.includes(goal.id) || accounted.conflicts.length > 0) return;
  await graph.store.keep(packNameOf(repository.path), [], [[origin, accounted.tree]]);
  const standing = { head, tree: accounted.tree, follows: [...follows, goal.id] };
  await chat.update((edit) => void Object.assign(forge.in(edit).standings, { [repository.path]: standing }));
}
