import { z } from "zod";
import { goalSchema } from "../goal/goal.ts";
import { callsThatFit, type Trace, type TracedCall, traceSchema } from "../goal/trace.ts";
import { Ring } from "../store/ring.ts";
import type { Store } from "../store/store.ts";
import { bothEnds, oneLine } from "../util/text.ts";
import type { ChatRecord } from "./record.ts";

export const KEPT_EVENTS = 500;
export const KEPT_TURNS = 200;
/** The newest few earlier goals stay for any time, and the others for `days`, or while a feature still needs them. */
export const KEPT_PAST_GOALS = { least: 10, most: 100, days: 30 };
/** A turn's other calls are listed without their output. */
const WHOLE_CALLS = 60;
const NO_OUTPUT = "[output not kept]";
const SUMMARY_LENGTH = 300;
const COMMAND_LENGTH = 8000;

const eventSchema = z.object({
  type: z.enum(["goal/change", "goal_started", "goal_round", "goal_finished", "message", "approval"]),
  at: z.number(),
  data: z.record(z.string(), z.unknown()),
});
export type ChatEvent = z.infer<typeof eventSchema>;

/** A goal that is no longer the chat's, and the folder that it worked in. */
const archivedGoalSchema = z.object({ goal: goalSchema, folder: z.string().optional() });
export type ArchivedGoal = z.infer<typeof archivedGoalSchema>;

export interface Logs {
  events: Ring<ChatEvent>;
  traces: Ring<Trace>;
  goals: Ring<ArchivedGoal>;
}

export function logsOf(store: Store, chat: string): Logs {
  return {
    events: new Ring(store, `events:${chat}`, KEPT_EVENTS, eventSchema),
    traces: new Ring(store, `traces:${chat}`, KEPT_TURNS, traceSchema),
    // Goals do not expire in order, so no slot is used twice.
    goals: new Ring(store, `goals:${chat}`, Infinity, archivedGoalSchema),
  };
}

/** The current or an earlier goal of the chat. */
export async function findGoal(logs: Logs, record: ChatRecord, id: string): Promise<ArchivedGoal | undefined> {
  if (record.goal?.id === id) return { goal: record.goal, folder: record.goalFolder ?? record.folder };
  const past = record.pastGoals.find((each) => each.id === id);
  const [entry] = past ? await logs.goals.range(past.sequence, past.sequence + 1) : [];
  return entry?.value.goal.id === id ? entry.value : undefined;
}

export function tracedCalls(calls: readonly (TracedCall & { fingerprint?: string })[]): TracedCall[] {
  const whole = new Set(callsThatFit(calls, WHOLE_CALLS, () => 1));
  return calls.map((each) => {
    const { fingerprint: _, summary, output, ...call } = each;
    const isWhole = whole.has(each);
    const commandLength = isWhole ? COMMAND_LENGTH : SUMMARY_LENGTH;
    return {
      ...call,
      summary: call.kind === "execute" ? bothEnds(summary, commandLength) : oneLine(summary, SUMMARY_LENGTH),
      output: isWhole || output.length <= NO_OUTPUT.length ? output : NO_OUTPUT,
    };
  });
}
