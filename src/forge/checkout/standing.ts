import type { Site } from "../git/site.ts";
import { type Staged, stageAll } from "../git/stage.ts";
import { forge, type Standing } from "../state.ts";

export interface Accounted extends Standing {
  /** The last goal, if the user has taken its work back, as with /undo or `git checkout .`. */
  discarded?: string;
}

/** The part of a clone's files that a goal's result or the host has too. The rest is loose, and only there. */
export async function accountedIn({ chat, repository, graph }: Site, { head, tree }: Staged): Promise<Accounted> {
  const stored = forge.of(chat.record).standings[repository.path];
  // Without its tree, all uncommitted changes count as loose, and so none is lost.
  const standing = stored && (await graph.find(`${stored.tree}^{tree}`)) ? stored : undefined;
  if (!head) return standing ?? { tree, follows: [] };
  const [oldest] = await graph.newCommits(head, standing?.head ? [standing.head] : []);
  const ground = oldest?.parents[0] ?? head;
  // Someone has checked out another commit, so its files are not the loose ones.
  if (!standing || (standing.head && standing.head !== ground))
    return { head: ground, tree: await graph.treeOf(ground), follows: [] };
  if (tree === standing.tree) return standing;
  const [uncommitted, now] = [await graph.differences(head, standing.tree), await graph.differences(head, tree)];
  const stillChanged = new Set(now.map(({ name }) => name));
  if (oldest || uncommitted.length === 0 || uncommitted.some(({ name }) => stillChanged.has(name))) return standing;
  return {
    head,
    tree: await graph.treeOf(head),
    follows: standing.follows.slice(0, -1),
    discarded: standing.follows.at(-1),
  };
}

/** Whether a clone has anything that would be lost with it: loose changes, or a branch that has saved some. */
export async function holdsLooseChanges(site: Site): Promise<boolean> {
  const now = await stageAll(site);
  const saved = await site.checkout.git(["for-each-ref", "refs/heads/goalpost/saved-*", "refs/stash"]);
  return saved !== "" || now.dirty.length > 0 || now.tree !== (await accountedIn(site, now)).tree;
}
