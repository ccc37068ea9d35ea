import { MESSAGE_WORK_BUTTONS } from "../chat/buttons.ts";
import type { Edit } from "../chat/edit.ts";
import type { ArchivedGoal } from "../chat/logs.ts";
import { Stopped } from "../chat/stopped.ts";
import { type Command, type CommandContext, earlierGoalIn, type Outcome, turnRuns } from "../commands/command.ts";
import { type Goal, NO_GOAL } from "../goal/goal.ts";
import { someOf } from "../goal/views/phrases.ts";
import { StoreError } from "../store/store.ts";
import { Conflict, messageOf, Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { carriedOver, MAX_REOPENINGS } from "./follow/state.ts";
import { ForgeError } from "./hosts/forge.ts";
import { noteFailure, retryButtons } from "./ship/failure.ts";
import { retryLater } from "./ship/retry.ts";
import { readShipArgument } from "./ship-argument.ts";
import { followingOf, forge, setShipment, updateWork, waitsForShip, workOf } from "./state.ts";

export const ship: Command = {
  name: "ship",
  description: "Push the goal's work and open a pull request",
  argument: {
    description: "A title, earlier, or what to do with files that hold secrets",
    suggestions: ["earlier", "without", "anyway"],
  },
  usage: [
    ["/ship [earlier [n]] [title]", "push a goal's result on a branch, and open a pull request"],
    ["/ship without|anyway", "leave out, or push, the files in which /ship found secrets"],
  ],
  holdsUpOthers: true,
  async run(context) {
    const { chat, entry, signal } = context;
    const { goal: earlier, answer: rest, title } = readShipArgument(context);
    const own = workOf(chat.record, chat.record.goal?.id);
    const isDone = !chat.record.goal?.changes?.files || (own?.shipment?.state.kind === "merged" && !waitsForShip(own));
    if (isDone && !entry.goalId && !earlier && !rest && chat.record.messageWork) {
      const text = "Only a goal's result is shipped. Make a goal of the agent's changes, and they are proven first.";
      return (edit) => edit.post(text, { buttons: MESSAGE_WORK_BUTTONS });
    }
    const found = await goalToShip({ ...context, argument: earlier }, rest);
    const { id } = found.goal;
    const { pollMs } = chat.settings.git;
    const reopened = entry.isAutomatic ? (followingOf(workOf(chat.record, id)?.shipment)?.reopened ?? 0) : 0;
    const [{ answer, ask, SecretsFound }, { Diverged }] = await Promise.all([
      import("./secrets/question.ts"),
      import("./ship/context.ts"),
    ]);
    try {
      signal.throwIfAborted();
      // The answer is stored first, so that it outlasts a push that fails.
      if (rest) await chat.update((edit) => answer(edit, rest));
      const { shipment, news, hasFailed, retryAt } = await (await import("./ship/index.ts")).ship(
        chat,
        found,
        signal,
        chat.setup().isServer,
        title,
      );
      const following = followingOf(shipment);
      const aside = entry.isAutomatic ? "" : await changesSince(context, found.goal);
      return (edit) => {
        const { commit, state, handled = [], replies } = workOf(edit.record, id)?.shipment ?? {};
        const push = {
          ...shipment,
          isNew: commit !== shipment.commit,
          isAutomatic: entry.isAutomatic === true,
          now: edit.now,
        };
        const kept = carriedOver(state?.kind === "followed" ? state : undefined, push);
        // A look may have ended while the push was under way.
        const merged = { ...shipment, replies, handled: [...new Set([...shipment.handled, ...handled])] };
        setShipment(edit, id, following ? { ...merged, state: { ...following, ...kept } } : merged);
        if (hasFailed && entry.isAutomatic)
          return retryLater(edit, pollMs, { goalId: id, news: chat.secrets.mask(news), retryAt });
        updateWork(edit, id, { retry: undefined, failure: undefined });
        if (hasFailed) noteFailure(edit, id, chat.secrets.mask(news));
        edit.post(news + aside, {
          // A draft gets no Merge button, so nothing else would buzz for it.
          tone: entry.isAutomatic && shipment.isProven ? "info" : "alert",
          buttons: hasFailed ? retryButtons(id) : undefined,
        });
      };
    } catch (error) {
      if (signal.reason instanceof Stopped) {
        const what = entry.isAutomatic ? "The update of the pull request" : "/ship";
        return (await import("./ship/stopped.ts")).afterStop(chat, id, what);
      }
      if (error instanceof SecretsFound) return (edit) => ask(edit, id, error.findings);
      if (error instanceof Diverged) return bringInFirst(context, id, error.message, reopened);
      if (signal.aborted || error instanceof StoreError) throw error;
      const work = workOf(chat.record, id);
      const done = work?.shipment?.pull ? "updated" : "opened";
      const news = `The pull request was not ${done}: ${literal(chat.secrets.mask(messageOf(error)))}`;
      if (!entry.isAutomatic) {
        // With nothing left to push, the refusal only answers the command.
        if (work && waitsForShip(work)) await chat.update((edit) => noteFailure(edit, id, news));
        throw error;
      }
      const retryAt = error instanceof ForgeError ? error.retryAt : undefined;
      return (edit) => retryLater(edit, pollMs, { goalId: id, news, retryAt });
    }
  },
};

/** A result does not change, so a goal that has one can be shipped while the agent works on something else. */
async function goalToShip(context: CommandContext, answer: string): Promise<ArchivedGoal> {
  const { chat, entry } = context;
  const asked = answer ? forge.of(chat.record).suspects?.find(({ choice }) => !choice)?.goalId : undefined;
  const { goal, pastGoals } = chat.record;
  const id = earlierGoalIn(context).past?.id ?? entry.goalId ?? asked ?? goal?.id;
  const before = workOf(chat.record, pastGoals[0]?.id);
  const hint = before && waitsForShip(before) ? " For the goal before, send /ship earlier." : "";
  const found = id && (await chat.findGoal(id));
  if (!found) throw new Refusal(id ? "That goal is no longer kept." : NO_GOAL + hint);
  if (id === goal?.id && goal.status !== "complete" && (turnRuns(context) || goal.status === "active"))
    throw new Conflict(`The agent is working, so I cannot ship now. Send /stop first.${hint}`);
  return found;
}

/** A line on the files that have changed since the receipt of the chat's goal, or "". */
async function changesSince({ chat, signal }: CommandContext, { id, proof }: Goal): Promise<string> {
  const { goal, goalFolder, messageWork } = chat.record;
  const since =
    id === goal?.id && goalFolder === undefined ? await chat.checkpoints.changedSince(proof?.snapshot, signal) : [];
  if (messageWork && id === goal?.id)
    return "\nWhat the agent has changed for your messages since is not included. /prove makes it a goal.";
  return since.length > 0 ? `\nChanged since the receipt, and not included: ${someOf(since)}.` : "";
}

/** Reopens the goal, whose next turn gets the other commits with their conflicts. */
function bringInFirst({ chat }: CommandContext, goalId: string, reason: string, reopened: number): Outcome {
  return (edit: Edit) => {
    const { goal, turn, goalFolder } = chat.record;
    const isHere = goal?.id === goalId && goalFolder === undefined;
    if (!isHere || goal.status !== "complete" || turn || reopened >= MAX_REOPENINGS) {
      const way = !isHere
        ? "Set a new goal on that pull request, with /repo and its address."
        : `Send ${goal.status === "complete" ? "/revise Resolve the conflicts" : "/goal resume"}, and they are brought in.`;
      const news = `${literal(reason)} Goalpost never forces. ${way}`;
      noteFailure(edit, goalId, news, []);
      return edit.post(news, { isNotice: false });
    }
    Object.assign(followingOf(workOf(edit.record, goalId)?.shipment) ?? {}, { reopened: reopened + 1 });
    edit.apply({ type: "reopen", quotes: [{ source: reason, text: "" }], note: " to bring in new commits" });
  };
}
