import { pushedTipOf, type Site } from "./git/site.ts";
import { forgeOf } from "./host.ts";
import { ForgeError, type Pull } from "./hosts/forge.ts";
import { followingOf, forge, isUnshipped, type Repository, updateWork, type Work, workOf } from "./state.ts";

/** What has become of a goal's branch. */
export type Fate = "unpushed" | "open" | "merged" | "closed";

export function haveSameBase(one: Repository, other: Repository): boolean {
  // The default branch may have been renamed in between.
  return (one.base === other.base || (!one.isPicked && !other.isPicked)) && one.pull?.number === other.pull?.number;
}

/** Asks the host. If it cannot say, git decides, and a squash-merged branch that still exists counts as open. */
export async function fateOf(site: Site, { goalId, repository, shipment }: Work): Promise<Fate> {
  if (!shipment) return "unpushed";
  const { kind } = shipment.state;
  if (kind === "merged" || kind === "closed") return kind;
  if (kind === "left") return "closed";
  const pull = shipment.pull && (await askHost(site, shipment.pull.number));
  if (pull?.state === "open") return "open";
  if (pull) {
    const fate = pull.state;
    // The look at a followed request tells the user of its end.
    await site.chat.update((edit) => {
      const stored = workOf(edit.record, goalId)?.shipment;
      if (stored && !followingOf(stored)) updateWork(edit, goalId, { shipment: { ...stored, state: { kind: fate } } });
    });
    return fate;
  }
  const base = await site.graph.find(`refs/heads/${repository.base}`);
  if (base && (await site.graph.contains(base, shipment.commit).catch(() => false))) return "merged";
  return (await pushedTipOf({ ...site, repository }, shipment.branch)) ? "open" : "closed";
}

async function askHost(site: Site, number: number): Promise<Pull | undefined> {
  try {
    return await (await forgeOf(site))?.pull(number);
  } catch (error) {
    if (error instanceof ForgeError) return undefined;
    throw error;
  }
}

/** The goals of this checkout and base whose work may not be in the base yet, oldest first. It asks no host. */
export function openWorks({ chat, repository }: Pick<Site, "chat" | "repository">): Work[] {
  return forge.of(chat.record).works.filter((work) => {
    const isHere = work.repository.path === repository.path && haveSameBase(work.repository, repository);
    // What was pushed to a continued pull request is in its branch.
    const isOpen = !repository.pull && ["pushed", "failed", "followed"].includes(work.shipment?.state.kind ?? "");
    return isHere && !work.isSetAside && (isUnshipped(work) || isOpen);
  });
}

/** The two trees or commits between which a goal's changes lie, as far as the commit `newest` may lack them. */
export async function changeOf(
  site: Site,
  work: Work,
  fate: Fate,
  newest: string,
): Promise<[from: string, to: string]> {
  const { graph } = site;
  const { result, shipment } = work;
  if (result && (isUnshipped(work) || !shipment)) {
    return [(fate === "merged" && shipment?.source) || result.base, result.commit];
  }
  // The branch has what reviewers have added too.
  const { branch = "", commit = newest, footing } = shipment ?? {};
  const tip = (await pushedTipOf({ ...site, repository: work.repository }, branch)) ?? commit;
  const shared = await graph.mergeBase(tip, newest);
  const hasCaughtUp = shared && fate !== "merged" && (!footing || (await graph.contains(shared, footing)));
  return [(hasCaughtUp ? shared : footing) ?? shared ?? tip, tip];
}
