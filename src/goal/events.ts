import type { Changes, Claim, GateResult, Goal, GoalResult, NewGoal, Proof, Quote, StartResult, Wait } from "./goal.ts";
import type { Handover, Role } from "./handover.ts";
import type { Sequel } from "./sequel.ts";
import type { Contract, Gate, Limits, Proposal, Verdict } from "./terms.ts";
import type { WriteUp } from "./write-up.ts";

/** What a user asks for, directly or through the agent. A request that cannot be met throws a `Refusal`. */
export type Request =
  /** A `note` is Markdown that ends the acknowledgement. With `begunAt`, the goal takes over work that began then. */
  | { type: "set"; goal: NewGoal; turnRuns: boolean; note?: string; isSilent?: boolean; begunAt?: number }
  | { type: "stop" | "clear"; note?: string }
  | { type: "pause" | "resume" | "unwait" | "clear_gates" | "clear_subgoals" }
  | { type: "edit"; contract: Contract }
  | { type: "extend"; by: Limits }
  | { type: "add_gate"; gate: Gate }
  | { type: "raise_timeouts"; timeoutMs: number }
  | { type: "add_subgoal"; text: string }
  | { type: "remove_gate" | "remove_subgoal"; number: number }
  | { type: "wait"; wait: Wait }
  /** `isAsked` is for a turn that a user's message started. */
  | { type: "propose"; proposal: Proposal; isAsked: boolean }
  | { type: "answer_proposal"; id: string; isAccepted: boolean }
  /** Reopens a complete goal with one more criterion. */
  | { type: "revise"; text: string; attachments: string[] }
  /** Reopens a goal for feedback on its pull request. */
  | { type: "reopen"; quotes: Quote[]; note: string }
  /** If the files have changed since the doubts were shown, the proof runs again. */
  | { type: "accept_doubts"; id: string; isUnchanged: boolean; kept?: Tested["kept"] }
  | { type: "refuse_doubts"; id: string }
  /** The gates pass from now on if only tests fail that failed at the start. */
  | { type: "excuse_old_failures" }
  /** The answer to a request for approval that the goal is blocked on. */
  | { type: "answer_approval"; action: string; isAllowed: boolean };

/** `enqueue` starts the goal at once if no unfinished or queued goal is ahead of it. */
export type QueueRequest =
  { type: "enqueue"; goal: NewGoal; turnRuns: boolean } | { type: "dequeue"; number: number } | { type: "clear_queue" };

/** Names the terms that a result was produced under. A result for any other terms is ignored. */
export interface Stamp {
  goalId: string;
  revision: number;
}

export function stampOf({ id, revision }: Goal): Stamp {
  return { goalId: id, revision };
}

export interface TurnEnded {
  type: "turn_ended";
  goalId: string;
  kind: "goal" | "wrap_up" | "user";
  reply: string;
  claim?: Claim;
  /** The chat's request for approval, if it is overdue. */
  approval?: { id: string; action: string };
  /** A used-up budget ended the turn. */
  cutShort: boolean;
  /** The turn gave way to a message or to new terms. */
  gaveWay?: boolean;
  messageWaiting: boolean;
  filesChanged: boolean;
  /** Fingerprints of the tool calls that can count as progress. */
  calls: string[];
}

export type Objection =
  /** The set-up, or a gate after it, failed on a fresh copy. `leftOut` are as for `result`. */
  | { kind: "fresh"; gate: GateResult; leftOut: string[] }
  /** A gate failed on the result's files. `leftOut` are the files that the folder has in another form. */
  | { kind: "result"; gate: GateResult; leftOut: string[] }
  /** What the agent must put right, such as an unresolved conflict. Each is a plain sentence. */
  | { kind: "flawed"; flaws: string[]; gate?: undefined };

/** The result of testing a claim of completion. */
export interface Tested {
  proof: Proof;
  atStart: StartResult[];
  /** Why the goal is not complete after all. */
  objection?: Objection;
  /** Present once the claim stands. */
  sequel?: Sequel;
  /** Present if the goal completes with this proof, unless checkpoints are off. */
  kept?: { result: GoalResult; changes: Changes };
}

export interface Checked extends Stamp {
  type: "checked";
  /** Protected files that differ from the goal's start. */
  violations: string[];
  /** Where the agent finds copies of the original files. */
  originals?: string[];
  /** In order, up to the first failure. */
  gates: GateResult[];
  changes?: Changes;
  snapshot?: string;
  judgeIsOff: boolean;
  liveProcesses?: number[];
  /** Only when the judge is off. */
  tested?: Tested;
}

export interface Judged extends Stamp {
  type: "judged";
  answer: Verdict | { error: string };
  liveProcesses: number[];
  /** Protected files that changed while the judge was asked. */
  violations?: string[];
  /** Present once the judge has said `done`, even if a second verdict differed. */
  tested?: Tested;
  /** The judge's checks that the goal keeps, and the runs of those that fail. */
  checks?: { kept: string[]; failing: GateResult[] };
}

/** A failure that may pass by itself. With `handover`, another agent can go on meanwhile. */
export interface Outage {
  retryAfterMs?: number;
  handover?: Pick<Handover, "from" | "to"> & { role: Role };
  /** The goal can wait, but the user has something to put right. */
  needsUser?: boolean;
}

export interface ProviderDown extends Outage {
  type: "provider_down";
  goalId: string;
  message: string;
  /** The share of a turn's steps that the provider answered before it failed. */
  workDone?: number;
}

/** What the runtime reports. A report that no longer applies is ignored. */
export type Report =
  | TurnEnded
  | Checked
  | Judged
  | ProviderDown
  | { type: "turn_started" | "restarted" }
  | { type: "user_turn_started"; text?: string }
  /** `notFound` names the gates whose command does not exist. */
  | { type: "start_measured"; goalId: string; results: StartResult[]; notFound: string[] }
  /** What the trial of the project's own checks has shown. */
  | { type: "checks_found"; goalId: string; markdown: string; advice: string }
  /** The project's `gates` are for a goal that has none. With `isAnnounced`, the user has just been told of them. */
  | ({ type: "equipped"; goalId: string; gates: Gate[]; isAnnounced?: boolean; news?: string } & Goal["equipped"])
  | { type: "spent"; goalId: string; tokens: number; estimated: boolean; cost?: number }
  | { type: "written_up"; goalId: string; writeUp: WriteUp }
  | { type: "screenshot_sent"; goalId: string; name: string }
  /** The goal now has another base, on which its gates have not run. */
  | { type: "base_moved"; goalId: string }
  /** After a restart, the commands sent in the meantime have run. */
  | { type: "caught_up"; goalId: string }
  /** The user has changed these protected files. Without `files`, the checkpoints to compare with are lost. */
  | { type: "protection_in_doubt"; goalId: string; files?: string[] }
  | { type: "failed"; goalId: string; reason: string; blocks?: boolean }
  | ({ type: "woke"; summary: string; output?: string } & Stamp);

export type GoalEvent = Request | QueueRequest | Report;

export interface Say {
  type: "say";
  /** `alert` buzzes the phone; `info` is silent; `progress` is silent and may be dropped when stale. */
  tone: "alert" | "info" | "progress";
  markdown: string;
  /** The agent's own words that belong with this notice. */
  reply?: string;
  /** The parts of `markdown` that hold only where the reader can answer or send a command. */
  advice?: string[];
  /** Answers to offer as buttons. */
  options?: string[];
  /** Commands to offer as buttons, in place of the usual controls. */
  actions?: { label: string; command: string }[];
}

export type Effect = Say | { type: "changed"; change: string; goal: Goal };

export interface Advanced {
  goal: Goal | undefined;
  effects: Effect[];
  queue: readonly NewGoal[];
}
