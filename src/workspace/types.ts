import type { Readable, Writable } from "node:stream";
import { Refusal } from "../util/errors.ts";

export interface CommandResult {
  /** Null when a signal or the timeout ended it, which is a failure. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and error together. When too long, its start and end around a line that names the full file. */
  output: string;
}

export interface RunOptions {
  timeoutMs: number;
  signal: AbortSignal;
  /** Gets all that the command prints, unmasked. The buffer is used again afterwards. */
  onOutput?(chunk: Buffer): void;
}

export interface AttachOptions {
  signal: AbortSignal;
  variables: Record<string, string>;
  /** More paths that it may use, also inside hidden folders. */
  writable: string[];
  readable: string[];
  /** It starts a sandbox of its own. */
  nestsSandbox?: boolean;
  /** Where it works instead of the workspace's folder, which it can then only read. */
  folder?: string;
}

/** A process to talk to. */
export interface Attached {
  /** Its folder, as it sees it. */
  folder: string;
  input: Writable;
  output: Readable;
  errors(): string;
  finished: Promise<number | null>;
  /** Resolves when it and all that it started have ended. */
  end(): Promise<void>;
}

export interface ProcessInfo {
  pid: number;
  command: string;
  startedAt: number;
  running: boolean;
  exitCode?: number | null;
}

/** One chat's background processes. Finished ones are remembered for a while. */
export interface BackgroundProcesses {
  list(): ProcessInfo[];
  running(): ProcessInfo[];
  /** Those that ended by themselves, and whose output has not been read since. */
  unread(): ProcessInfo[];
  /** The end of what it has printed. Like `kill` and `exited`, refuses a pid that is not this chat's. */
  output(pid: number): Promise<string>;
  /** The same, but it stays unread. */
  peek(pid: number): string;
  exited(pid: number): Promise<void>;
  kill(pid: number): Promise<void>;
  /** Resolves when every one has really ended. */
  killAll(): Promise<void>;
}

export interface FileChange {
  path: string;
  kind: "added" | "modified" | "deleted";
  added: number;
  removed: number;
}

/** Who changes the folder: a turn, the gates after it, or an undo. */
export interface Author {
  /** The turn's or the undo's id. */
  id: string;
  kind: "goal" | "user" | "gate" | "undo";
  /** A goal turn's number. For the others, how many goal turns came before. */
  turn: number;
}

/** The changes between two snapshots, all made by one author. */
export interface Span {
  author: Author;
  from: string;
  to: string;
  /** The user may have made some of them, as after a crash or beside a background process. */
  isUnsure?: boolean;
  isUnfinished?: boolean;
}

export interface UndoRequest {
  /** A request with the id of the last one is that one again, and does not take it back. It names a folder. */
  id: string;
  /** This goal turn and all that came after it. By default, the last turn or undo that changed a file. */
  turn?: number;
  /** What to do with files that the user has changed too. Without it, such a file stops the undo. */
  contested?: "keep" | "overwrite";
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
      unrecorded: string[];
      saved?: string;
    };

export class CheckpointsLost extends Refusal {
  constructor() {
    super("That checkpoint is no longer kept, is damaged, or belongs to another folder.");
  }
}

/** Snapshots of a folder, and who changed what between them. A snapshot's id is equal for equal contents. */
export interface Checkpoints {
  /**
   * The first snapshot of a goal. It fixes which files are ignored, and drops the snapshots of earlier turns. Like
   * `snapshot`, it throws a `Refusal` that says why when checkpoints are off: no git, or too large a folder.
   */
  start(signal?: AbortSignal): Promise<string>;
  /** Goes on from an earlier `start`. Rejects with `CheckpointsLost` if that snapshot is gone. */
  resume(baseline: string): Promise<void>;
  snapshot(signal?: AbortSignal): Promise<string>;
  /** Takes a snapshot. What changes after it counts as `author`'s, or without one as the user's. */
  attribute(author: Author | undefined, isUnsure: boolean, signal?: AbortSignal): Promise<string>;
  spansOf(authorId: string): Span[];
  undo(request: UndoRequest): Promise<Undone>;
  /** Those of the changed `paths` that the user, and no author, made what they are in the snapshot `now`. */
  changedByUser(paths: readonly string[], now: string): Promise<string[]>;
  /** A snapshot that has `paths` as in `other`, and the rest as in `base`. */
  combine(base: string, other: string, paths: readonly string[]): Promise<string>;
  /** The files and folders of which the newest snapshot has the name but not the contents. */
  leftOut(): string[];
  filesInLeftOutFolders(): Promise<string[]>;
  /** Keeps a goal's diff while ten more goals follow. */
  noteResult(goal: string, from: string, to: string): Promise<void>;
  resultOf(goal: string): { from: string; to: string } | undefined;
  /** Drops from the disk every snapshot but these, and those that an undo or a goal's diff needs. */
  prune(keep: readonly string[]): Promise<void>;
  changes(from: string, to: string): Promise<FileChange[]>;
  /** Every file of a snapshot, as if added. */
  files(snapshot: string): Promise<FileChange[]>;
  /** Of all files, or only of `paths`. It is cut at 1 MiB. */
  patch(from: string, to: string, paths?: readonly string[]): Promise<string>;
  /** Writes these files into `folder` as the snapshot has them. Resolves to those whose contents it left out. */
  unpack(snapshot: string, paths: readonly string[], folder: string): Promise<string[]>;
  /** The snapshot's text files that hold `word`. */
  filesHolding(snapshot: string, word: string): Promise<string[]>;
  /** Those of `paths` that the project's ignore files cover now. */
  ignoredNow(paths: readonly string[]): Promise<string[]>;
  /** Undefined for a file that the snapshot lacks or left out. */
  read(snapshot: string, path: string): Promise<Buffer | undefined>;
}

/** Where an agent works: the project, or a copy of it. */
export interface Workspace {
  readonly folder: string;
  readonly scratchpad: string;
  /** Folders such as /tmp that the sandbox makes the chat's own, so deleting there needs no approval. */
  readonly temporaryFolders: string[];
  /** Resolves, or rejects with the signal's reason, only when all the command's processes have ended. */
  run(command: string, options: RunOptions): Promise<CommandResult>;
  /** Starts a background process and resolves to its pid. */
  start(command: string): Promise<number>;
  attach(command: string, options: AttachOptions): Promise<Attached>;
  readonly processes: BackgroundProcesses;
  /** The real, absolute path. Refuses one that leads outside the folder and the scratchpad, or to a hidden file. */
  resolve(path: string, access: "read" | "write"): Promise<string>;
  /** `text` itself if short; else its start and end, with the whole kept in a file as for a command's output. */
  capOutput(text: string): Promise<string>;
  /** Keeps `bytes` whole among the saved output, and gives the file's path. */
  saveOutput(bytes: Buffer): string;
}

/** The workspace of the project itself. */
export interface ProjectWorkspace extends Workspace {
  readonly checkpoints: Checkpoints;
  /** Every file and link in the folder, ignored ones too. Refuses when there are too many. */
  listFiles(signal: AbortSignal): Promise<ListedFile[]>;
  /** Runs `use` on a throwaway copy. Rejects with `NoCopy` when none can be made. */
  withCopy<Result>(options: CopyOptions, use: (copy: Workspace) => Promise<Result>): Promise<Result>;
  /** The same, for a caller that must `discard` the copy itself. */
  copy(options: CopyOptions): Promise<Workspace & { discard(): Promise<void> }>;
}

export interface ListedFile {
  path: string;
  size: number;
  /** When it was last written, moved or given another mode. A command cannot set this back. */
  changedAt: number;
}

export interface CopyOptions {
  signal: AbortSignal;
  /** The files that the copy lacks. */
  without?: readonly string[];
  /** Writes files into an empty folder. They then replace the copy's own. */
  fill?(folder: string): Promise<void>;
}

/** The message is a clause that says why. */
export class NoCopy extends Refusal {}

export interface SandboxSettings {
  mode: "auto" | "bubblewrap" | "off";
  /** Extra paths that commands may write, even inside hidden folders. */
  writablePaths: string[];
  /** Extra paths that commands may read, even inside hidden folders. */
  readablePaths: string[];
  /** Variables passed on although they look secret. */
  sharedVariables: string[];
  network: boolean;
}
