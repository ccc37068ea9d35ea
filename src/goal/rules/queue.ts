import { Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { count, oneLine } from "../../util/text.ts";
import { warnOfStrayTerms } from "../contract/stray-terms.ts";
import type { Advanced, GoalEvent, QueueRequest } from "../events.ts";
import { type Goal, isUnfinished, type NewGoal } from "../goal.ts";

const MAX_QUEUED_GOALS = 10;

export function editQueue(queue: readonly NewGoal[], request: QueueRequest): Pick<Advanced, "queue" | "effects"> {
  const answer = (edited: NewGoal[], markdown: string): ReturnType<typeof editQueue> => ({
    queue: edited,
    effects: [{ type: "say", tone: "alert", markdown }],
  });
  if (request.type === "clear_queue") return answer([], `Dropped ${count(queue.length, "queued goal")}.`);
  if (request.type === "dequeue") {
    const removed = queue[request.number - 1];
    if (!removed) throw new Refusal(`There is no queued goal ${request.number}. See the numbers with /goal next.`);
    return answer(queue.toSpliced(request.number - 1, 1), `Dropped from the queue: ${nameOf(removed)}`);
  }
  if (queue.length >= MAX_QUEUED_GOALS) {
    throw new Refusal(`${MAX_QUEUED_GOALS} goals are queued already. Empty the queue with /goal next clear.`);
  }
  const queued = `Queued (${queue.length + 1} waiting), to start when this goal completes: ${nameOf(request.goal)}`;
  const notes = warnOfStrayTerms(request.goal.contract, "drop it with /goal next remove, and queue it again");
  return answer([...queue, request.goal], [queued, ...notes].join("\n"));
}

/** Replacing or clearing a goal also says what becomes of the queued goals. */
export function withQueueNote<Event extends GoalEvent>(event: Event, goal: Goal | undefined, waiting: number): Event {
  const goals = count(waiting, "queued goal");
  if (waiting > 0 && event.type === "clear") return { ...event, note: `\nDropped ${goals} too.${event.note ?? ""}` };
  if (waiting === 0 || event.type !== "set" || !isUnfinished(goal)) return event;
  return { ...event, note: `${event.note ?? ""}\n${goals} will follow this one. See the queue with /goal next.` };
}

export function nameOf({ contract }: NewGoal): string {
  return literal(oneLine(contract.objective, 200));
}
