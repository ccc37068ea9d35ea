import type { ChatHandle } from "../../chat/handle.ts";
import type { ArchivedGoal } from "../../chat/logs.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { maskStrings } from "../../util/secrets.ts";
import { changeOf } from "../earlier.ts";
import { fetchAll, openSite, pushedTipOf, type Site } from "../git/site.ts";
import { type Pull, Pulls } from "../pulls.ts";
import { maskForHost } from "../secrets/publish.ts";
import { followingOf, isUnshipped, type Result, type Shipment, setShipment, type Work } from "../state.ts";
import { withPushRight } from "../target.ts";
import { branchOf } from "../wording.ts";
import type { Placement, ShipContext } from "./context.ts";
import { proverFor } from "./gates.ts";
import { messagesOf } from "./layout.ts";
import { place } from "./placement.ts";
import { openOrUpdate } from "./pull.ts";
import { push } from "./push.ts";
import { workToShip } from "./subject.ts";

export interface Shipped {
  shipment: Shipment;
  /** In Markdown. */
  news: string;
  /** The branch is pushed, but its pull request could not be opened or updated. */
  hasFailed?: boolean;
}

/**
 * Pushes a goal's result, and opens or updates its pull request. The caller stores the shipment. Each step checks what
 * exists already, so a retry, even after a crash, only finishes the first attempt.
 */
export async function ship(
  chat: ChatHandle,
  found: ArchivedGoal,
  signal: AbortSignal,
  isFollowed: boolean,
): Promise<Shipped> {
  const { goal } = found;
  const stored = await workToShip(chat, found, signal);
  await chat.secrets.learn(stored.repository.path);
  const pulls = chat.settings.git.token ? await Pulls.of({ chat, repository: stored.repository, signal }) : undefined;
  const { site, work, known, suffix } = await resume(
    await openSite({ chat, repository: stored.repository, signal }),
    stored,
    pulls,
  );
  const usual = await fetchAll(site);
  const repository = site.repository.isPicked ? site.repository : { ...site.repository, base: usual };
  const { result } = work;
  const mask = await maskForHost(goal, chat.mask, await messagesOf(site, result.commits));
  const branch = work.shipment?.branch ?? repository.pull?.branch ?? branchOf(maskStrings(goal, mask)) + suffix;
  if (branch === usual && (repository.pull?.address ?? repository.address) === repository.address)
    throw new Refusal(`${branch} has become the default branch, and Goalpost never pushes to that.`);

  const context = { ...site, repository, goal, result, branch, mask, prove: proverFor(site, goal, result) };
  const shipFirst = async ({ goalId, title }: Work): Promise<void> => {
    const earlier = await chat.findGoal(goalId);
    if (!earlier) throw new Refusal(`This goal needs the work of "${title}", which is no longer kept.`);
    const { shipment, news } = await ship(chat, earlier, signal, isFollowed);
    await chat.update((edit) => {
      setShipment(edit, goalId, shipment);
      edit.post(`This goal needs an earlier one, which goes first: ${literal(title)}\n${news}`, { tone: "info" });
    });
  };
  const pushed = await push(context, (await placeOfEarlier(context, work)) ?? (await place(context, shipFirst)));
  const { shipment, isNew, doubts, remarks, asides } = pushed;
  const cautions = [...doubts, ...remarks, ...asides].map((each) => `\n⚠ ${literal(each)}`).join("");
  const branchNews = `${isNew ? "Pushed to" : "Nothing new since the push to"} the branch ${code(branch)}.`;
  if (!pulls)
    return {
      shipment,
      news: `${branchNews} Goalpost opens pull requests only on a GitHub or Gitea at GOALPOST_GIT_HOST, with a token.${cautions}`,
    };
  try {
    const opened = await openOrUpdate(context, pushed, pulls, { known, isFollowed });
    return { ...opened, news: opened.news + cautions };
  } catch (error) {
    if (signal.aborted || !(error instanceof Refusal)) throw error;
    const news = `${branchNews} The pull request failed: ${literal(messageOf(error))}`;
    return { shipment: { ...shipment, state: followingOf(shipment) ?? { kind: "failed" } }, hasFailed: true, news };
  }
}

/** Reads the pull request that the goal has or continues. Once that has ended, newer work gets a request of its own. */
async function resume(
  site: Site,
  work: Work & { result: Result },
  pulls: Pulls | undefined,
): Promise<{ site: Site; work: Work & { result: Result }; known?: Pull; suffix: string }> {
  const { shipment, result } = work;
  const number = (shipment?.pull ?? site.repository.pull)?.number;
  const known = number === undefined ? undefined : await pulls?.get(number);
  if (known?.state === "open" || (shipment && !known)) return { site, work, known, suffix: "" };
  if (known && shipment && !(known.merged_at && isUnshipped(work) && shipment.source))
    throw new Refusal(
      `This goal's pull request is ${known.merged_at ? "merged" : "closed"}: ${known.html_url}`,
      known.merged_at ? "Set a new /goal for more work." : "Reopen it there, or set a new /goal.",
    );
  const fresh = {
    ...site,
    repository: await withPushRight({ ...site, repository: { ...site.repository, pull: undefined } }),
  };
  if (!shipment) return { site: fresh, work, suffix: "" };
  const [from, to] = await changeOf(site, work, "merged", shipment.commit);
  const base = await site.graph.commit(from, [], "The merged work");
  const commit = await site.graph.commit(to, [base], work.title);
  const rest = { ...result, base, commit, origin: shipment.commit, commits: [], follows: [] };
  return { site: fresh, work: { ...work, result: rest, shipment: undefined }, suffix: `-after-${number}` };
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
