import type { Edit } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import type { Quote } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { maskStrings } from "../util/secrets.ts";
import { head } from "../util/text.ts";
import { ForgeError } from "./api.ts";
import { type Conflict, conflictOf, moveToBase } from "./conflict.ts";
import type { ShipmentContext } from "./context.ts";
import { type Feedback, failedChecks, newComments } from "./feedback.ts";
import { Pulls } from "./pulls.ts";
import { isAsShipped, isUntouchedSinceShipping } from "./repo.ts";
import { FOLLOWED_DAYS, type Following, followingOf, forge, type Shipment } from "./state.ts";

const MAX_REOPENINGS = 3;
const MAX_FAILED_LOOKS = 10;
const LONGEST_PAUSE_MS = 3_600_000;
const MAX_HANDLED = 1000;
/** Further feedback waits for the next round. */
const QUOTES_AT_ONCE = 10;

/** `shipment` and `following` are as they were when the look began. */
type Look = ShipmentContext & { following: Following };

/** One look at the pull request. It calls no model. */
export async function look(chat: ChatHandle, signal: AbortSignal): Promise<void> {
  const { repository, shipment } = forge.of(chat.record);
  const following = followingOf(shipment);
  if (!repository || !shipment || !following) return;
  const current = { chat, repository, shipment, following, signal };
  if (Date.now() >= following.until)
    return end(current, `After ${FOLLOWED_DAYS} days I no longer follow the pull request. /ship starts that again`);
  try {
    await readPull(current);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await afterFailure(current, error);
  }
}

async function readPull(current: Look): Promise<void> {
  const { chat, shipment } = current;
  const pulls = shipment.pull && (await Pulls.of(current));
  if (!pulls || !shipment.pull)
    return end(current, "I can no longer follow the pull request, since its host is not GOALPOST_GIT_HOST");
  const pull = await pulls.get(shipment.pull.number);
  if (pull.state !== "open") return end(current, `The pull request is ${pull.merged_at ? "merged" : "closed"}`);
  // What comes up while the goal is at work is found at the first look after its next proof.
  if (isOwnGoal(current) && !isAtRest(chat)) return lookAgain(current);

  const conflict = pull.mergeable === false ? await conflictOf(current) : undefined;
  const fresh = [
    ...(conflict ? [conflict] : []),
    ...(await failedChecks(pulls, pull)),
    ...(await newComments(pulls, pull, shipment.handled)),
  ].filter(({ key }) => !shipment.handled.includes(key));
  const taken = [
    ...fresh.filter(({ quote }) => !quote),
    ...fresh.filter(({ quote }) => quote).slice(0, QUOTES_AT_ONCE),
  ];
  if (!taken.some(({ quote }) => quote)) return lookAgain(current, {}, (_edit, stored) => markHandled(stored, taken));
  return reopen(current, taken, conflict && taken.includes(conflict) ? conflict : undefined);
}

/** Hands the feedback to the goal, or else to the user. */
async function reopen(current: Look, feedback: Feedback[], conflict: Conflict | undefined): Promise<void> {
  const { chat, following } = current;
  const quotes = feedback.flatMap(({ quote }): Quote[] => (quote ? [maskStrings(quote, chat.secrets.maskOwn)] : []));
  const isMoved = conflict !== undefined;
  const obstacle = await whyNotReopen(current, isMoved);
  const sources = literal(head(quotes.map(({ source }) => source).join("; "), 600));
  if (obstacle)
    return end(current, `The pull request needs you: ${sources}. ${obstacle} I no longer follow it`, "alert");
  await chat.exclusively(async () => {
    if (!isAtRest(chat) || !isOwnGoal(current)) return lookAgain(current);
    chat.folder.lock();
    // After a crash half-way through the move, the next look must not take the folder's changes for the user's.
    if (conflict) await ifStillFollowed(current, (_edit, _stored, state) => Object.assign(state, { kind: "rebasing" }));
    const moved = conflict ? await moveToBase(current, conflict) : {};
    const reopened = following.reopened + 1;
    await lookAgain(current, { reopened, ...(conflict && { kind: "followed" }) }, (edit, stored) => {
      markHandled(Object.assign(stored, moved), feedback);
      edit.apply({ type: "reopen", quotes, isMoved, note: ` for its pull request (${reopened} of ${MAX_REOPENINGS})` });
    });
  });
}

async function whyNotReopen(current: Look, isMoved: boolean): Promise<string | undefined> {
  const { chat, following, signal } = current;
  if (!isOwnGoal(current)) return "This chat has moved on to another goal, so that is yours to deal with.";
  if (following.reopened >= MAX_REOPENINGS)
    return `I have reopened the goal ${MAX_REOPENINGS} times. Send /revise with what to do, or /ship to let me go on.`;
  // A move to a new base resets the whole checkout, so even changes from before the goal would be lost.
  const isClean =
    following.kind === "rebasing" || (await (isMoved ? isAsShipped : isUntouchedSinceShipping)(chat, signal));
  return isClean
    ? undefined
    : "The folder holds changes that are not shipped, and I neither push nor drop those unasked.";
}

function afterFailure(current: Look, error: Refusal): Promise<void> {
  const { chat, following } = current;
  const retryAt = error instanceof ForgeError ? error.retryAt : undefined;
  if (retryAt) return lookAgain(current, { nextLookAt: retryAt, failures: following.failures });
  const failures = following.failures + 1;
  if (failures >= MAX_FAILED_LOOKS)
    return end(current, `${literal(error.message)} Until the next /ship, I no longer follow the pull request`, "alert");
  const pauseMs = Math.min(LONGEST_PAUSE_MS, chat.settings.git.pollMs * 2 ** failures);
  return lookAgain(current, { failures, nextLookAt: Date.now() + pauseMs });
}

/** Sets the time of the next look. `more` goes into the same write. */
function lookAgain(
  current: Look,
  changes: Partial<Following> = {},
  more?: (edit: Edit, stored: Shipment) => void,
): Promise<void> {
  return ifStillFollowed(current, (edit, stored, following) => {
    stored.state = {
      ...following,
      failures: 0,
      nextLookAt: edit.now + current.chat.settings.git.pollMs,
      ...changes,
    };
    more?.(edit, stored);
  });
}

function end(current: Look, news: string, tone: "info" | "alert" = "info"): Promise<void> {
  return ifStillFollowed(current, (edit, stored) => {
    stored.state = { kind: "pushed" };
    edit.post(`${news}: ${current.shipment.pull?.url}`, { tone });
  });
}

/** A /ship or /stop may have come during the look, whose result is then dropped. */
function ifStillFollowed(
  { chat, following }: Look,
  make: (edit: Edit, stored: Shipment, following: Following) => void,
): Promise<void> {
  return chat.update((edit) => {
    const { shipment } = forge.in(edit);
    const stored = followingOf(shipment);
    if (shipment && stored?.until === following.until) make(edit, shipment, stored);
  });
}

function markHandled(shipment: Shipment, feedback: readonly Feedback[]): void {
  shipment.handled = [...shipment.handled, ...feedback.map(({ key }) => key)].slice(-MAX_HANDLED);
}

function isOwnGoal({ chat, shipment }: Look): boolean {
  return chat.record.goal?.id === shipment.goalId;
}

function isAtRest(chat: ChatHandle): boolean {
  const { goal, turn, inbox } = chat.record;
  return goal?.status === "complete" && !turn && inbox.length === 0;
}
