import { newestOf, type Site } from "../git/site.ts";
import type { Staged } from "../git/stage.ts";
import { type Repository, type Start, workOf } from "../state.ts";
import { BASE_MESSAGE } from "../wording.ts";

/** With more commits than this, the agent's work becomes one commit. */
const MAX_COMMITS = 100;

/** What the agent's work stands on now. It is the start, unless the agent has checked out or pulled other commits. */
export interface Ground extends Pick<Start, "origin" | "clean" | "base"> {
  /** With the branch that the work belongs on as its base. */
  repository: Repository;
  /** The commit under the agent's own. */
  ground: string;
  /** The tree that the agent's changes are measured against, and the one that they are laid on. */
  measured: string;
  opening: string;
  /** The agent's own commits, oldest first. */
  commits: { id: string; parents: string[] }[];
  /** The checkout is on other commits than the goal's pull request, which cannot follow it there. */
  hasStrayed: boolean;
}

export async function groundOf(site: Site, start: Start, now: Staged): Promise<Ground> {
  const { chat, graph } = site;
  const { head, branch } = now;
  const work = workOf(chat.record, start.goalId);
  const own = head && head !== start.head ? await graph.newCommits(head, [start.head, ...start.tips]) : [];
  const ground = (own[0] ? own[0].parents[0] : head) ?? start.head;
  const isKept = own.length <= MAX_COMMITS && own[0]?.parents[0] !== undefined;
  const fresh = isKept && ground !== start.head ? await withoutRewritten(site, start, own) : own;
  const commits = isKept ? fresh : [];
  const { origin, clean, base, tree, opening = tree } = start;
  const repository = work?.shipment ? work.repository : site.repository;
  const unmoved = { repository, ground, origin, clean, base, opening, commits, measured: tree, hasStrayed: false };
  // A reset or an amend on the same branch takes changes back, which is work.
  if (ground === start.head || (branch === start.branch && (await graph.contains(start.head, ground)))) return unmoved;
  if (work?.shipment && (start.opening || work.result?.ground !== ground))
    return { ...unmoved, ground: start.head, commits: [], hasStrayed: true };

  const moved = { ...site, repository: work?.shipment ? repository : await repositoryFor(site, ground, branch) };
  // A rebase brings along the commits that were there at the start, and a checkout only the uncommitted changes.
  const isRebased = fresh.length < own.length;
  const settled = await startOn(site, start, ground, isRebased ? origin : start.head, now.tree);
  return {
    ...{ ground, commits, hasStrayed: false, repository: moved.repository, measured: settled, opening: settled },
    origin: (await graph.mergeBase(ground, await newestOf(moved))) ?? origin,
    clean: isRebased ? await graph.replayOr(origin, clean, ground, ground) : ground,
    base: await graph.commitIfChanged(settled, ground, BASE_MESSAGE),
  };
}

/** The tree of `ground` with what the start had beyond the commit `left`, as far as that has come along into `now`. */
async function startOn({ graph }: Site, start: Start, ground: string, left: string, now: string): Promise<string> {
  const expected = await graph.replayOr(left, start.tree, ground, ground);
  const earlier = await graph.pathsBetween(start.origin, start.tree);
  const [sinceStart, sinceGround] = [await graph.pathsBetween(start.tree, now), await graph.pathsBetween(ground, now)];
  // An earlier change that has come along whole, or not at all, holds no work of the agent's.
  return graph.treeTaking(
    expected,
    now,
    (path) => earlier.has(path) && !(sinceStart.has(path) && sinceGround.has(path)),
  );
}

/** A rebase or an amend gives a commit from before the goal a new id, and leaves its author and time as they were. */
async function withoutRewritten({ graph }: Site, start: Start, commits: Ground["commits"]): Promise<Ground["commits"]> {
  const authors = new Set<string>();
  for (const { id } of (await graph.newCommits(start.head)).slice(-MAX_COMMITS))
    authors.add((await graph.read(id)).author);
  const fresh: Ground["commits"] = [];
  for (const commit of commits) if (!authors.has((await graph.read(commit.id)).author)) fresh.push(commit);
  return fresh;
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
