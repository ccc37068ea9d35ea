import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Repository, Shipment } from "../chat/repository.ts";
import { isUnfinished } from "../goal/goal.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { inspect, isInside, realPath, repositoryAround } from "../workspace/paths.ts";
import { parseRemote, type Remote } from "./address.ts";
import { ForgeError } from "./api.ts";
import { Checkout, clone } from "./checkout.ts";
import { holdsUnshippedWork, refuseToLeaveUnshippedWork } from "./last-goal.ts";
import { Mirror } from "./mirror.ts";
import { Pulls } from "./pulls.ts";
import type { Site } from "./site.ts";

const UNDER_REVIEW = "the last goal's pull request is open";

/** Clones the repository into the workspace, or fetches it where it is. `news` is Markdown. */
export async function openRepository(
  site: Site,
  typed: string,
  signal: AbortSignal,
): Promise<{ repository: Repository; news: string; isMoved?: boolean }> {
  const remote = parseRemote(typed, site.settings.git);
  const root = realPath(site.folder.root);
  const around = repositoryAround(realPath(site.folder.path));
  const isHere = around && (await isCheckoutOf(around, remote, site, signal));
  const path = isHere ? around : join(root, remote.name);
  if (!isHere && isUnfinished(site.record().goal))
    throw new Conflict("The unfinished goal belongs to this folder. Drop it with /goal clear first.");
  if (!isHere) refuseToLeaveUnshippedWork(site.record());
  const isFree = !inspect(path) || (inspect(path)?.isDirectory() && readdirSync(path).length === 0);
  if (!isHere && !isFree && !(isInside(realPath(path), root) && (await isCheckoutOf(path, remote, site, signal))))
    throw new Refusal(`${path} exists, and is not a checkout of that repository. Rename or remove it first.`);
  // Other people's changes would count as the goal's work.
  const reasonToStay = isHere && !isFree && (await whyWorkIsPending(site, signal));
  return Mirror.use(remote.address, site, signal, async (mirror) => {
    const repository = { address: remote.address, base: await mirror.fetch(), path };
    if (reasonToStay) {
      await new Checkout(path, site, signal).fetch(mirror);
      const news = `Fetched ${code(`origin/${repository.base}`)}. The checkout stays as it is, since ${reasonToStay}. /task starts from the newest base.`;
      return { repository, news };
    }
    if (!isFree) return { repository, ...(await bringUpToDate(site, repository, mirror, signal)) };
    await clone(mirror, path);
    return { repository, news: `Cloned ${code(remote.name)}, on ${code(repository.base)}.` };
  });
}

/** The repository that the chat's folder is a checkout of. Refuses if it cannot be reached. */
export async function originOf(site: Site, signal: AbortSignal): Promise<Repository> {
  const path = repositoryAround(realPath(site.folder.path));
  const origin = path && (await new Checkout(path, site, signal).origin());
  if (!path || !origin) throw new Refusal("--ship needs a git checkout with a remote called origin.");
  const { address } = parseRemote(origin.replace(/^(https?:\/\/)[^/@]*@/, "$1"), site.settings.git);
  return { address, path, base: await Mirror.use(address, site, signal, (mirror) => mirror.fetch()) };
}

async function isCheckoutOf(path: string, remote: Remote, site: Site, signal: AbortSignal): Promise<boolean> {
  const origin = await new Checkout(path, site, signal).origin();
  try {
    return parseRemote(origin, site.settings.git).identity === remote.identity;
  } catch {
    return false;
  }
}

/** Why the last goal may still need the checkout as it is, in words that follow "since". It may use the mirror. */
export async function whyWorkIsPending(site: Site, signal: AbortSignal): Promise<string | undefined> {
  const record = site.record();
  const { goal, repository, shipment } = record;
  if (isUnfinished(goal)) return "the last goal is unfinished";
  if (holdsUnshippedWork(record) || shipment?.hasFailed) return "the last goal's work is not shipped";
  if (shipment?.following) return UNDER_REVIEW;
  if (!repository || !shipment?.pull || shipment.isLeft) return undefined;
  try {
    const pull = await (await Pulls.of(repository, site, signal))?.get(shipment.pull.number);
    return pull?.state === "open" ? UNDER_REVIEW : undefined;
  } catch (error) {
    if (!(error instanceof ForgeError && error.isTemporary)) throw error;
    if (await isBranchMergedOrGone(site, repository, shipment, signal)) return undefined;
    return "the host cannot say just now whether the last goal's pull request is still open";
  }
}

/** Git often works while the host's API does not. It cannot tell a squashed branch that is still there from an open one. */
function isBranchMergedOrGone(
  site: Site,
  { address }: Repository,
  { branch }: Shipment,
  signal: AbortSignal,
): Promise<boolean> {
  return Mirror.use(address, site, signal, async (mirror) => {
    const base = await mirror.fetch();
    const tip = await mirror.tipOf(branch);
    return !tip || mirror.holds(`refs/heads/${base}`, tip);
  });
}

/** Moves the checkout to the newest base, unless that would lose something. The mirror has been fetched. */
export async function bringUpToDate(
  site: Site,
  { base, path }: Repository,
  mirror: Mirror,
  signal: AbortSignal,
): Promise<{ news: string; isMoved: boolean }> {
  site.folder.lock(path);
  const checkout = new Checkout(path, site, signal);
  const newest = (await mirror.tipOf(base)) ?? "";
  await checkout.fetch(mirror);
  if (site.record().repository?.path === path && (await isAsShipped(site, signal))) {
    await checkout.resetTo(newest, base);
    return {
      isMoved: true,
      news: `Fetched. The last work is on its branch, so the checkout is back on the newest ${code(base)}.`,
    };
  }
  const before = await checkout.git(["rev-parse", "HEAD"]);
  return checkout.git(["merge", "--quiet", "--ff-only", newest]).then(
    () => ({ isMoved: before !== newest, news: `Fetched. The checkout has the newest ${code(base)}.` }),
    () => ({
      isMoved: false,
      news: `Fetched ${code(`origin/${base}`)}. The checkout stays as it is, since it has changes of its own in the way.`,
    }),
  );
}

/** Whether the checkout holds nothing but what has been pushed. */
export async function isAsShipped(site: Site, signal: AbortSignal): Promise<boolean> {
  const { shipment, repository } = site.record();
  return (
    !shipment?.isPartial && realPath(site.folder.path) === repository?.path && isUntouchedSinceShipping(site, signal)
  );
}

export async function isUntouchedSinceShipping({ record, folder }: Site, signal: AbortSignal): Promise<boolean> {
  const { snapshot } = record().shipment ?? {};
  return (
    Boolean(snapshot) &&
    snapshot === (await (await folder.workspace()).checkpoints.snapshot(signal).catch(() => undefined))
  );
}
