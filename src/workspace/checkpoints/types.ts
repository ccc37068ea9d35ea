import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import type { Difference } from "./repository.ts";

export interface FileChange {
  path: string;
  kind: "added" | "modified" | "deleted";
  added: number;
  removed: number;
}

/** A change as a person reads it, for whom a moved file is one change. */
export interface ShownChange extends Omit<FileChange, "kind"> {
  kind: FileChange["kind"] | "renamed";
  oldPath?: string;
  /** Differs whenever the file's patch does. */
  version: string;
}

/** One file of a patch, or without a `path` all of them. */
export type PatchPart = Partial<Pick<ShownChange, "path" | "oldPath">>;

export interface ShownPatch {
  diff: string;
  isCut: boolean;
}

/** Who changes the folder: a turn, the gates after it, or an undo. */
const authorSchema = z.object({
  /** The turn's or the undo's id. */
  id: z.string(),
  kind: z.enum(["goal", "user", "gate", "undo"]),
  /** A goal turn's number. For the others, how many goal turns came before. */
  turn: z.number(),
});
export type Author = z.infer<typeof authorSchema>;

/** The changes between two snapshots, all made by one author. */
export const spanSchema = z.object({
  author: authorSchema,
  from: z.string(),
  to: z.string(),
  /** The user may have made some of the changes, as after a crash or beside a background process. */
  isUnsure: z.boolean().optional(),
  /** The span is an undo that has not been carried out in full. */
  isUnfinished: z.boolean().optional(),
  /** The former value of each mode that the span changed. */
  modes: z.array(z.tuple([z.string(), z.number()])).default([]),
  /** The ignored files and git's history at the two ends. The release's spans lack this. */
  kept: z.object({ from: z.string(), to: z.string() }).optional(),
});
export type Span = z.infer<typeof spanSchema>;

export interface UndoRequest {
  /** A request with the id of the last one is that one again, and does not take it back. It names a folder. */
  id: string;
  /** This goal turn and all that came after it. By default, the last turn or undo that changed a file. */
  turn?: number;
  /** What to do with files that the user has changed too. Without it, such a file stops the undo. */
  contested?: "keep" | "overwrite";
  /** The last turn of a plan's finished steps, whose changes have been graded and must stay. */
  settledTurn?: number;
}

/** Something that a repository had and has no longer. `commits` are those that a branch was moved off. */
export interface HistoryLoss {
  /** "" for the project's own repository, or the folder of one inside it. */
  place: string;
  kind: "repository" | "branch" | "commits" | "tag" | "stash" | "detached" | "staged" | "head";
  name: string;
  /** The new branch or tag that it came back as, since the user has moved the old one. */
  as?: string;
}

/** What the agent and the gates took from the user outside the snapshots. */
export interface Losses {
  /** Ignored files. A file is `rewritten` if only a gate or a background process changed it. */
  files: { path: string; kind: "deleted" | "changed" | "rewritten"; isKept: boolean }[];
  history: HistoryLoss[];
}

export interface HistoryUndone {
  back: HistoryLoss[];
  notBack: HistoryLoss[];
  /** The branches that keep the agent's commits. */
  staying: string[];
  /** The repositories that the agent has made, which stay too. */
  added: string[];
}

/** Changes to git's hooks and config. `saved` is the folder with copies of the changed files. */
export interface TakenBack {
  names: string[];
  failed: string[];
  saved?: string;
}

export type Undone =
  | { outcome: "no_checkpoint" }
  /** The last undo had stopped partway, and what it had done is taken back. */
  | { outcome: "rolled_back" }
  | { outcome: "contested"; author?: Author; files: string[] }
  /** `saved` is the folder with copies of what was replaced or removed. */
  | {
      outcome: "done";
      author?: Author;
      from: string;
      to: string;
      kept: string[];
      /** Changed files that are not back, since their contents were too large or unreadable, or their folder is read-only. */
      unrecorded: string[];
      /** Changed folders that are not back, since an install or a build makes them. */
      made: string[];
      /** The ignored files that were put back or removed. */
      ignored: string[];
      history: HistoryUndone;
      saved?: string;
    };

export class CheckpointsLost extends Refusal {
  constructor() {
    super("That checkpoint is no longer kept, is damaged, or belongs to another folder.");
  }
}

/** The changes between two snapshots, divided by who made them. */
export interface Separated {
  /** The first snapshot, with the files that only the user has changed as they are now. */
  base: string;
  /** The newest snapshot, less all that the user has changed. */
  agents: string;
  /** The files that only the user has changed, and those that hold changes by both. */
  users: string[];
  shared: string[];
  /** All files that the user has changed, also those that are as they were by now. */
  touched: string[];
}

/** Reads trees of files, each named by git's id for it. */
export interface Trees {
  changes(from: string, to: string): Promise<FileChange[]>;
  /** Of all files, or only of `paths`. It is cut at 1 MiB. */
  patch(from: string, to: string, paths?: readonly string[]): Promise<string>;
  shownChanges(from: string, to: string): Promise<ShownChange[]>;
  shownPatch(from: string, to: string, part: PatchPart, maxBytes: number): Promise<ShownPatch>;
  files(tree: string): Promise<string[]>;
  /** The tree's text files that hold `word`. */
  filesHolding(tree: string, word: string): Promise<string[]>;
  /** Undefined for a file that the tree lacks or left out. */
  read(tree: string, path: string): Promise<Buffer | undefined>;
}

/** Snapshots of a folder, and who changed what between them. A snapshot's id is equal for equal contents. */
export interface Checkpoints extends Trees {
  /**
   * The first snapshot of a goal. It fixes which files are ignored, and drops the snapshots of earlier turns. Like
   * `snapshot`, it throws a `Refusal` that says why when checkpoints are off: no git, or too large a folder.
   */
  start(signal?: AbortSignal): Promise<string>;
  /** The folders into which a `start` has copied the losses that no undo had mended. Each is named only once. */
  takeSetAside(): string[];
  /** Goes on from an earlier `start`. Rejects with `CheckpointsLost` if that snapshot is gone. */
  resume(baseline: string): Promise<void>;
  snapshot(signal?: AbortSignal): Promise<string>;
  /** Takes a snapshot. What changes after it counts as `author`'s, or without one as the user's. */
  attribute(author: Author | undefined, isUnsure: boolean, signal?: AbortSignal): Promise<string>;
  /** Takes back changes to git's hooks and config since a call with `keepsWatch`. It needs no snapshot. */
  guardGit(keepsWatch: boolean): Promise<TakenBack>;
  /** What is still missing of the user's. With `authorId`, it is empty unless that author took something. */
  losses(authorId?: string): Promise<Losses>;
  /** Call before the folder is removed for good, or the links to its git objects would keep their disk space. */
  dropKept(): Promise<void>;
  spansOf(authorId: string): Span[];
  undo(request: UndoRequest): Promise<Undone>;
  /** Those of the changed `paths` that the user, and no author, made what they are in the snapshot `now`. */
  changedByUser(paths: readonly string[], now: string): Promise<string[]>;
  /** With `firstAuthorId`, `from` is where that author began, and not the goal's start. */
  separate(from: string, now: string, firstAuthorId?: string): Promise<Separated>;
  /** The files that the agent alone has changed since the last `start`. */
  agentsChanges(): Promise<Difference[]>;
  /** The ignored files that the agent has added, except installs, builds and logs. */
  ignoredByAgent(): Promise<string[]>;
  /** Lets a new goal begin where this author began, and drops the record of what came before. */
  startAt(authorId: string, signal?: AbortSignal): Promise<void>;
  /** A snapshot that has `paths` as in `other`, and the rest as in `base`. */
  combine(base: string, other: string, paths: readonly string[]): Promise<string>;
  /** The files and folders of which the newest snapshot has the name but not the contents. */
  leftOut(): string[];
  filesInLeftOutFolders(): Promise<string[]>;
  /** Keeps a goal's diff through later goals. Resolves to its changes. */
  noteResult(goal: string, from: string, to: string): Promise<FileChange[]>;
  /** Makes commits of the two snapshots, and keeps them as long as the goal's diff. */
  commitResult(goal: string, from: string, to: string): Promise<{ base: string; commit: string }>;
  resultOf(goal: string): { from: string; to: string } | undefined;
  /** Drops from the disk every snapshot but these, and those that an undo or a goal's diff needs. */
  prune(keep: readonly string[]): Promise<void>;
  differences(from: string, to: string): Promise<Difference[]>;
  /** Writes these files into `folder` as the snapshot has them. Resolves to those whose contents it left out. */
  unpack(snapshot: string, paths: readonly string[], folder: string): Promise<string[]>;
  /** Those of `paths` that the project's ignore files cover now. */
  ignoredNow(paths: readonly string[]): Promise<string[]>;
}
