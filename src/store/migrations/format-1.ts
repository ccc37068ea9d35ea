import { type ZodType, z } from "zod";
import { fingerprint } from "../../util/text.ts";
import { writeJournal } from "./format-1-journal.ts";
import { archivedSchema, type OldGoal, type OldRecord, recordSchema, traceSchema } from "./format-1-shapes.ts";

const TRACE_SLOTS = 200;
const GOAL_SLOTS = 11;
const STEERING_FROM_TRACES = 5;

export interface Source {
  /** The rest of the key, after its prefix. */
  name: string;
  /** Any other value, as format 1 had it. */
  read<Value>(key: string, schema: ZodType<Value>): Promise<Value | undefined>;
  /** A chat's part of the data folder. */
  homeOf(chat: string): string;
}

interface Conversion<Old = unknown> {
  prefix: string;
  newPrefix?: string;
  /** A value that does not fit is left as it is. */
  schema: ZodType<Old>;
  convert(old: Old, source: Source): unknown;
}

const conversion = <Old>(each: Conversion<Old>): Conversion => each;

export const CONVERSIONS: readonly Conversion[] = [
  conversion({ prefix: "chat:", schema: recordSchema, convert: convertRecord }),
  conversion({ prefix: "set:duties", newPrefix: "set:timers", schema: z.array(z.string()), convert: (ids) => ids }),
  conversion({
    prefix: "ring:goals:",
    schema: archivedSchema,
    convert: ({ sequence, value: { goal, folder } }) => ({ sequence, value: { goal: convertGoal(goal), folder } }),
  }),
  conversion({
    prefix: "ring:traces:",
    // The earliest traces have no kind with a call.
    schema: traceSchema.refine(({ value }) => value.calls.some(({ kind }) => !kind)),
    convert({ sequence, value }) {
      const kindOf = (tool: string): string => (["get_goal", "update_goal"].includes(tool) ? "goal" : "other");
      return {
        sequence,
        value: { ...value, calls: value.calls.map((call) => ({ kind: kindOf(call.tool), ...call })) },
      };
    },
  }),
];

function convertGoal({ seen, approval, ...goal }: OldGoal): object {
  const { status, reason, statusAt = status === "active" ? goal.createdAt : goal.updatedAt } = goal;
  const cause = approval ? "approval" : status === "paused" && reason === "you asked for it" ? "user" : undefined;
  return { ...goal, recentCalls: seen, statusAt, cause };
}

async function convertRecord(old: OldRecord, source: Source): Promise<object> {
  const { name: chat, read } = source;
  const {
    goal,
    turn,
    checkpoints,
    seen,
    machine,
    isArriving,
    isPinned,
    allowed,
    allowedOnce,
    request: _,
    ...more
  } = old;
  const { repository, shipment, task, tasks, launches, schedules, ...core } = more;
  const slots = Array.from({ length: Math.min(old.traceCount, TRACE_SLOTS) }, (_, slot) => slot);
  const logged = (await Promise.all(slots.map((slot) => read(`ring:traces:${chat}:${slot}`, traceSchema))))
    .flatMap((entry) => (entry && entry.sequence < old.traceCount ? entry : []))
    .sort((a, b) => a.sequence - b.sequence);
  const turnsOf = (goalId: unknown): typeof logged => logged.filter(({ value }) => goalId && value.goalId === goalId);
  const traces = turnsOf(goal?.id).map(({ value }) => value);
  writeJournal(source.homeOf(chat), old, traces);

  const said = traces.flatMap(({ message }) => message || []).slice(-STEERING_FROM_TRACES);
  const { approval: claimed, ...claim } = turn?.claim ?? {};
  const overdue = claimed ?? goal?.approval;
  // The gateway's stand-in for a machine that is away noted in `machine` that it had told the chat.
  const isStandIn = chat.startsWith("away:");
  const { root, ...own } = task ?? {};
  return {
    ...core,
    root,
    receivedIds: seen,
    owner: machine && !isStandIn ? { machine, isArriving } : undefined,
    goal: goal && convertGoal({ steering: said.length > 0 ? said : undefined, ...goal }),
    turn: turn && { ...turn, snapshot: undefined, claim: turn.claim && { ...claim, isApproval: claimed && true } },
    checkpoints: checkpoints && { ...checkpoints, undoing: undefined },
    // The earliest goals have no id, and no entry in the log of goals, whose sequence starts at 0.
    pastGoals: old.pastGoals.map((past, index) => ({
      ...{
        id: fingerprint(`${chat} ${index}`),
        sequence: -1 - index,
        traceCount: (turnsOf(past.id).at(-1)?.sequence ?? -1) + 1,
      },
      ...past,
    })),
    features: {
      approvals: { request: overdue && { ...overdue, state: "overdue" }, allowed, allowedOnce },
      forge: repository && { repository, ...(await convertShipments(old, source)) },
      tasks: (task || tasks || launches || schedules) && { own: task && own, threads: tasks, launches, schedules },
      machines: isStandIn ? { toldAway: machine } : isPinned && { isPinned },
    },
  };
}

async function convertShipments({ shipment, pastGoals }: OldRecord, { name, read }: Source): Promise<object> {
  const archived = await Promise.all(
    pastGoals.map(({ sequence = -1 }) => read(`ring:goals:${name}:${sequence % GOAL_SLOTS}`, archivedSchema)),
  );
  const earlier = archived.flatMap((entry) => {
    const { goal, shipment: shipped } = entry?.value ?? {};
    return shipped && goal?.id !== shipment?.goalId
      ? { goalId: goal?.id, branch: shipped.branch, pull: shipped.pull }
      : [];
  });
  if (!shipment) return { earlier };
  const { seen, following, isLeft, isMoving, hasFailed, ...pushed } = shipment;
  const state = following
    ? { kind: isMoving ? "rebasing" : "followed", ...following }
    : { kind: isLeft ? "left" : hasFailed ? "failed" : "pushed" };
  return { earlier, shipment: { ...pushed, handled: seen, state } };
}
