import { Refusal } from "../../util/errors.ts";
import type { Merged } from "../git/graph.ts";
import { fetchAll, pushedTipOf, type Site } from "../git/site.ts";
import type { Draft } from "../result/draft.ts";
import { keepObjectsOf } from "../result/start.ts";
import { followingOf, type Move, type Shipment, type Start, workOf } from "../state.ts";
import { BASE_MESSAGE, describeMove, namesOf } from "../wording.ts";
import { ownsClone } from "./clone.ts";
import { handOver } from "./hand-over.ts";
import { makeMove } from "./move.ts";
import { saveOrphans } from "./save.ts";

/** The tips of a goal's branch and of the branch that its pull request goes into, and how the two merge. */
export async function branchState(
  site: Site,
  { branch, under }: Pick<Shipment, "branch" | "under">,
): Promise<{ tip: string; into: string; merged: Merged } | undefined> {
  const { graph, repository } = site;
  const [tip, into] = [
    await pushedTipOf(site, branch),
    await graph.find(`refs/heads/${under?.branch ?? repository.base}`),
  ];
  return tip && into ? { tip, into, merged: await graph.merge(tip, into) } : undefined;
}

/** How a goal's files look once other people's commits are in. `opening` is its result so far, on the new `base`. */
type Round = Pick<Start, "clean" | "conflicts"> & { base: string; opening: string; clone?: Move["clone"] };

/** What has come in, and how it relates to what was pushed. */
interface Incoming {
  branch: string;
  tip: string;
  into: string;
  /** The tip merged with `into`, if the two conflict or a check has failed. */
  merged?: Merged;
  /** The tree that the goal last knew on its branch, the commit that this stood on, and the one that it now stands on. */
  known: string;
  footing: string;
  origin: string;
}

/**
 * Before the agent goes on with a goal that has a branch, brings in what others have pushed to that branch, and the base
 * if the two conflict or a check has failed. That becomes the goal's new start, so other people's changes are neither work nor tampering.
 * Resolves to what the user must be told, in plain sentences.
 */
export async function bringIn(
  current: Site,
  start: Start,
  makeDraft: () => Promise<Draft | undefined>,
): Promise<string[]> {
  const { chat, graph } = current;
  const { shipment, repository = current.repository } = workOf(chat.record, start.goalId) ?? {};
  const site = { ...current, repository };
  const incoming = await incomingOf(site, start, shipment && { ...shipment, ...start.brought });
  const draft = incoming && (await makeDraft());
  if (!incoming || !draft) return [];

  const { tip, origin } = incoming;
  const { clone, clean, opening, ...round } =
    (ownsClone(site) && (await onBranch(site, start, draft, incoming))) || (await inPlace(site, draft, incoming));
  const tree = await cleanly(site, draft.tree, draft.now.tree, opening);
  const base = await graph.commitIfChanged(round.base, origin, BASE_MESSAGE);
  const { head = start.head, branch } = clone ?? draft.now;
  const next = {
    ...{ ...start, origin, clean, base, opening, tree, head, branch, snapshot: undefined, leftovers: [] },
    follows: clone ? [] : start.follows,
    conflicts: [...draft.unresolved, ...round.conflicts],
    brought: shipment && { commit: tip, tree: await graph.treeOf(tip), footing: origin },
  };
  await keepObjectsOf(site, next);
  const saved =
    clone &&
    (await saveOrphans(
      site,
      draft.now,
      [clone.branch, repository.base],
      [start.head, ...draft.commits.map(({ id }) => id)],
    ));
  if (clone) {
    await site.checkout.fetch(site.mirror);
    await handOver(site, [tip], [draft.now.head, incoming.into]);
  }
  // The base's local branch may still have the earlier goals on top, which are about to leave the checkout.
  const newest = await graph.find(`refs/heads/${repository.base}`);
  if (clone && newest && clone.branch !== repository.base) clone.base = { branch: repository.base, head: newest };
  const { tree: from, head: left } = draft.now;
  const remarks = await makeMove(site, { path: repository.path, from, to: tree, clone, left, saved, start: next });
  return describeMove({ carried: [], saved, remarks }, repository);
}

async function incomingOf(site: Site, start: Start, shipment: Shipment | undefined): Promise<Incoming | undefined> {
  const { graph, repository } = site;
  const branch = shipment?.branch ?? repository.pull?.branch;
  if (!branch || ["merged", "closed", "left"].includes(shipment?.state.kind ?? "")) return undefined;
  // The goal can go on while the host is down, with what the last fetch has brought. Its push looks again.
  const isFresh = await fetchAll(site).then(
    () => true,
    (error) => (error instanceof Refusal ? false : Promise.reject(error)),
  );
  const state = await branchState(site, { branch, under: shipment?.under });
  if (!state) return undefined;
  const { tip, into } = state;
  const { commit: last = start.origin, footing = start.origin, tree: known = footing } = shipment ?? {};
  // A host runs its checks on the branch and the base together, so that is where a failure shows.
  const isBehind = followingOf(shipment)?.round?.needsNewestBase && !(await graph.contains(tip, into));
  const merged = shipment && (isBehind || state.merged.conflicts.length > 0) ? state.merged : undefined;
  // With the newest base as its footing, the goal is at work on that conflict already.
  if (tip === last && (!merged || footing === into)) return undefined;
  if (!isFresh && !(await graph.contains(tip, last).catch(() => false))) return undefined;
  const shared = (await graph.mergeBase(tip, into)) ?? footing;
  const origin = !shipment ? tip : merged ? into : (await graph.contains(footing, shared)) ? footing : shared;
  return { branch, tip, into, merged, known, footing, origin };
}

/** A clone goes to the branch itself, and gives up the earlier goals' work. Undefined if the goal needs that work. */
async function onBranch(site: Site, start: Start, draft: Draft, incoming: Incoming): Promise<Round | undefined> {
  const { graph, repository } = site;
  const { branch, tip, into, known, footing, origin } = incoming;
  const [own, accounted] = [
    await graph.replay(draft.base, draft.tree, footing),
    await graph.replay(draft.base, draft.tree, draft.clean),
  ];
  if (own.conflicts.length + accounted.conflicts.length > 0 || (repository.pull && start.follows.length > 0))
    return undefined;
  const pushed = await graph.replay(known, tip, own.tree);
  const parents = (await graph.contains(into, footing)) ? [tip, footing] : [tip];
  const merged = incoming.merged && (await graph.merge(await graph.commit(pushed.tree, parents, "Scratch"), into));
  const work = (merged ?? pushed).tree;
  const head = merged ? into : tip;
  return {
    clean: origin,
    base: await cleanly(site, accounted.tree, draft.tree, origin),
    opening: await cleanly(site, accounted.tree, draft.tree, work),
    conflicts: [...pushed.conflicts, ...(merged?.conflicts ?? [])],
    clone: { head, branch, host: into, standing: { head, tree: work, follows: [start.goalId] } },
  };
}

/** Only the files change, and all else that the folder holds stays. */
async function inPlace(site: Site, draft: Draft, { tip, merged, known, footing, origin }: Incoming): Promise<Round> {
  const { tree: opening, conflicts } = await site.graph.replay(known, merged?.tree ?? tip, draft.tree);
  return {
    clean: await site.graph.replayOr(footing, origin, draft.clean, origin),
    base: await cleanly(site, footing, origin, draft.base),
    opening,
    conflicts: [...(merged?.conflicts ?? []), ...conflicts],
  };
}

async function cleanly({ graph }: Site, from: string, to: string, onto: string): Promise<string> {
  const { tree, conflicts } = await graph.replay(from, to, onto);
  if (conflicts.length === 0) return tree;
  throw new Refusal(
    `the pull request's new commits conflict with changes that are not the goal's: ${namesOf(conflicts)}. Take those changes back, or continue the request with /task and its address`,
  );
}
