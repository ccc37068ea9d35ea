import { Refusal } from "../../util/errors.ts";
import type { Site } from "../git/site.ts";
import type { Forge, Pull } from "../hosts/forge.ts";
import { followingOf, forge, isUnshipped, type Result, updateWork, type Work } from "../state.ts";
import { withPushRight } from "../target.ts";

type Shippable = Work & { result: Result };

/** Reads the pull request that the goal has or continues. Once that has ended, newer work gets a request of its own. */
export async function resume(
  site: Site,
  work: Shippable,
  host: Forge | undefined,
): Promise<{ site: Site; work: Shippable; known?: Pull }> {
  const { shipment } = work;
  const number = (shipment?.pull ?? site.repository.pull)?.number;
  const known = number === undefined ? undefined : await host?.pull(number);
  if (known?.state === "open" || (shipment && !known)) return { site, work, known };
  // Whoever has only just closed a request does not want an automatic update to open another.
  if (
    known &&
    shipment &&
    !(isUnshipped(work) && shipment.source && (known.state === "merged" || !followingOf(shipment)))
  )
    throw new Refusal(
      `This goal's pull request is ${known.state}: ${known.url}`,
      known.state === "merged" ? "Set a new /goal for more work." : "Reopen it there, or set a new /goal.",
    );
  const repository = await withPushRight({ ...site, repository: { ...site.repository, pull: undefined } });
  return { site: { ...site, repository }, work: known && shipment ? await startAfresh(site, work, known) : work };
}

/** Drops the shipment. What it got merged becomes part of the goal's base, for this push and for all later rounds. */
async function startAfresh({ chat, graph }: Site, work: Shippable, { number, state }: Pull): Promise<Shippable> {
  const { goalId, result, shipment } = work;
  const merged = state === "merged" ? shipment?.source : undefined;
  const base = merged ? await graph.commit(merged, [result.base], "The merged work") : result.base;
  const { start } = forge.of(chat.record);
  const clean = start?.goalId === goalId ? await graph.replayOr(result.base, base, start.clean, base) : undefined;
  await graph.store.keep(
    goalId,
    [base],
    [
      [base, result.commit],
      [result.origin, clean ?? base],
    ],
  );
  const ended = { number, commits: [...(work.ended?.commits ?? []), ...((merged && shipment?.commits) || [])] };
  const fields = { result: { ...result, base }, shipment: undefined, sending: undefined, ended };
  await chat.update((edit) => {
    updateWork(edit, goalId, fields);
    const stored = forge.in(edit).start;
    if (clean && stored?.goalId === goalId) Object.assign(stored, { base, clean, leftovers: [] });
  });
  return { ...work, ...fields };
}
