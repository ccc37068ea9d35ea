import type { Trace } from "../../goal/trace.ts";
import type { PatchPart, ShownChange, ShownPatch } from "../../workspace/checkpoints/types.ts";

export type TreePair = { before: string; after: string };

export interface ChangedFiles extends TreePair {
  files: ShownChange[];
  total: number;
  /** The first of the folder's files that are no longer as the goal's receipt found them, and how many there are. */
  changedSince?: { paths: string[]; total: number };
}

/** `whole` asks for as much as a download may hold. */
export type DiffPart = PatchPart & { whole?: boolean };
export type DiffRange = TreePair & DiffPart;
export type RunningTurn = Pick<Trace, "kind" | "calls"> & { number: number };

/** A log that is counted from 0, and keeps only its newest `kept` entries. */
export interface LogView<Value> {
  count: number;
  kept: number;
  range(from: number, to: number): Promise<{ sequence: number; value: Value }[]>;
}

/** What one of a chat's goals has done. A method that needs a checkpoint refuses when the checkpoint is gone. */
export interface GoalWork {
  turns: LogView<Trace>;
  /** Of the whole goal, or between two of its checkpoints. */
  changes(pair?: TreePair): Promise<ChangedFiles>;
  diff(range: DiffRange): Promise<ShownPatch>;
}

/** What a chat's turns have done. */
export interface ChatWork {
  turns: LogView<Trace>;
  /** The turn in progress, with its tool calls so far. */
  running(): Promise<RunningTurn | undefined>;
  /** What one turn changed. Both refuse when its checkpoints are gone. */
  changes(sequence: number): Promise<ChangedFiles>;
  diff(sequence: number, part: DiffPart): Promise<ShownPatch>;
}

export interface WorkAnswers {
  changes: ChangedFiles;
  trace: { turns: (Trace & { sequence: number; number?: number })[]; running?: RunningTurn; next: number | null };
  diff: ShownPatch;
}
