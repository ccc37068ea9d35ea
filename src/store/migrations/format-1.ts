import { basename, dirname, join } from "node:path";
import { type ZodType, z } from "zod";
import { fingerprint, oneLine } from "../../util/text.ts";
import { writeJournal } from "./format-1-journal.ts";
import {
  archivedSchema,
  type OldGoal,
  type OldRecord,
  type OldRepository,
  recordSchema,
  traceSchema,
} from "./format-1-shapes.ts";

const TRACE_SLOTS = 200;
const GOAL_SLOTS = 11;
const TITLE_LENGTH = 72;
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
  /** The value's key from now on, if that differs. */
  newKey?(old: Old, name: string): string;
  /** A value that does not fit is left as it is. */
  schema: ZodType<Old>;
  convert(old: Old, source: Source): unknown;
}

const conversion = <Old>(each: Conversion<Old>): Conversion => each;

export const CONVERSIONS: readonly Conversion[] = [
  conversion({ prefix: "chat:", schema: recordSchema, convert: convertRecord }),
  conversion({
    prefix: "set:duties",
    newKey: (_, name) => `set:timers${name}`,
    schema: z.array(z.string()),
    convert: (ids) => ids,
  }),
  conversion({
    prefix: "ring:goals:",
    schema: archivedSchema,
    // The log of goals reused its slots.
    newKey: ({ sequence }, name) => `ring:goals:${name.replace(/\d+$/, `${sequence}`)}`,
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

function convertGoal({ seen, approval, proof: oldProof, ...goal }: OldGoal): object {
  const { status, reason, statusAt = status === "active" ? goal.createdAt : goal.updatedAt } = goal;
  const cause = approval ? "approval" : status === "paused" && reason === "you asked for it" ? "user" : undefined;
  const { isTested: _isTested, ...rest } = oldProof ?? {};
  // That proof never ran new tests on old code, so it has proven nothing.
  const proof = oldProof && { ...rest, grade: oldProof.warnings.length > 0 ? "doubtful" : "unproven" };
  return { ...goal, proof, recentCalls: seen, statusAt, cause };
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
  const { root, commit: _commit, ...own } = task ?? {};
  return {
    ...core,
    root,
    // The chat had left the folder of its complete goal, or its checkout had moved on.
    goalFolder: goal?.status === "complete" && !checkpoints ? (core.folder ?? "") : undefined,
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
      forge: repository && { repository, ...(await convertShipments(old, repository, source)) },
      tasks: (task || tasks || launches || schedules) && {
        own: task && own,
        threads: tasks,
        launches,
        schedules: schedules?.map((each) => convertSchedule(each, repository)),
      },
      machines: isStandIn ? { toldAway: machine } : isPinned && { isPinned },
    },
  };
}

async function convertShipments(
  { goal, shipment, pastGoals }: OldRecord,
  repository: OldRepository,
  { name, read }: Source,
): Promise<object> {
  const archived = await Promise.all(
    pastGoals.map(({ sequence = -1 }) => read(`ring:goals:${name}:${sequence % GOAL_SLOTS}`, archivedSchema)),
  );
  const titleOf = (id: unknown): string =>
    oneLine(
      String(
        [goal && { ...goal, ...Object(goal.contract) }, ...pastGoals].find((each) => each?.id === id)?.objective ?? "",
      ),
      TITLE_LENGTH,
    );
  const workOf = (goalId: unknown, pushed: object): object => ({
    goalId,
    title: titleOf(goalId),
    repository,
    shipment: pushed,
  });
  const works = archived.toReversed().flatMap((entry) => {
    const { goal: past, shipment: shipped } = entry?.value ?? {};
    const left = {
      branch: shipped?.branch,
      pull: shipped?.pull,
      commit: "",
      tree: "",
      handled: [],
      state: { kind: "left" },
    };
    return shipped && past?.id !== shipment?.goalId ? [workOf(past?.id, left)] : [];
  });
  if (!shipment) return { works };
  const { goalId, branch, pull, commit, tree, seen, following, isLeft, hasFailed } = shipment;
  const state = following
    ? { kind: "followed", ...following }
    : { kind: isLeft ? "left" : hasFailed ? "failed" : "pushed" };
  // The checkout still holds the pushed work as uncommitted changes, which must not outlive its pull request.
  const standings = isLeft || goalId !== goal?.id ? {} : { [repository.path]: { tree, follows: [goalId] } };
  return { standings, works: [...works, workOf(goalId, { branch, pull, commit, tree, handled: seen, state })] };
}

/** A schedule's `place` was a folder, or the address of the repository that the chat had at the time. */
function convertSchedule({ place, ...schedule }: { place: string }, repository: OldRepository | undefined): object {
  if (place.startsWith("/")) return { ...schedule, folder: place };
  const path = join(dirname(repository?.path ?? "/"), basename(place, ".git"));
  const own = place === repository?.address ? repository : { address: place, base: "", path };
  return { ...schedule, repository: own, folder: own.path };
}
