import type { Agent, TurnHost } from "../../agent/agent.ts";
import type { Goal } from "../../goal/goal.ts";
import type { Trace } from "../../goal/trace.ts";
import type { Usage } from "../../model/model.ts";

/** The judge, and what it may use. */
export interface Judging extends Pick<TurnHost, "window" | "idle"> {
  agent: Agent;
  steps: number;
  retryDelayMs: number;
  spend(usage: Usage): Promise<void>;
  /** Present where an agent has worked on a goal, and a user can step in. */
  goal?: {
    /** The goal's last turns, oldest first. */
    traces(limit: number): Promise<Trace[]>;
    /** Throws if a verdict is no longer wanted. */
    requireWanted(): void;
    mayContinue(): boolean;
    /** Like the host's `during`, but the chat keeps its slot, since a model may be at work. */
    guard<Result>(work: () => Promise<Result>): Promise<Result>;
    setInCommand(isInCommand: boolean): void;
    warn(text: string): Promise<void>;
  };
}

/** What the judge is told of the work. */
export type Case = Pick<
  Goal,
  | "contract"
  | "subgoals"
  | "attachments"
  | "quotes"
  | "steering"
  | "createdAt"
  | "claimedComplete"
  | "gateResults"
  | "atStart"
  | "changes"
  | "checks"
> & { notes?: readonly string[] };
