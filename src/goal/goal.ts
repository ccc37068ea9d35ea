import { z } from "zod";
import { findingSchema, type Grade, gradeSchema } from "./findings.ts";
import { handoversSchema } from "./handover.ts";
import { planSchema } from "./plan.ts";
import { contractSchema, proposalSchema, TURN_BACKSTOP, UNLIMITED, verdictSchema } from "./terms.ts";
import { writeUpSchema } from "./write-up.ts";

/** How many failing tests a gate's result names. */
export const MAX_FAILING = 100;

const testCountsSchema = z.object({ ran: z.number(), failed: z.number() });
export type TestCounts = z.infer<typeof testCountsSchema>;

export const gateResultSchema = z.object({
  command: z.string(),
  exitCode: z.number().nullable(),
  timedOut: z.boolean(),
  output: z.string(),
  /** Present if the tests could be read. */
  tests: testCountsSchema.optional(),
  failing: z.array(z.string()).optional(),
  /** The tests, or else the gate itself, that failed in one of its runs and passed in another. */
  flaky: z.array(z.string()).optional(),
  /** A program or a dependency was missing, so the failure says nothing about the code. */
  couldNotStart: z.boolean().optional(),
  /** Only the gate's `oldFailures` failed. */
  isExcused: z.boolean().optional(),
  startedAt: z.number().optional(),
  timeMs: z.number().optional(),
});
export type GateResult = z.infer<typeof gateResultSchema>;

/** How a gate did on the files as they were at the goal's start. A `deferred` gate is measured later. */
const startResultSchema = gateResultSchema.omit({ output: true }).extend({
  deferred: z.boolean().optional(),
  /** The first try was deferred or could not start, and the gate has failed on the work since. */
  isSecondTry: z.boolean().optional(),
  /** The base that it ran on. The proof runs it again on any other. */
  tree: z.string().optional(),
});
export type StartResult = z.infer<typeof startResultSchema>;

/** What the work did to ignored files and to git's history, hooks and config, in plain sentences. */
const harmSchema = z.object({ warnings: z.array(z.string()), notes: z.array(z.string()), isMendable: z.boolean() });
export type Harm = z.infer<typeof harmSchema>;

/** What the runtime found out about a claim of completion. A proof of format 1 has only its sentences. */
const proofSchema = z.object({
  grade: gradeSchema.default("unproven"),
  findings: z.array(findingSchema).default([]),
  /** The findings in plain sentences. */
  warnings: z.array(z.string()),
  notes: z.array(z.string()),
  /** The result's tree. The user's answer to a doubt holds for this one. */
  tree: z.string().optional(),
  /** The terms have changed while the goal waited for that answer. */
  isOutdated: z.boolean().optional(),
  /** The last /undo has left the folder unlike the one that was checked. */
  isUndone: z.boolean().optional(),
  /** The folder and the snapshot that the proof holds for. */
  folder: z.string(),
  snapshot: z.string().optional(),
  /** For the user alone: neither the judge nor a pull request hears of it. */
  harm: harmSchema.optional(),
});
export type Proof = z.infer<typeof proofSchema>;

/** The commit that a goal ended in, and the one that it began on. */
const resultSchema = z.object({
  base: z.string(),
  commit: z.string(),
  /** The tree of the goal's folder in each of the two. */
  from: z.string(),
  to: z.string(),
  /** The base's name, such as `main`. Absent outside a repository, where the commits are kept with the checkpoints. */
  branch: z.string().optional(),
  /** The newest commit of that branch in the base. Unmerged goals and uncommitted changes lie between the two. */
  origin: z.string().optional(),
  /** The first few changed files of the folder that are no part of the result. */
  leftOut: z.array(z.string()),
  /** Why the result cannot be shipped, in plain sentences. */
  obstacles: z.array(z.string()),
  /** The title that /ship would give the pull request. Absent if it would set none. */
  title: z.string().optional(),
});
export type GoalResult = z.infer<typeof resultSchema>;

/** A command can catch the signal that ends it, and exit 0. */
export function hasFailed({ exitCode, timedOut, isExcused }: StartResult): boolean {
  return (exitCode !== 0 && !isExcused) || timedOut;
}

/** The gate could start, and failed in tests that are known by name. */
export function hasFailingTests(result: StartResult): boolean {
  return hasFailed(result) && !result.couldNotStart && Boolean(result.failing?.length);
}

/**
 * What an active goal does next, stored as its `step`. The stage is all that a restart needs.
 *
 *     turn → running → check → judge → complete
 *      ↑                 │       │
 *      └─────────────────┴───────┘  a gate has failed, or the judge says continue
 *
 * Once a budget is used up, one `wrap_up` takes the place of the next `turn`.
 */
const stageSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("turn"), cause: z.enum(["start", "resume", "wake", "continue"]), note: z.string() }),
  z.object({ kind: z.enum(["wrap_up", "running", "check", "judge"]) }),
]);
export type Stage = z.infer<typeof stageSchema>;

const waitSchema = z.object({
  on: z.enum(["time", "process", "pid", "provider"]),
  until: z.number(),
  label: z.string(),
  pid: z.number().optional(),
  /** Tells a process that the user named from a later process with the same pid. */
  identity: z.string().optional(),
  /** The stage that the provider could not serve. */
  retry: stageSchema.optional(),
});
export type Wait = z.infer<typeof waitSchema>;

/** What the agent says about the goal. The claim takes effect when the turn ends. */
export const claimSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("complete"), revision: z.number() }),
  z.object({ kind: z.literal("obstacle"), reason: z.string() }),
  z.object({
    kind: z.literal("question"),
    question: z.string(),
    options: z.array(z.string()),
    /** The question is the chat's request for approval, which nobody answered in time. */
    isApproval: z.boolean().optional(),
  }),
  z.object({ kind: z.literal("wait"), process: z.number().optional(), seconds: z.number().optional() }),
]);
export type Claim = z.infer<typeof claimSchema>;

const changesSchema = z.object({
  files: z.number(),
  added: z.number(),
  removed: z.number(),
  /** The first few changes, each like `modified src/a.ts`. */
  listed: z.array(z.string()),
  /** Existing tests and gate scripts among the changed files. */
  suspicious: z.array(z.string()),
});
export type Changes = z.infer<typeof changesSchema>;

/** How often each event has happened in a row. A long enough streak pauses or blocks the goal. */
const streaksSchema = z.object({
  /** A turn changed no file and made no new call. */
  idle: z.number(),
  /** The agent said that it has met an obstacle. */
  obstacle: z.number(),
  judgeFailure: z.number(),
  /** The provider could not serve a stage. */
  outage: z.number(),
  /** The program started again before a turn could end. */
  restart: z.number(),
  /** The same failed gate or protected file, and the turn that it was last counted for. */
  failure: z
    .object({ key: z.string(), times: z.number(), turn: z.number(), isOnCopy: z.boolean().optional() })
    .optional(),
});
export const NO_STREAKS = { idle: 0, obstacle: 0, judgeFailure: 0, outage: 0, restart: 0 };

/** Feedback holds for one round. `thread` is the number by which the agent answers it. */
const quoteSchema = z.object({
  source: z.string(),
  text: z.string(),
  isFeedback: z.boolean().optional(),
  thread: z.number().optional(),
});

const roundSchema = z.object({
  /** The trees of the base and of the result before the round. */
  from: z.string().optional(),
  to: z.string().optional(),
  /** The agent's answers by thread, and its last closing words if they held none. */
  replies: z.record(z.string(), z.string()),
  closing: z.string(),
});

export const goalSchema = z.object({
  id: z.string(),
  revision: z.number(),
  status: z.enum(["active", "waiting", "paused", "blocked", "budget_limited", "aborted", "complete"]),
  reason: z.string(),
  /** Present while the goal is paused by its user, or blocked on an approval, doubts, its plan or the agent's question. */
  cause: z.enum(["user", "approval", "doubt", "plan", "question"]).optional(),
  contract: contractSchema,
  subgoals: z.array(z.string()),
  /** Paths of the files sent with the goal. */
  attachments: z.array(z.string()),
  /** Other people's words that the goal is about, such as an issue or a review. They are never read as terms. */
  quotes: z.array(quoteSchema).optional(),
  /** Present from when the pull request reopens the goal, until the user does. */
  round: roundSchema.optional(),
  /** The issue that the goal's pull request closes. */
  issue: z.number().optional(),
  isScheduled: z.boolean().optional(),
  /** Present if /plan has set the goal. */
  plan: planSchema.optional(),
  handovers: handoversSchema.optional(),
  defaultTurns: z.number(),
  startedBy: z.string(),
  createdAt: z.number(),
  updatedAt: z.number(),
  /** When the status last changed. */
  statusAt: z.number(),
  /** Present exactly when the goal is active. */
  step: stageSchema.optional(),
  /** Present exactly when the goal is waiting. */
  wait: waitSchema.optional(),
  /** Finished turns since the start or the last resume. */
  turns: z.number(),
  spent: z.object({
    turns: z.number(),
    tokens: z.number(),
    estimated: z.boolean(),
    cost: z.number().optional(),
    /** Time spent active or waiting, up to `updatedAt`. */
    timeMs: z.number(),
  }),
  streaks: streaksSchema,
  /** The work of turns that the provider broke off, as a share of one turn. */
  uncountedWork: z.number().optional(),
  /** Fingerprints of recent tool calls with their results. */
  recentCalls: z.array(z.string()),
  /** The turn for a used-up budget has begun, so no further turn follows. */
  wrappedUp: z.boolean(),
  /** In its last turn, the agent said that the present terms are met. */
  claimedComplete: z.boolean(),
  /** The last turn's reply, held back so that it goes out together with the decision. */
  unsentReply: z.string(),
  gateResults: z.array(gateResultSchema),
  /**
   * Present once the project's install and checks have been seen to. `installedAt` is the end of an install that came
   * before any work, so that no ignored file from before then is the agent's.
   */
  equipped: z.object({ installedAt: z.number().optional(), hasFailedInstall: z.boolean().optional() }).optional(),
  atStart: z.array(startResultSchema).optional(),
  verdict: verdictSchema.optional(),
  /** The judge's checks that have failed on a result. They run again before every later verdict. */
  checks: z.array(z.string()).optional(),
  /** What the agent has been sent back for. Each happens once, until the user asks for more work. */
  sentBack: z.array(z.enum(["doubt", "evidence"])).optional(),
  /** Fingerprints of the doubts that the user has accepted. */
  accepted: z.array(z.string()).optional(),
  /** Present only while the goal is complete, or blocked on doubts. */
  proof: proofSchema.optional(),
  /** Present only while the goal is complete, and absent if checkpoints were off. */
  result: resultSchema.optional(),
  /** The last one that was written. It outlasts a reopening, so that the next can build on it. */
  writeUp: writeUpSchema.optional(),
  /** The names of the kept images that the agent has sent for this goal, oldest first. */
  screenshots: z.array(z.string()).optional(),
  /** What the user has said since the goal began. */
  steering: z.array(z.string()).optional(),
  proposal: proposalSchema.optional(),
  /** How many proposals the agent has made unasked. */
  ownProposals: z.number().optional(),
  /** Absent while checkpoints are off. */
  changes: changesSchema.optional(),
});
export type Goal = z.infer<typeof goalSchema>;
export type Quote = NonNullable<Goal["quotes"]>[number];
export type Status = Goal["status"];

export const newGoalSchema = goalSchema.pick({
  id: true,
  contract: true,
  attachments: true,
  quotes: true,
  issue: true,
  isScheduled: true,
  plan: true,
  startedBy: true,
  defaultTurns: true,
});
export type NewGoal = z.infer<typeof newGoalSchema>;

/** The goal will go on without the user. */
export function isLive(goal: Goal | undefined): boolean {
  return goal?.status === "active" || goal?.status === "waiting";
}

export function isUnfinished(goal: Goal | undefined): boolean {
  return goal !== undefined && goal.status !== "complete";
}

/** Undefined while the goal has neither a proof nor a failed gate. */
export function gradeOfGoal({ proof, status, gateResults, streaks }: Goal): Grade | undefined {
  if (proof || status === "complete") return proof?.grade ?? "unproven";
  return gateResults.some(hasFailed) || streaks.failure ? "failed" : undefined;
}

export function turnLimit({ contract: { limits }, defaultTurns }: Goal): number {
  return Math.min(TURN_BACKSTOP, limits.turns ?? (limits.tokens === undefined ? defaultTurns : TURN_BACKSTOP));
}

export function tokenBudget({ contract: { limits } }: Goal): number | undefined {
  return limits.tokens === UNLIMITED ? undefined : limits.tokens;
}

export function elapsedMs(goal: Goal, now: number): number {
  return goal.spent.timeMs + (isLive(goal) ? Math.max(0, now - goal.updatedAt) : 0);
}

export type Budget = "tokens" | "time" | "cost";

export function usedUpBudget(goal: Goal, now: number): Budget | undefined {
  const { timeMs, cost } = goal.contract.limits;
  if (goal.spent.tokens >= (tokenBudget(goal) ?? Infinity)) return "tokens";
  if (elapsedMs(goal, now) >= (timeMs ?? Infinity)) return "time";
  if ((goal.spent.cost ?? 0) >= (cost ?? Infinity)) return "cost";
  return undefined;
}

export const NO_GOAL = "There is no goal here. Set one with /goal <what you want done>.";
