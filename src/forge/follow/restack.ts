import { fateOf } from "../earlier.ts";
import { fetchAll, pushAddressOf, pushedTipOf, type Site, withMirror } from "../git/site.ts";
import type { Forge, Pull } from "../hosts/forge.ts";
import { type Shipment, workOf } from "../state.ts";
import { mergeMessage, signedOff } from "../write-up/messages.ts";

/**
 * Once the earlier goal that a pull request stands on is merged, points the request at where that goal went. After a
 * squash, the branch also merges that base, or the request would show the earlier changes again, and conflict with them.
 * Resolves to what has changed in the shipment, or to the earlier goal's fate if that is not `merged`.
 */
export async function restack(
  site: Site,
  goalId: string,
  shipment: Shipment,
  forge: Forge,
  pull: Pull,
): Promise<Partial<Shipment> | "open" | "closed"> {
  const { chat, graph, repository } = site;
  const earlier = workOf(chat.record, shipment.under?.goalId);
  const fate = earlier ? await fateOf(site, earlier) : "open";
  if (fate !== "merged") return fate === "closed" ? fate : "open";
  await fetchAll(site);
  const { under } = earlier?.shipment ?? {};
  const name = under?.branch ?? repository.base;
  const [tip, into] = [await pushedTipOf(site, shipment.branch), await graph.find(`refs/heads/${name}`)];
  if (pull.base !== name) await forge.update(pull, { base: name });
  const { footing } = shipment;
  if (!tip || !into || !footing || (await graph.contains(into, footing))) return { under };
  const [whole, own] = [await graph.replay(footing, tip, into), await graph.replay(footing, shipment.tree, into)];
  // A real conflict is found by the look that follows.
  if (whole.conflicts.length + own.conflicts.length > 0) return { under };
  const style = (await chat.findGoal(goalId))?.goal.writeUp?.style;
  const message = signedOff(mergeMessage(name, shipment.branch), graph.author, style);
  const commit = (await graph.contains(tip, into)) ? tip : await graph.commit(whole.tree, [tip, into], message);
  await graph.store.keep(goalId, [], [[into, own.tree]]);
  await withMirror(site, (mirror) =>
    mirror.lentBy(graph.store).push(commit, pushAddressOf(repository), shipment.branch),
  );
  // The folder has yet to see this commit, so the shipment does not name it, and the next round brings it in.
  return { under, footing: into, tree: own.tree };
}
