import type { GateResult, Goal } from "../../goal/goal.ts";
import type { Trace } from "../../goal/trace.ts";
import type { Button, CommandInfo } from "../adapter.ts";

type Shown =
  "id" | "revision" | "status" | "reason" | "contract" | "subgoals" | "verdict" | "changes" | "atStart" | "proof";

export interface GoalView
  extends Pick<Goal, Shown | "createdAt" | "updatedAt">,
    Pick<Goal["spent"], "timeMs" | "estimated" | "cost"> {
  objective: string;
  /** In tokens; -1 is unlimited. */
  budget: number;
  used: number;
  rounds: number;
  turn: number;
  turnLimit: number;
  gates: GateResult[];
  activity?: string;
  needsApproval: boolean;
  controls: Button[];
}

export type RunningTurn = Pick<Trace, "kind" | "calls">;
export type MessageEvent = { from: "user" | "bot"; text: string; loud?: boolean; buttons?: Button[]; file?: string };

/** The bodies of the API's answers. The routes and the dashboard are both checked against them. */
export interface Answers {
  commands: { commands: readonly CommandInfo[] };
  sessions: { sessions: { id: string; goal: GoalView }[]; total: number; next: number | null };
  goal: GoalView;
  trace: { turns: (Trace & { sequence: number })[]; running?: RunningTurn; next: number | null };
  diff: { diff: string };
}

export interface Entry<Value> {
  sequence: number;
  value: Value;
}

/** A log that is counted from 0, and keeps only its newest `kept` entries. */
export interface LogView<Value> {
  count: number;
  kept: number;
  range(from: number, to: number): Promise<Entry<Value>[]>;
}

/** One chat as it was when it was looked at. */
export interface ChatView {
  /** Differs from the id that was asked for if the chat has moved. */
  id: string;
  goal: GoalView | undefined;
  events: LogView<{ type: string; at: number; data: object }>;
  turns: LogView<Trace>;
  /** The turn in progress, with its tool calls so far. */
  running(): Promise<RunningTurn | undefined>;
  /** What one turn changed. Refuses when its checkpoints are gone. */
  diff(sequence: number): Promise<string>;
}

export interface Metric {
  name: string;
  type: "counter" | "gauge";
  help: string;
  /** One number, or one for each value of `label`. */
  value: number | Record<string, number>;
  label?: string;
}

/** What the HTTP server may see of the gateway. Looking changes nothing, and loads no chat into memory. */
export interface Overview {
  /** The chats that have a goal: unfinished business first, then the most recently changed. */
  chatsWithGoals(): Promise<string[]>;
  chat(id: string): Promise<ChatView | undefined>;
  /** Calls `listener` after each event that is stored, until `signal` aborts. */
  watch(listener: (chat: string) => void, signal: AbortSignal): void;
  /** Whether the store and each adapter work. Cheap however often it is called. */
  health(): Promise<Record<string, boolean>>;
  metrics(): Metric[];
}
