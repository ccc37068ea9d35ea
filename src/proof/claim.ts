import type { GateResult, Quote } from "../goal/goal.ts";
import type { Contract } from "../goal/terms.ts";
import type { Mask } from "../util/secrets.ts";
import type { FileChange, Trees } from "../workspace/checkpoints/types.ts";
import type { CopyOptions, ListedFile, ProjectWorkspace } from "../workspace/types.ts";
import type { TestReport } from "./reports/report.ts";

/** One run of a gate, with its tests by name where they could be read. */
export interface Run extends GateResult {
  report?: TestReport;
  /** The set-up or build that failed, so that the gate never ran. */
  instead?: Run;
}

/** A base and a result, as two trees of the workspace's folder. */
export interface Change {
  trees: Trees;
  from: string;
  to: string;
  changes: FileChange[];
  /** Writes these files into `folder` as the base has them. Resolves to those whose contents are not known. */
  unpackBase(paths: readonly string[], folder: string): Promise<string[]>;
  /** Turns a copy of the folder into the result. Absent if the two are the same. */
  exact?: Pick<CopyOptions, "without" | "adjust" | "fill" | "isInUse">;
}

/** The folder's files, divided by whether git ignores them. */
export interface FolderFiles {
  ignored: ListedFile[];
  delivered: string[];
  /** When the work was done in this folder. The ignored files that were written in that time are suspects. */
  workedOn?: { since: number; until: number };
}

/** That a change meets the terms. */
export interface Claim extends Change {
  terms: Pick<Contract, "objective" | "gates" | "setup">;
  /** What the work's author says of it. Only the judge reads this, whereas the objective can excuse a changed file. */
  quotes?: Quote[];
  /** The project's notes, which only the judge reads. */
  notes?: readonly string[];
  files(): Promise<FolderFiles>;
  /** The judge's checks that pass on the result. */
  checks?: readonly string[];
  /** For each run, the steps that an excused failure has kept from being checked. Without this, any may have been. */
  uncheckedBy?(runs: readonly Run[]): Promise<string[][]>;
  /** Runs of the gates that need not be made again. */
  known?: { onBase?: Run[]; onResult?: Run[] };
}

/** Where the proof runs commands: only on copies of the workspace's folder. */
export interface ProofHost {
  workspace: ProjectWorkspace;
  signal: AbortSignal;
  /** Wraps all work on a copy. */
  during<Result>(work: () => Promise<Result>): Promise<Result>;
  /** For a command that the user did not write. Rejects with a `Refusal` if it may not run. */
  approve(command: string, risk: string | undefined): Promise<void>;
  show(activity: string): void;
  /** Hides secrets in the lines that findings quote. */
  mask: Mask;
}
