import type { Edit } from "../../chat/edit.ts";
import type { ChatHandle } from "../../chat/handle.ts";
import type { Quote } from "../../goal/goal.ts";
import { Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { maskStrings } from "../../util/secrets.ts";
import { head } from "../../util/text.ts";
import { ForgeError } from "../api.ts";
import { branchState } from "../checkout/bring-in.ts";
import { fetchAll, openSite, type RepoContext } from "../git/site.ts";
import { endOf, type Pull, Pulls } from "../pulls.ts";
import {
  FOLLOWED_DAYS,
  type Following,
  followingOf,
  MAX_REOPENINGS,
  nextLook,
  type Shipment,
  workOf,
} from "../state.ts";
import { namesOf } from "../wording.ts";
import { type Feedback, failedChecks, newComments, quoteOf } from "./feedback.ts";
import { restack } from "./restack.ts";

const MAX_TOLD = 3;
const MAX_FAILED_LOOKS = 10;
const LONGEST_PAUSE_MS = 3_600_000;
const MAX_HANDLED = 1000;
/** Further feedback waits for the next round. */
const QUOTES_AT_ONCE = 10;

/** `shipment` and `following` are as they were when the look began. */
type Look = RepoContext & { goalId: string; title: string; shipment: Shipment; following: Following };

/** One look at the pull request that has waited longest. It calls no model. */
export async function look(chat: ChatHandle, signal: AbortSignal): Promise<void> {
  const work = nextLook(chat.record)?.work;
  const following = followingOf(work?.shipment);
  if (!work?.shipment || !following) return;
  const current = {
    chat,
    signal,
    following,
    goalId: work.goalId,
    title: work.title,
    repository: work.repository,
    shipment: work.shipment,
  };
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
  const fate = endOf(pull);
  if (pull.state !== "open") return end(current, `The pull request is ${fate}`, "info", fate);
  // What comes up while the goal is at work is found at the first look after its next proof.
  if (isOwnGoal(current) && !isAtRest(chat)) return lookAgain(current);
  if (shipment.under && (await followEarlier(current, pulls, pull))) return;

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
  return reopen(current, taken);
}

/** Git decides, since hosts also report a pull request as unmergeable while it is being checked or is a draft. */
async function conflictOf(current: Look): Promise<Feedback | undefined> {
  const { repository, shipment } = current;
  await fetchAll(current);
  const state = await branchState(await openSite(current), shipment);
  if (!state?.merged.conflicts.length) return undefined;
  const source = `it conflicts with ${shipment.under?.branch ?? repository.base}`;
  return {
    key: `conflict ${state.into.slice(0, 12)}`,
    quote: quoteOf(`${source} in ${namesOf(state.merged.conflicts)}`, []),
  };
}

/** Resolves to whether this look has dealt with the end of the earlier goal that the request stands on. */
async function followEarlier(current: Look, pulls: Pulls, pull: Pull): Promise<boolean> {
  const { goalId, shipment, repository } = current;
  const moved = await restack(await openSite(current), goalId, shipment, pulls, pull);
  if (moved === "open") return false;
  if (moved === "closed")
    await end(
      current,
      "The pull request needs you: the one that it stands on is closed. I no longer follow it",
      "alert",
    );
  else
    await lookAgain(current, {}, (edit, stored) => {
      Object.assign(stored, moved);
      const base = code(moved.under?.branch ?? repository.base);
      edit.post(`The request under it is merged, so this one now goes into ${base}: ${linkOf(current)}`, {
        tone: "info",
      });
    });
  return true;
}

/** Hands the feedback to the goal, or else to the user. The goal's next turn brings in what others have pushed. */
async function reopen(current: Look, feedback: Feedback[]): Promise<void> {
  const { chat, following } = current;
  const quotes = feedback.flatMap(({ quote }): Quote[] => (quote ? [maskStrings(quote, chat.secrets.maskOwn)] : []));
  const sources = literal(head(quotes.map(({ source }) => source).join("; "), 600));
  if (!isOwnGoal(current) || chat.record.goalFolder !== undefined) return handToUser(current, feedback, sources);
  const obstacle = await whyNotReopen(current);
  if (obstacle)
    return end(current, `The pull request needs you: ${sources}. ${obstacle} I no longer follow it`, "alert");
  await chat.exclusively(async () => {
    if (!isAtRest(chat) || !isOwnGoal(current)) return lookAgain(current);
    chat.folder.lock();
    const reopened = following.reopened + 1;
    await lookAgain(current, { reopened }, (edit, stored) => {
      markHandled(stored, feedback);
      edit.apply({ type: "reopen", quotes, note: ` for its pull request (${reopened} of ${MAX_REOPENINGS})` });
    });
  });
}

/** The goal cannot reopen any more. The request is still watched, since others may stand on it, but soon in silence. */
function handToUser(current: Look, feedback: Feedback[], sources: string): Promise<void> {
  const told = (current.following.told ?? 0) + 1;
  const why = isOwnGoal(current) ? "has left that goal's folder" : "has moved on to another goal";
  return lookAgain(current, { told }, (edit, stored) => {
    markHandled(stored, feedback);
    if (told > MAX_TOLD) return;
    const way = `To work on it, send /task or /repo with its address${told === MAX_TOLD ? ". I will not say so again" : ""}`;
    edit.post(`The pull request needs you: ${sources}. This chat ${why}. ${way}: ${linkOf(current)}`);
  });
}

/** A chat may follow several requests, so a notice names its goal too. */
function linkOf({ shipment, title }: Look): string {
  return `${shipment.pull?.url}\n${literal(title)}`;
}

async function whyNotReopen(current: Look): Promise<string | undefined> {
  const { chat, following, signal } = current;
  if (following.reopened >= MAX_REOPENINGS)
    return `I have reopened the goal ${MAX_REOPENINGS} times. Send /revise with what to do, or /ship to let me go on.`;
  return (await chat.checkpoints.messageWork(signal))
    ? "The agent has changed files for your messages since, and I push those only after a /revise."
    : undefined;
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

function end(
  current: Look,
  news: string,
  tone: "info" | "alert" = "info",
  kind: "pushed" | "merged" | "closed" = "pushed",
): Promise<void> {
  return ifStillFollowed(current, (edit, stored) => {
    stored.state = { kind };
    edit.post(`${news}: ${linkOf(current)}`, { tone });
  });
}

/** A /ship or /stop may have come during the look, whose result is then dropped. */
function ifStillFollowed(
  { chat, goalId, following }: Look,
  make: (edit: Edit, stored: Shipment, following: Following) => void,
): Promise<void> {
  return chat.update((edit) => {
    const { shipment } = workOf(edit.record, goalId) ?? {};
    const stored = followingOf(shipment);
    if (shipment && stored?.until === following.until) make(edit, shipment, stored);
  });
}

function markHandled(shipment: Shipment, feedback: readonly Feedback[]): void {
  shipment.handled = [...shipment.handled, ...feedback.map(({ key }) => key)].slice(-MAX_HANDLED);
}

function isOwnGoal({ chat, goalId }: Look): boolean {
  return chat.record.goal?.id === goalId;
}

function isAtRest(chat: ChatHandle): boolean {
  const { goal, turn, inbox } = chat.record;
  return goal?.status === "complete" && !turn && inbox.length === 0;
}
