import { firstFew } from "../../goal/views/phrases.ts";
import { Refusal } from "../../util/errors.ts";
import { changeOf, type Fate, fateOf } from "../earlier.ts";
import { fetchAll, newestOf, pushedTipOf } from "../git/site.ts";
import { baseNameOf, type Conflict, isUnshipped, type Work, workOf } from "../state.ts";
import { namesOf } from "../wording.ts";
import { Diverged, type Placement, type ShipContext } from "./context.ts";

/** Each try costs a run of the gates. After these, only a conflict shows that an earlier goal is needed. */
const MAX_TRIES = 8;

/** An earlier goal that this one was built on. */
interface Earlier {
  work: Work;
  fate: Fate;
}

/**
 * Finds the place for a goal's first push. The goal goes alone if it applies to the base and passes there. If not, it
 * goes on top of the fewest earlier goals that it needs, and `shipFirst` is called for each that is not pushed yet.
 */
export async function place(context: ShipContext, shipFirst: (work: Work) => Promise<void>): Promise<Placement> {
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

async function onTopOf(
  context: ShipContext,
  footing: string,
  needed: Earlier[],
  shipFirst: (work: Work) => Promise<void>,
): Promise<Placement> {
  const { chat, graph, repository, result } = context;
  const unpushed = needed.filter(({ work, fate }) => isUnshipped(work) && fate !== "closed");
  for (const { work } of unpushed) await shipFirst(work);
  if (unpushed.length > 0) await fetchAll(context);
  if (repository.pull) return { footing: await newestOf(context), remarks: [] };

  const pushed = [];
  for (const each of needed) {
    const work = workOf(chat.record, each.work.goalId) ?? each.work;
    const isOpen = each.fate === "open" || unpushed.includes(each);
    const tip =
      isOpen && work.shipment
        ? await pushedTipOf({ ...context, repository: work.repository }, work.shipment.branch)
        : undefined;
    pushed.push({ work, fate: each.fate, tip });
  }
  const names = firstFew(
    pushed.map(({ work }) => `"${work.title}"${work.shipment?.pull ? ` (${work.shipment.pull.url})` : ""}`),
    5,
  );
  const { work: last, tip: top } = pushed.at(-1) ?? {};
  // A pull request cannot go into a fork's branch.
  let holdsAll = !repository.fork;
  for (const { tip } of pushed) holdsAll &&= Boolean(top && tip && (await graph.contains(top, tip)));
  if (holdsAll && top && last?.shipment) {
    const { tree, conflicts } = await graph.replay(result.base, result.commit, top);
    const { branch } = last.shipment;
    const remarks = [`It needs ${names}, so it is on top of the branch ${branch}. Merge that one first.`];
    if (conflicts.length === 0 && !(await context.prove(tree)))
      return { footing: top, under: { goalId: last.goalId, branch }, remarks };
  }
  let head = footing;
  for (const { work, fate, tip } of pushed) {
    if (tip && (await graph.contains(head, tip))) continue;
    const { tree } = await graph.replay(...(await changeOf(context, work, fate, footing)), head);
    head =
      tip && (await graph.contains(tip, head))
        ? tip
        : await graph.commit(tree, tip ? [head, tip] : [head], context.mask(work.title));
  }
  return { footing: head, remarks: [`It needs ${names}, so it is on top of that work, and holds those changes too.`] };
}
