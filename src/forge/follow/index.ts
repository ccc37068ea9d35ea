import type { ChatHandle } from "../../chat/handle.ts";
import { Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { fingerprint } from "../../util/text.ts";
import { openSite } from "../git/site.ts";
import { forgeOf } from "../host.ts";
import type { Forge, Pull } from "../hosts/forge.ts";
import { afterEnd } from "../merge/landing.ts";
import { offerOrAdvance } from "../merge/offer.ts";
import { describeView, waitOf } from "../merge/readiness.ts";
import { isUnshipped, nextLook, forge as slice } from "../state.ts";
import { feedbackOnChecks, keyOfCheck, pursueRedChecks } from "./checks.ts";
import { afterFailure } from "./failure.ts";
import { type Feedback, feedbackOnConflict } from "./feedback.ts";
import { isAtWork, type Look, linkOf, lookAgain, lookAt, stopFollowing, store, withKeys } from "./look.ts";
import { waitForRecentGit } from "./old-git.ts";
import { handOver } from "./reopen.ts";
import { postReplies } from "./replies.ts";
import { restack } from "./restack.ts";
import { FOLLOWED_DAYS } from "./state.ts";
import { feedbackIn, writersOn } from "./threads.ts";
import { checksThat, type View, viewOf } from "./view.ts";

/** For this long, the commit before Goalpost's push is taken for a host that lags, and not for a forced push. */
const HOST_LAG_MS = 5 * 60_000;
const KEPT_NOTICES = 50;

/** One look at the pull request that has waited longest. It calls no model. */
export async function look(chat: ChatHandle, signal: AbortSignal): Promise<void> {
  const current = lookAt(chat, nextLook(chat.record)?.work, signal);
  if (!current) return;
  if (Date.now() >= current.following.until) {
    const news = `After ${FOLLOWED_DAYS} days I no longer follow the pull request. /ship starts that again`;
    return stopFollowing(current, news, "info");
  }
  if (await waitForRecentGit(chat)) return;
  try {
    await readPull(current);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await afterFailure(current, error);
  }
}

async function readPull(current: Look): Promise<void> {
  const { work, shipment, following } = current;
  const forge = shipment.pull && (await forgeOf(current));
  if (!forge || !shipment.pull) {
    const news = "I can no longer follow the pull request, since its host is not GOALPOST_GIT_HOST";
    return stopFollowing(current, news, "info");
  }
  const pull = await forge.pull(shipment.pull.number);
  if (pull.state !== "open") return afterEnd(current, pull, pull.state);
  const isLagging = pull.head.commit === following.head?.replaced && Date.now() < following.head.since + HOST_LAG_MS;
  // What comes up while the goal is at work is found at the first look after its next proof.
  if (isLagging || isAtWork(current)) return lookAgain(current);
  if (shipment.under && (await followEarlier(current, forge, pull))) return;

  const [view, threads] = [await viewOf(current, forge, pull), await forge.threads(pull.number)];
  const known = [...shipment.handled, ...(following.raised ?? [])];
  const remarks = await feedbackIn(threads, pull, known, writersOn(forge));
  await noteView(current, view, remarks.passed);
  // An answer such as "Renamed" must not come before the commit that it speaks of.
  if (!isUnshipped(work)) await postReplies(current, forge, pull, threads);

  const failed = checksThat(view, "failed");
  const { commit } = pull.head;
  const unknown = failed.filter((check) => !known.includes(keyOfCheck(commit, check)));
  const conflict = view.conflict && feedbackOnConflict(shipment.under?.branch ?? pull.base, view.conflict);
  const feedback: Feedback[] = [
    ...(conflict && !conflict.keys.some((key) => known.includes(key)) ? [conflict] : []),
    ...(await feedbackOnChecks(current, forge, commit, unknown)),
    ...remarks.feedback,
  ];
  if (feedback.length > 0) return handOver(current, feedback);
  const red = failed.filter((check) => shipment.handled.includes(keyOfCheck(commit, check)));
  if (!isUnshipped(work)) await pursueRedChecks(current, forge, view, red);
  return offerOrAdvance(current, view);
}

/** Stores what is new since the last look, and says once for each repository what the token cannot read. */
async function noteView(current: Look, view: View, passed: string[]): Promise<void> {
  const { chat, repository, following } = current;
  const wait = waitOf(current, view)?.kind;
  view.head.pendingSince = wait === "pending" ? (view.head.pendingSince ?? Date.now()) : undefined;
  const fields = { head: view.head, status: describeView(current, view), wait };
  const noticeOf = (sentence: string): string => fingerprint(`${repository.address} ${sentence}`);
  const untold = view.unread.filter((sentence) => !slice.of(chat.record).notices?.includes(noticeOf(sentence)));
  const known = { head: following.head, status: following.status, wait: following.wait };
  const isSame = JSON.stringify(fields) === JSON.stringify(known);
  if (isSame && passed.length + untold.length === 0) return;
  await store(current, (edit, shipment, stored) => {
    Object.assign(stored, structuredClone(fields));
    shipment.handled = withKeys(shipment.handled, passed);
    if (untold.length === 0) return;
    const state = slice.in(edit);
    state.notices = [...(state.notices ?? []), ...untold.map(noticeOf)].slice(-KEPT_NOTICES);
    edit.post(untold.map((sentence) => `⚠ ${literal(sentence)}`).join("\n"), { tone: "info" });
  });
}

/** Resolves to whether this look has dealt with the end of the earlier goal that the request stands on. */
async function followEarlier(current: Look, forge: Forge, pull: Pull): Promise<boolean> {
  const { work, shipment, repository } = current;
  const moved = await restack(await openSite(current), work.goalId, shipment, forge, pull);
  if (moved === "open") return false;
  if (moved === "closed") {
    const news = "The pull request needs you: the one that it stands on is closed. I no longer follow it";
    await stopFollowing(current, news, "alert");
    return true;
  }
  await lookAgain(current, (edit, stored) => {
    Object.assign(stored, moved);
    const base = code(moved.under?.branch ?? repository.base);
    edit.post(`The request under it is merged, so this one now goes into ${base}: ${linkOf(current)}`, {
      tone: "info",
    });
  });
  return true;
}
