import { Refusal } from "../../util/errors.ts";
import type { Merged } from "../git/graph.ts";
import { fetchAll, pushedTipOf, type Site } from "../git/site.ts";
import type { Draft } from "../result/draft.ts";
import { type Shipment, type Start, workOf } from "../state.ts";
import { namesOf } from "../wording.ts";
import { ownsClone } from "./clone.ts";
import { handOver, makeMove } from "./move.ts";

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

/**
 * Before the agent goes on with a goal that has a branch, brings in what others have pushed to that branch, and the base
 * if the two conflict. The result becomes the goal's new start, so other people's changes are neither work nor
 * tampering. Resolves to a sentence for each submodule that could not follow.
 */
export async function bringIn(
  current: Site,
  start: Start,
  makeDraft: () => Promise<Draft | undefined>,
): Promise<string[]> {
  const { chat, graph } = current;
  const { shipment, repository = current.repository } = workOf(chat.record, start.goalId) ?? {};
  const site = { ...current, repository };
  const branch = shipment?.branch ?? repository.pull?.branch;
  if (!branch || ["merged", "closed", "left"].includes(shipment?.state.kind ?? "")) return [];
  // The goal can go on while the host is down, with what the last fetch has brought. Its push looks again.
  const isFresh = await fetchAll(site).then(
    () => true,
    (error) => (error instanceof Refusal ? false : Promise.reject(error)),
  );
  const state = await branchState(site, { branch, under: shipment?.under });
  const isMerging = Boolean(shipment && state?.merged.conflicts.length);
  if (!state || (state.tip === (shipment?.commit ?? start.origin) && !isMerging)) return [];
  if (!isFresh && !(await graph.contains(state.tip, shipment?.commit ?? start.origin).catch(() => false))) return [];
  // The agent is still at work on the conflicts of the last time.
  const isUnderway = start.conflicts.length > 0 && state.tip === shipment?.commit && shipment.footing === state.into;
  const draft = isUnderway ? undefined : await makeDraft();
  if (!draft) return [];

  const { tip, into } = state;
  const footing = shipment?.footing ?? draft.origin;
  const own = await cleanly(site, draft.base, draft.tree, footing);
  const pushed = await graph.replay(shipment?.tree ?? footing, tip, own);
  const parents = (await graph.contains(into, footing)) ? [tip, footing] : [tip];
  const merged = isMerging ? await graph.merge(await graph.commit(pushed.tree, parents, "Scratch"), into) : undefined;
  const work = (merged ?? pushed).tree;
  const shared = (await graph.mergeBase(tip, into)) ?? footing;
  const origin = !shipment ? tip : isMerging ? into : (await graph.contains(footing, shared)) ? footing : shared;

  // A clone gives up the earlier goals' work, which is kept elsewhere. In the user's folder, all else stays.
  const isClone = ownsClone(site);
  const accounted = isClone ? await cleanly(site, draft.base, draft.tree, draft.clean) : own;
  const tree = await cleanly(site, accounted, draft.now.tree, work);
  const base = await graph.commitIfChanged(
    await cleanly(site, accounted, draft.now.tree, origin),
    origin,
    "Changes that are not the goal's",
  );
  const head = isMerging ? into : tip;
  const conflicts = [...draft.unresolved, ...pushed.conflicts, ...(merged?.conflicts ?? [])];
  const next = { ...start, origin, clean: origin, base, tree, conflicts, snapshot: undefined };
  await graph.store.keep(
    start.goalId,
    [base],
    [
      [origin, base],
      [base, tree],
    ],
  );
  if (isClone) {
    await site.checkout.fetch(site.mirror);
    await handOver(site, [tip], [draft.now.head, into]);
  }
  return makeMove(site, {
    path: repository.path,
    from: draft.now.tree,
    to: tree,
    clone: isClone ? { head, branch, host: into, standing: { head, tree: work, follows: [start.goalId] } } : undefined,
    round: {
      start: isClone ? { ...next, head, branch, follows: [] } : next,
      shipment: shipment && { ...shipment, commit: tip, tree: await graph.treeOf(tip), footing: origin },
    },
  });
}

async function cleanly({ graph }: Site, from: string, to: string, onto: string): Promise<string> {
  const { tree, conflicts } = await graph.replay(from, to, onto);
  if (conflicts.length === 0) return tree;
  throw new Refusal(
    `the pull request's new commits cannot be brought in, since changes that are not the goal's are in the way: ${namesOf(conflicts)}. Take those out of the folder first`,
  );
}
