import { Refusal } from "../../util/errors.ts";
import type { Merged } from "../git/graph.ts";
import { fetchAll, openSite, pushedTipOf, type RepoContext, type Site } from "../git/site.ts";
import type { Pull } from "../hosts/forge.ts";
import type { Shipment } from "../state.ts";

/** A pull request's branch and its base as they are now, and what a merge of the two would give. */
export interface Pair extends Merged {
  site: Site;
  head: string;
  base: string;
}

export async function fetchPair(context: RepoContext, pull: Pull): Promise<Pair> {
  await fetchAll(context);
  const site = await openSite(context);
  const [head, base] = [await pushedTipOf(site, pull.head.branch), await site.graph.find(`refs/heads/${pull.base}`)];
  if (!head || !base) throw new Refusal(`The branch ${head ? pull.base : pull.head.branch} is gone from the host.`);
  return { site, head, base, ...(await site.graph.merge(head, base)) };
}

/** Whether to merge the head is to merge `commit`. That holds if the branch has only been updated or rebased since. */
export async function isSameWork({ site: { graph }, head, base, tree }: Pair, commit: string): Promise<boolean> {
  if (commit === head) return true;
  return (await graph.find(`${commit}^{commit}`)) !== undefined && (await graph.merge(commit, base)).tree === tree;
}

/** A commit with the files that the receipt was for. The shipment's own may also hold what others have pushed. */
export async function gradedCommitOf({ site: { graph } }: Pair, { commit, tree, footing }: Shipment): Promise<string> {
  if (!footing || (tree === (await graph.treeOf(commit)) && (await graph.contains(commit, footing)))) return commit;
  return graph.commit(tree, [footing], "The graded work");
}
