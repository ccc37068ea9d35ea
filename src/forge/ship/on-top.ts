import { firstFew } from "../../goal/views/phrases.ts";
import { changeOf, type Fate } from "../earlier.ts";
import { fetchAll, newestOf, pushedTipOf } from "../git/site.ts";
import { isUnshipped, type Work, workOf } from "../state.ts";
import { inert, pullTitleOf } from "../wording.ts";
import { signedOff } from "../write-up/messages.ts";
import type { Placement, ShipContext } from "./context.ts";

/** An earlier goal that this one was built on. */
export interface Earlier {
  work: Work;
  fate: Fate;
}

export type ShipFirst = (work: Work) => Promise<void>;

/** Places a goal on the branch of the last goal that it needs, if that has all of them, and else on a merge of them. */
export async function onTopOf(
  context: ShipContext,
  footing: string,
  needed: Earlier[],
  shipFirst: ShipFirst,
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
    const title = pullTitleOf((await chat.findGoal(work.goalId))?.goal, work);
    pushed.push({ work, title, fate: each.fate, tip });
  }
  const names = firstFew(
    pushed.map(
      ({ work, title }) =>
        `${title ? `"${title}"` : "earlier work"}${work.shipment?.pull ? ` (${work.shipment.pull.url})` : ""}`,
    ),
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
  for (const { work, title, fate, tip } of pushed) {
    if (tip && (await graph.contains(head, tip))) continue;
    const { tree } = await graph.replay(...(await changeOf(context, work, fate, footing)), head);
    const message = inert(context.mask(title ?? "Add earlier work that this change needs"));
    head =
      tip && (await graph.contains(tip, head))
        ? tip
        : await graph.commit(tree, tip ? [head, tip] : [head], signedOff(message, graph.author, context.writeUp.style));
  }
  return { footing: head, remarks: [`It needs ${names}, so it is on top of that work, and holds those changes too.`] };
}
