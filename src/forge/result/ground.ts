import { newestOf, type Site } from "../git/site.ts";
import type { Staged } from "../git/stage.ts";
import { type Repository, type Start, workOf } from "../state.ts";

/** With more commits than this, the agent's work becomes one commit. */
const MAX_COMMITS = 100;

/** What the agent's work stands on now. It is the start, unless the agent has checked out or pulled other commits. */
export interface Ground extends Pick<Start, "origin" | "clean" | "base"> {
  /** With the branch that the work belongs on as its base. */
  repository: Repository;
  /** The tree that the agent's changes are measured against. */
  opening: string;
  /** The agent's own commits, oldest first. */
  commits: { id: string; parents: string[] }[];
}

export async function groundOf(site: Site, start: Start, { head, branch }: Staged): Promise<Ground> {
  const { chat, graph } = site;
  const work = workOf(chat.record, start.goalId);
  const own = head && head !== start.head ? await graph.newCommits(head, [start.head, ...start.tips]) : [];
  const ground = own[0] ? own[0].parents[0] : head;
  const commits = ground && own.length <= MAX_COMMITS ? own : [];
  const repository = work?.shipment ? work.repository : site.repository;
  const unmoved = {
    repository,
    origin: start.origin,
    clean: start.clean,
    base: start.base,
    opening: start.tree,
    commits,
  };
  if (!ground || ground === start.head) return unmoved;
  // An open pull request keeps its base. And a reset or an amend on the same branch takes changes back, which is work.
  if (work?.shipment) return { ...unmoved, commits: [] };
  if (branch === start.branch && (await graph.contains(start.head, ground))) return unmoved;

  const { tree, conflicts } = await graph.replay(start.head, start.tree, ground);
  const base =
    conflicts.length > 0 ? ground : await graph.commitIfChanged(tree, ground, "Changes that are not the goal's");
  const moved = { ...site, repository: await repositoryFor(site, ground, branch) };
  const origin = (await graph.mergeBase(ground, await newestOf(moved))) ?? start.origin;
  return { repository: moved.repository, origin, clean: ground, base, opening: await graph.treeOf(base), commits };
}

/** Work on the commit `ground` belongs on a branch of the host's that has it: first the checked-out one, then the base. */
async function repositoryFor(site: Site, ground: string, checkedOut: string): Promise<Repository> {
  const { graph, repository } = site;
  const holders = await graph.branchesWith(ground);
  const isOnBase = await graph.contains(await newestOf(site), ground);
  const isOwnBranch = checkedOut === (repository.pull?.branch ?? repository.base) || checkedOut.startsWith("goalpost/");
  const other = holders.includes(checkedOut) && !isOwnBranch ? checkedOut : undefined;
  const base = other ?? (isOnBase || holders.includes(repository.base) ? undefined : holders[0]);
  return base ? { ...repository, base, isPicked: true, pull: undefined } : repository;
}
