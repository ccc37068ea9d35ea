import PQueue from "p-queue";
import type { ChatHandle } from "../../chat/handle.ts";
import type { Goal } from "../../goal/goal.ts";
import { Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { parseRemote } from "../address.ts";
import { afterFailure } from "../follow/failure.ts";
import type { Feedback } from "../follow/feedback.ts";
import { feedbackOnConflict } from "../follow/feedback.ts";
import { type Change, isAtWork, type Look, lookAgain, lookAt, store } from "../follow/look.ts";
import { handOver } from "../follow/reopen.ts";
import { headAfterPush, type Tap } from "../follow/state.ts";
import { pushAddressOf, withMirror } from "../git/site.ts";
import { requireForge } from "../host.ts";
import { type Forge, ForgeError, type Pull } from "../hosts/forge.ts";
import { followingOf, nextMerge, workOf } from "../state.ts";
import { mergeMessage, signedOff } from "../write-up/messages.ts";
import { noteLanding } from "./landing.ts";
import { sayNotMerged } from "./offer.ts";
import { whyElsewhere } from "./readiness.ts";
import { fetchPair, isSameWork, type Pair } from "./same-work.ts";
import { proveTogether } from "./together.ts";

/** A merge takes one step, and up to three more each time that the base moves. */
const MAX_STEPS = 40;
const MAX_FAILURES = 5;
/** After a restart or a long queue, a check or a reviewer may have spoken since the look. */
const LOOK_HOLDS_MS = 60_000;

/** By repository. From the fetch of the base to the merge, no other chat of this machine may move it. */
const turns = new Map<string, PQueue>();

/** A tap whose request a look has found ready. */
interface Step extends Look {
  tap: Tap;
  goal: Goal;
  forge: Forge;
  pull: Pull;
}

/**
 * Takes a merge one step on: proves the branch and the base together, or pushes the two for the host's checks, or merges.
 * A look comes between any two steps, and each finds out afresh what is left to do, so a restart repeats no merge.
 */
export async function mergeStep(chat: ChatHandle, signal: AbortSignal): Promise<void> {
  const current = lookAt(chat, nextMerge(chat.record), signal);
  const tap = current?.following.tap;
  if (!current?.shipment.pull || !tap) return;
  try {
    if (tap.steps >= MAX_STEPS) return await giveUp(current, "Its base keeps moving. Send /merge again.");
    const goal = (await chat.findGoal(current.work.goalId))?.goal;
    if (!goal) return await giveUp(current, "Its goal is no longer kept, so merge it on the host.");
    const forge = await requireForge(current, "Merge it on its host.");
    const pull = await forge.pull(current.shipment.pull.number);
    await (pull.state === "open" ? takeStep({ ...current, tap, goal, forge, pull }) : backToLook(current));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { isTemporary = true, retryAt } = error instanceof ForgeError ? error : {};
    const failures = (tap.failures ?? 0) + (retryAt ? 0 : 1);
    if (!isTemporary || failures >= MAX_FAILURES)
      return giveUp(current, `${literal(error.message)} /merge tries again.`);
    await backToLook(current, (_edit, _shipment, stored) => void Object.assign(stored.tap ?? {}, { failures }));
    await afterFailure(current, error);
  }
}

async function takeStep(step: Step): Promise<void> {
  const { chat, tap, pull, repository, following } = step;
  const { identity } = parseRemote(repository.address, chat.settings.git);
  const turn = turns.get(identity) ?? new PQueue({ concurrency: 1 }).on("idle", () => turns.delete(identity));
  turns.set(identity, turn);
  // Only the merge itself holds the turn. It resolves to anything else that is to be done, which may take minutes.
  const rest = await turn.add(async (): Promise<() => Promise<void>> => {
    if (Date.now() > (tap.ready?.at ?? 0) + LOOK_HOLDS_MS || whyElsewhere(step, pull)) return () => backToLook(step);
    const pair = await fetchPair(step, pull);
    const { site, head, base, tree, conflicts } = pair;
    if (head !== tap.ready?.head || head !== pull.head.commit || isAtWork(step)) return () => backToLook(step);
    if (conflicts.length > 0) return () => sendBack(step, feedbackOnConflict(pull.base, { into: base, conflicts }));
    if (!(await isSameWork(pair, tap.commit)))
      return () => giveUp(step, "Somebody has pushed to it since your tap. You get a new Merge button for that.");
    if (tap.proven !== tree) return () => prove(step, pair);
    const isUnchecked = Boolean(following.head?.checks.length) && tree !== (await site.graph.treeOf(head));
    if (isUnchecked || (tap.ready.needsNewestBase && !(await site.graph.contains(head, base))))
      return () => pushTogether(step, pair);
    if (!(await stillHolds(step))) return () => backToLook(step);
    await step.forge.merge(pull);
    return () => backToLook(step, (edit) => noteLanding(edit, step.goal));
  });
  await rest();
}

/** The last moment at which a /stop or a /revise calls the merge off. */
async function stillHolds(step: Step): Promise<boolean> {
  await store(step, (edit, _shipment, { tap }) => tap && noteLanding(edit, step.goal));
  const following = followingOf(workOf(step.chat.record, step.goal.id)?.shipment);
  const hasCommand = step.chat.record.inbox.some(({ isCommand }) => isCommand);
  return following?.tap?.until === step.tap.until && !hasCommand && !isAtWork(step);
}

async function prove(step: Step, pair: Pair): Promise<void> {
  const objection = await proveTogether(step, step.goal, step.pull, pair);
  if (typeof objection === "string") return giveUp(step, objection);
  if (objection) return sendBack(step, objection);
  return backToLook(step, (_edit, _shipment, { tap }) => void Object.assign(tap ?? {}, { proven: pair.tree }));
}

/** The host's checks have seen only the old base, and may catch what no gate does. */
async function pushTogether(step: Step, { site: { graph }, head, base, tree }: Pair): Promise<void> {
  const { pull, repository, goal } = step;
  const message = signedOff(mergeMessage(pull.base, pull.head.branch), graph.author, goal.writeUp?.style);
  const commit = await graph.commit(tree, [head, base], message);
  await withMirror(step, (mirror) =>
    mirror.lentBy(graph.store).push(commit, pushAddressOf(repository), pull.head.branch),
  );
  await backToLook(step, (edit, _shipment, following) => {
    following.head = headAfterPush(following.head, commit, edit.now);
    const news = `${code(pull.base)} has moved, so the branch now has it too. I merge once the host's checks pass on the two together.`;
    edit.post(news, { tone: "info" });
  });
}

/** The agent gets one round for each objection. */
function sendBack(step: Step, feedback: Feedback): Promise<void> {
  if (!feedback.keys.some((key) => step.shipment.handled.includes(key))) return handOver(step, [feedback]);
  const why = `The agent has not mended this: ${literal(feedback.quote.source)}.`;
  return giveUp(step, `${why} Send /revise with what to do, or merge it on the host if that is intended.`);
}

/** After a step that has got somewhere, and so comes with a `change`, the look does not wait. */
function backToLook(current: Look, change?: Change): Promise<void> {
  return lookAgain(current, (edit, shipment, following) => {
    const { tap } = following;
    if (tap?.ready) Object.assign(tap, { ready: undefined, steps: tap.steps + (change ? 1 : 0) });
    if (!change) return;
    following.nextLookAt = edit.now;
    change(edit, shipment, following);
  });
}

function giveUp(current: Look, why: string): Promise<void> {
  return lookAgain(current, (edit, _shipment, following) => {
    if (following.tap) sayNotMerged(edit, current, why);
    following.tap = undefined;
  });
}
