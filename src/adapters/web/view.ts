import type { Button } from "../adapter.ts";

export interface GoalView extends Record<string, unknown> {
  objective: string;
  status: string;
  /** In tokens; -1 is unlimited. */
  budget: number;
  used: number;
  rounds: number;
  controls: Button[];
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
  turns: LogView<object>;
  /** The turn in progress, with its tool calls so far. */
  running(): { kind: string; calls: object[] } | undefined;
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
