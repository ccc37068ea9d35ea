import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { ChatHandle } from "../chat/handle.ts";
import { isUnfinished } from "../goal/goal.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { inspect, isInside, realPath, repositoryAround } from "../workspace/paths.ts";
import { parseRemote, type Remote } from "./address.ts";
import { ForgeError } from "./api.ts";
import { Checkout, clone } from "./checkout.ts";
import { type RepoContext, type ShipmentContext, withMirror } from "./context.ts";
import { removeDrafts } from "./leftovers.ts";
import { Mirror } from "./mirror.ts";
import { Pulls } from "./pulls.ts";
import { followingOf, forge, holdsUnshippedWork, type Repository, refuseToLeaveUnshippedWork } from "./state.ts";

const UNDER_REVIEW = "the last goal's pull request is open";

/** Clones the repository into the workspace, or fetches into an existing checkout. `news` is Markdown. */
export async function openRepository(
  chat: ChatHandle,
  typed: string,
  signal: AbortSignal,
): Promise<{ repository: Repository; news: string; isMoved?: boolean }> {
  const remote = parseRemote(typed, chat.settings.git);
  const root = realPath(chat.folder.root);
  await removeDrafts(root);
  const around = repositoryAround(realPath(chat.folder.path));
  const isHere = around && (await isCheckoutOf(around, remote, chat, signal));
  const path = isHere ? around : join(root, remote.name);
  if (!isHere && isUnfinished(chat.record.goal))
    throw new Conflict("The unfinished goal belongs to this folder. Drop it with /goal clear first.");
  if (!isHere) refuseToLeaveUnshippedWork(chat.record);
  const isFree = !inspect(path) || (inspect(path)?.isDirectory() && readdirSync(path).length === 0);
  if (!isHere && !isFree && !(isInside(realPath(path), root) && (await isCheckoutOf(path, remote, chat, signal))))
    throw new Refusal(`${path} exists, and is not a checkout of that repository. Rename or remove it first.`);
  // Other people's changes would count as the goal's work.
  const reasonToStay = isHere && !isFree && (await whyWorkIsPending(chat, signal));
  return Mirror.use(remote.address, chat, signal, async (mirror) => {
    const repository = { address: remote.address, base: await mirror.fetch(), path };
    if (reasonToStay) {
      await new Checkout(path, chat, signal).fetch(mirror);
      const news = `Fetched ${code(`origin/${repository.base}`)}. The checkout stays as it is, since ${reasonToStay}. /task starts from the newest base.`;
      return { repository, news };
    }
    if (!isFree) return { repository, ...(await bringUpToDate({ chat, repository, signal }, mirror)) };
    await clone(mirror, path, root);
    return { repository, news: `Cloned ${code(remote.name)}, on ${code(repository.base)}.` };
  });
}

/** The repository that the chat's folder is a checkout of. Refuses if the remote cannot be reached. */
export async function originOf(chat: ChatHandle, signal: AbortSignal): Promise<Repository> {
  const path = repositoryAround(realPath(chat.folder.path));
  const origin = path && (await new Checkout(path, chat, signal).origin());
  if (!path || !origin) throw new Refusal("--ship needs a git checkout with a remote called origin.");
  const { address } = parseRemote(origin.replace(/^(https?:\/\/)[^/@]*@/, "$1"), chat.settings.git);
  return { address, path, base: await Mirror.use(address, chat, signal, (mirror) => mirror.fetch()) };
}

async function isCheckoutOf(path: string, remote: Remote, chat: ChatHandle, signal: AbortSignal): Promise<boolean> {
  const origin = await new Checkout(path, chat, signal).origin();
  signal.throwIfAborted();
  try {
    return parseRemote(origin, chat.settings.git).identity === remote.identity;
  } catch {
    return false;
  }
}

/** Why the last goal may still need the checkout as it is, in words that follow "since". May lock the mirror. */
export async function whyWorkIsPending(chat: ChatHandle, signal: AbortSignal): Promise<string | undefined> {
  const { record } = chat;
  const { repository, shipment } = forge.of(record);
  if (isUnfinished(record.goal)) return "the last goal is unfinished";
  if (holdsUnshippedWork(record) || shipment?.state.kind === "failed") return "the last goal's work is not shipped";
  if (followingOf(shipment)) return UNDER_REVIEW;
  if (!repository || !shipment?.pull || shipment.state.kind === "left") return undefined;
  try {
    const pull = await (await Pulls.of({ chat, repository, signal }))?.get(shipment.pull.number);
    return pull?.state === "open" ? UNDER_REVIEW : undefined;
  } catch (error) {
    if (!(error instanceof ForgeError && error.isTemporary)) throw error;
    if (await isBranchMergedOrGone({ chat, repository, shipment, signal })) return undefined;
    return "the host cannot say just now whether the last goal's pull request is still open";
  }
}

/** Git often works while the host's API is down. A squash-merged branch that still exists counts as open. */
function isBranchMergedOrGone(context: ShipmentContext): Promise<boolean> {
  return withMirror(context, async (mirror) => {
    const base = await mirror.fetch();
    const tip = await mirror.tipOf(context.shipment.branch);
    return !tip || mirror.hasAncestor(`refs/heads/${base}`, tip);
  });
}

/** Moves the checkout to the newest base, unless changes would be lost. Fetch the mirror first. */
export async function bringUpToDate(
  { chat, repository: { base, path }, signal }: RepoContext,
  mirror: Mirror,
): Promise<{ news: string; isMoved: boolean }> {
  chat.folder.lock(path);
  const checkout = new Checkout(path, chat, signal);
  const newest = (await mirror.tipOf(base)) ?? "";
  await checkout.fetch(mirror);
  if (forge.of(chat.record).repository?.path === path && (await isAsShipped(chat, signal))) {
    await checkout.resetTo(newest, base);
    return {
      isMoved: true,
      news: `Fetched. The last work is on its branch, so the checkout is back on the newest ${code(base)}.`,
    };
  }
  const before = await checkout.git(["rev-parse", "HEAD"]);
  return checkout.git(["merge", "--quiet", "--ff-only", newest]).then(
    () => ({ isMoved: before !== newest, news: `Fetched. The checkout has the newest ${code(base)}.` }),
    () => {
      signal.throwIfAborted();
      return {
        isMoved: false,
        news: `Fetched ${code(`origin/${base}`)}. The checkout stays as it is, since it has changes of its own in the way.`,
      };
    },
  );
}

/** Whether every change in the checkout has been pushed. */
export async function isAsShipped(chat: ChatHandle, signal: AbortSignal): Promise<boolean> {
  const { shipment, repository } = forge.of(chat.record);
  return (
    !shipment?.isPartial && realPath(chat.folder.path) === repository?.path && isUntouchedSinceShipping(chat, signal)
  );
}

export async function isUntouchedSinceShipping({ record, folder }: ChatHandle, signal: AbortSignal): Promise<boolean> {
  const { snapshot } = forge.of(record).shipment ?? {};
  return (
    Boolean(snapshot) &&
    snapshot === (await (await folder.workspace()).checkpoints.snapshot(signal).catch(() => undefined))
  );
}
