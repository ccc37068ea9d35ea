import { lessByProducts } from "../git/by-products.ts";
import type { Site } from "../git/site.ts";
import { type Staged, stageAll } from "../git/stage.ts";
import { forge, type Standing, workOf } from "../state.ts";

export interface Accounted extends Standing {
  /** The goals whose work the user has taken back, as with /undo or `git reset --hard`. */
  discarded: string[];
}

/** The part of a clone's files that a goal's result or the host has too. The rest is loose, and only there. */
export async function accountedIn(site: Site, { head, branch, tree }: Staged): Promise<Accounted> {
  const { chat, repository, graph } = site;
  const stored = forge.of(chat.record).standings[repository.path];
  // Without its tree, all uncommitted changes count as loose, and so none is lost.
  const standing = stored && (await graph.find(`${stored.tree}^{tree}`)) ? stored : undefined;
  if (!head) return { ...(standing ?? { tree, follows: [] }), discarded: [] };
  const ground = (await graph.newCommits(head, standing?.head ? [standing.head] : []))[0]?.parents[0] ?? head;
  const ofGround = { head: ground, tree: await graph.treeOf(ground), follows: [], discarded: [] };
  if (!standing) return ofGround;
  const isElsewhere = standing.head !== undefined && standing.head !== ground;
  const isReset =
    isElsewhere &&
    branch === (repository.pull?.branch ?? repository.base) &&
    (await graph.contains(standing.head ?? "", ground).catch(() => false));
  // Someone has checked out another commit, so its files are not the loose ones.
  if (isElsewhere && !isReset) return ofGround;
  if (tree === standing.tree) return { ...standing, discarded: [] };

  const takenBack = await pathsTakenBack(site, standing.follows, tree);
  const paths = new Set([...takenBack.values()].flat());
  return {
    head: ground,
    tree: await graph.treeTaking(standing.tree, tree, (path) => paths.has(path)),
    follows: standing.follows.filter((id) => !takenBack.has(id)),
    discarded: [...takenBack.keys()],
  };
}

/** The goals of which `tree` has no change left, each with the files that it had changed. */
async function pathsTakenBack(
  { chat, graph }: Site,
  goalIds: readonly string[],
  tree: string,
): Promise<Map<string, string[]>> {
  const takenBack = new Map<string, string[]>();
  for (const id of goalIds) {
    const { result } = workOf(chat.record, id) ?? {};
    if (!result) continue;
    const paths = [...(await graph.pathsBetween(result.base, result.tree))];
    const [sinceBase, sinceOrigin] = [
      await graph.pathsBetween(result.base, tree),
      await graph.pathsBetween(result.origin, tree),
    ];
    if (paths.length > 0 && !paths.some((path) => sinceBase.has(path) && sinceOrigin.has(path)))
      takenBack.set(id, paths);
  }
  return takenBack;
}

/** Whether a clone has anything that would be lost with it: loose changes, or a branch that has saved some. */
export async function holdsLooseChanges(site: Site): Promise<boolean> {
  const now = await lessByProducts(site, await stageAll(site));
  const saved = await site.checkout.git(["for-each-ref", "refs/heads/goalpost/saved-*", "refs/stash"]);
  return saved !== "" || now.dirty.length > 0 || now.tree !== (await accountedIn(site, now)).tree;
}
