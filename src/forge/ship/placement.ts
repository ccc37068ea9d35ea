import { Refusal } from "../../util/errors.ts";
import { changeOf, fateOf } from "../earlier.ts";
import { newestOf, pushedTipOf } from "../git/site.ts";
import { baseNameOf, type Conflict, isUnshipped, type Work, workOf } from "../state.ts";
import { namesOf } from "../wording.ts";
import { Diverged, type Placement, type ShipContext } from "./context.ts";
import { type Earlier, onTopOf, type ShipFirst } from "./on-top.ts";

/** Each try costs a run of the gates. After these, only a conflict shows that an earlier goal is needed. */
const MAX_TRIES = 8;

/** An update stays where the goal went before, unless a later round has come to need earlier work or a newer base. */
export async function placeFor(context: ShipContext, work: Work, shipFirst: ShipFirst): Promise<Placement> {
  const { graph, result, repository } = context;
  const before = await placeOfEarlier(context, work);
  if (!before) return place(context, shipFirst);
  if (repository.pull || (await graph.replay(result.base, result.commit, before.footing)).conflicts.length === 0)
    return before;
  return { ...(await place(context, shipFirst)), earlier: before.earlier, isNewFooting: true };
}

/** Where the goal went before, if its branch exists. A push that a crash cut off counts if it has arrived. */
async function placeOfEarlier(context: ShipContext, { shipment, sending }: Work): Promise<Placement | undefined> {
  const { graph, result, branch, repository } = context;
  const tip = await pushedTipOf(context, branch);
  if (!tip) return undefined;
  const hasArrived = sending?.branch === branch && (await graph.contains(tip, sending.commit).catch(() => false));
  const known = hasArrived ? sending : shipment;
  if (!known && repository.pull) return undefined;
  const footing = known?.footing ?? result.origin;
  const earlier = known ?? {
    branch,
    commit: tip,
    tree: footing,
    commits: [],
    handled: [],
    state: { kind: "pushed" as const },
  };
  const remarks = known?.under ? [`It is on top of the branch ${known.under.branch}. Merge that one first.`] : [];
  return { footing, under: known?.under, earlier: { ...earlier, tip }, remarks };
}

/**
 * Finds a new place for a goal. The goal goes alone if it applies to the base and passes there. If not, it
 * goes on top of the fewest earlier goals that it needs, and `shipFirst` is called for each that is not pushed yet.
 */
async function place(context: ShipContext, shipFirst: ShipFirst): Promise<Placement> {
  const { chat, graph, repository, result, prove } = context;
  const newest = await newestOf(context);
  const earlier: Earlier[] = [];
  for (const work of result.follows.flatMap((id) => workOf(chat.record, id) ?? []))
    earlier.push({ work, fate: await fateOf(context, work) });
  // On the commit that it was made on, a result needs no second proof. That commit may have been pushed away since.
  const old = repository.pull || context.ended ? undefined : await graph.mergeBase(result.origin, newest);
  const footings = old === result.origin && earlier.length === 0 ? [old, newest] : [newest, old ?? newest];
  let conflicts: Conflict[] = [];
  for (const footing of new Set(footings)) {
    const isInBase = ({ work, fate }: Earlier): boolean =>
      footing === newest && !isUnshipped(work) && (fate === "merged" || repository.pull !== undefined);
    const missing = earlier.filter((each) => !isInBase(each));
    const alone = await graph.replay(result.base, result.commit, footing);
    const applies = alone.conflicts.length === 0;
    if (applies && (missing.length === 0 || !(await prove(alone.tree)))) return { footing, remarks: [] };
    const needed = await neededOf(context, footing, missing, applies);
    if (needed) return onTopOf(context, footing, needed, shipFirst);
    if (applies) return { footing, remarks: [] };
    if (conflicts.length === 0) ({ conflicts } = alone);
  }
  if (repository.pull)
    throw new Diverged(`The pull request has new commits that conflict with this goal's: ${namesOf(conflicts)}.`);
  throw new Refusal(
    `The goal's changes do not apply to ${baseNameOf(repository)}: ${namesOf(conflicts)}. They build on changes that are not on that branch, such as uncommitted ones of yours.`,
    "Get those onto it, and send /ship again.",
  );
}

/** Undefined if the earlier goals do not help: they conflict, or the goal `applies` alone and fails with them too. */
async function neededOf(
  context: ShipContext,
  footing: string,
  all: Earlier[],
  applies: boolean,
): Promise<Earlier[] | undefined> {
  const treeOn = async (some: readonly Earlier[]): Promise<string | undefined> => {
    const { graph, result } = context;
    const changes = await Promise.all(some.map(({ work, fate }) => changeOf(context, work, fate, footing)));
    let tree = footing;
    for (const [from, to] of [...changes, [result.base, result.commit] as const]) {
      const next = await graph.replay(from, to, tree);
      if (next.conflicts.length > 0) return undefined;
      ({ tree } = next);
    }
    return tree;
  };
  const whole = all.length > 0 ? await treeOn(all) : undefined;
  const passes = whole !== undefined && !(await context.prove(whole));
  if (!whole || (applies && !passes)) return undefined;
  let [needed, tries] = [all, 0];
  // The newest goes first, since it may need the older ones.
  for (const each of all.toReversed()) {
    const fewer = needed.filter((other) => other !== each);
    const tree = fewer.length > 0 ? await treeOn(fewer) : undefined;
    if (tree && (!passes || (++tries <= MAX_TRIES && !(await context.prove(tree))))) needed = fewer;
  }
  return needed;
}
