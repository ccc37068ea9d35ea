import type { Trace } from "../../goal/trace.ts";

export interface ChangedFiles {
  before: string;
  after: string;
  files: { path: string; kind: "added" | "modified" | "deleted"; added: number; removed: number }[];
  total: number;
}

export type DiffRange = { before: string; after: string; path?: string };
export type RunningTurn = Pick<Trace, "kind" | "calls">;

/** A log that is counted from 0, and keeps only its newest `kept` entries. */
export interface LogView<Value> {
  count: number;
  kept: number;
  range(from: number, to: number): Promise<{ sequence: number; value: Value }[]>;
}

/** What one of a chat's goals has done. A method that needs a checkpoint refuses when the checkpoint is gone. */
export interface GoalWork {
  turns: LogView<Trace>;
  changes(): Promise<ChangedFiles>;
  diff(range: DiffRange): Promise<string>;
}

/** What a chat's turns have done. */
export interface ChatWork {
  turns: LogView<Trace>;
  /** The turn in progress, with its tool calls so far. */
  running(): Promise<RunningTurn | undefined>;
  /** What one turn changed. Refuses when its checkpoints are gone. */
  diff(sequence: number): Promise<string>;
}

export interface WorkAnswers {
  changes: ChangedFiles;
  trace: { turns: (Trace & { sequence: number; number?: number })[]; running?: RunningTurn; next: number | null };
  diff: { diff: string };
}
