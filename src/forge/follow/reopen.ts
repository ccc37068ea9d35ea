import type { Quote } from "../../goal/goal.ts";
import { literal } from "../../util/markdown.ts";
import { maskStrings } from "../../util/secrets.ts";
import { head } from "../../util/text.ts";
import type { Feedback } from "./feedback.ts";
import { isAtWork, isOwnGoal, type Look, linkOf, lookAgain, withKeys } from "./look.ts";
import { type Following, MAX_REOPENINGS } from "./state.ts";

const MAX_TOLD = 3;
/** Rounds that change nothing or only resolve a conflict do not count, but two bots could trade those for ever. */
const MAX_ROUNDS = 20;
/** Further feedback waits for the next round. */
const QUOTES_AT_ONCE = 10;

/** Hands the feedback to the goal, or else to the user. Either way, a tap on Merge no longer holds. */
export async function handOver(current: Look, all: readonly Feedback[]): Promise<void> {
  const { chat, following } = current;
  const feedback = maskStrings(all.slice(0, QUOTES_AT_ONCE), chat.secrets.maskOwn);
  const keys = all.slice(0, QUOTES_AT_ONCE).flatMap((each) => each.keys);
  const isCounted = feedback.some(({ kind }) => kind !== "conflict");
  const obstacle = await whyNotReopen(current, isCounted);
  if (obstacle) return tellUser(current, feedback, keys, obstacle);
  const asked = feedback.flatMap((each) => each.asked ?? []);
  const quotes = feedback.map(
    (each): Quote => ({ ...each.quote, ...(each.asked && { thread: asked.indexOf(each.asked) + 1 }) }),
  );
  await chat.exclusively(async () => {
    if (isAtWork(current) || !isOwnGoal(current)) return lookAgain(current, (_edit, _shipment, stored) => wait(stored));
    chat.folder.lock();
    const reopened = following.reopened + (isCounted ? 1 : 0);
    const kinds = feedback.map(({ kind }) => kind);
    const round = {
      keys,
      isCounted,
      asked,
      needsNewestBase: kinds.includes("check"),
      hasConflict: kinds.includes("conflict"),
    };
    await lookAgain(current, (edit, _shipment, stored) => {
      const count = isCounted ? ` (${reopened} of ${MAX_REOPENINGS})` : "";
      const note = ` for its pull request${stored.tap ? ", which is not merged" : ""}${count}`;
      Object.assign(stored, { reopened, rounds: (stored.rounds ?? 0) + 1, round });
      // A quiet chat is not told of a round, but the user has been promised a merge.
      if (stored.tap && edit.record.quiet)
        edit.post(`The pull request is not merged, and the agent works on it: ${sourcesOf(feedback)}`, {
          tone: "info",
        });
      dropTap(stored);
      edit.apply({ type: "reopen", quotes, note });
    });
  });
}

function sourcesOf(feedback: readonly Feedback[]): string {
  return literal(head(feedback.map(({ quote }) => quote.source).join("; "), 600));
}

/** The next look finds the feedback again, or leads the merge to it. */
function wait({ tap }: Following): void {
  if (tap) tap.ready = undefined;
}

/** The user gets a new Merge button once the request is ready again. */
export function dropTap(following: Following): void {
  if (following.tap) Object.assign(following, { tap: undefined, offered: undefined });
}

/** The reason with the way on. `isLasting` if no command can make this goal reopen. */
async function whyNotReopen(current: Look, isCounted: boolean): Promise<{ why: string; isLasting?: true } | undefined> {
  const { chat, following, signal } = current;
  if (!isOwnGoal(current) || chat.record.goalFolder !== undefined) {
    const why = isOwnGoal(current) ? "has left that goal's folder" : "has moved on to another goal";
    return { why: `This chat ${why}. To work on it, send /task or /repo with its address`, isLasting: true };
  }
  const { reopened, rounds = 0 } = following;
  if ((isCounted && reopened >= MAX_REOPENINGS) || rounds >= MAX_ROUNDS)
    return {
      why: `I have reopened the goal ${rounds >= MAX_ROUNDS ? rounds : reopened} times. Send /revise with what to do, or /ship to let me go on`,
    };
  return (await chat.checkpoints.messageWork(signal))
    ? { why: "The agent has changed files for your messages since, and I push those only after a /revise" }
    : undefined;
}

/** The request is still watched, for its merge and for others that stand on it, but soon in silence. */
function tellUser(
  current: Look,
  feedback: readonly Feedback[],
  keys: string[],
  { why, isLasting }: { why: string; isLasting?: true },
): Promise<void> {
  const sources = sourcesOf(feedback);
  return lookAgain(current, (edit, _shipment, following) => {
    const told = (following.told ?? 0) + 1;
    const state = following.tap ? "is not merged, and needs you" : "needs you";
    if (told <= MAX_TOLD || following.tap || !isLasting)
      edit.post(
        `The pull request ${state}: ${sources}. ${why}${isLasting && told === MAX_TOLD ? ". I will not say so again" : ""}: ${linkOf(current)}`,
      );
    Object.assign(following, { told, raised: withKeys(following.raised, keys), tap: undefined });
  });
}
