import type { Site } from "../git/site.ts";
import type { Result, Shipment } from "../state.ts";

/** The part of a result that its branch does not have yet. */
export interface Unpushed {
  /** The agent's own commits. */
  commits: string[];
  /** If the branch has all of the goal's changes, the tree of the result that was last pushed. */
  sameAs?: string;
  /** What the commit after those changes. Undefined if that is the whole result, or nothing. */
  patch(): Promise<string | undefined>;
}

const MAX_PATHS = 200;

export async function unpushedOf(
  { graph }: Site,
  { base, tree, origin, commits: all }: Pick<Result, "base" | "tree" | "origin" | "commits">,
  shipment: Shipment | undefined,
): Promise<Unpushed> {
  const { trees } = graph.store;
  const commits = all.filter((id) => !shipment?.commits.includes(id));
  const last = commits.at(-1);
  if (last) return { commits, patch: async () => (await trees.patch(last, tree)) || undefined };
  const pushed = shipment?.tree && (await graph.find(`${shipment.tree}^{tree}`));
  if (!pushed) return { commits, patch: async () => undefined };
  const footing = shipment.footing ?? origin;
  const { tree: own } = await graph.replay(base, tree, footing);
  // A base that has been brought in differs from the branch too, and is no work of the goal's.
  const hasFooting = await graph.contains(shipment.commit, footing).catch(() => true);
  const goals = hasFooting ? undefined : await graph.pathsBetween(base, tree);
  const paths = [...(await graph.pathsBetween(pushed, own))].filter((path) => goals?.has(path) ?? true);
  return {
    commits,
    sameAs: paths.length === 0 ? shipment.source : undefined,
    patch: async () => (paths.length > 0 ? trees.patch(pushed, own, paths.slice(0, MAX_PATHS)) : undefined),
  };
}
