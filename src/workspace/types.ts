import type { Readable, Writable } from "node:stream";
import { Refusal } from "../util/errors.ts";
import type { Checkpoints } from "./checkpoints/types.ts";
import type { CommitStore } from "./commit-store.ts";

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
  variables?: Record<string, string>;
  /** Its result counts as proof, so it must not meet another chat's servers. */
  isGate?: boolean;
  /** Called before each run of a gate. Only the last run counts, so earlier output must be forgotten. */
  onRun?(): void;
}

export interface AttachOptions {
  signal: AbortSignal;
  variables: Record<string, string>;
  /** More paths that it may use, also inside hidden folders. */
  writable: string[];
  readable: string[];
  /** The process starts a sandbox of its own. */
  nestsSandbox?: boolean;
  /** Where it works instead of the workspace's folder, which it can then only read. */
  folder?: string;
}

/** A process to talk to. */
export interface Attached {
  /** The folder's path as the process sees it. */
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

/** One chat's background processes. Finished processes are remembered for a while. */
export interface BackgroundProcesses {
  list(): ProcessInfo[];
  running(): ProcessInfo[];
  /** The processes that ended by themselves, and whose output has not been read since. */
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
  /** The chat's store, which is the same in all its folders. */
  readonly commits: CommitStore;
  /** The paths in the folder that hold Goalpost's own data or credentials. */
  readonly hidden: readonly string[];
  /** Throws the `Refusal` that any command would get here, so that nothing is spent first. */
  requireCommands(): void;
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
  isLink: boolean;
}

export interface CopyOptions {
  signal: AbortSignal;
  /** The files that the copy lacks. */
  without?: readonly string[];
  /** Writes files into an empty folder. They then replace the copy's own. */
  fill?(folder: string): Promise<void>;
  /** Makes further changes, once the copy stands. */
  adjust?(copy: Workspace): Promise<void>;
  /** The folder may change while the copy is in use, and that would show through an overlay. */
  isInUse?: boolean;
}

/** The message is a clause that says why. */
export class NoCopy extends Refusal {}

export interface SandboxSettings {
  mode: "auto" | "bubblewrap" | "landlock" | "seatbelt" | "off";
  /** Extra paths that commands may write, even inside hidden folders. */
  writablePaths: string[];
  /** Extra paths that commands may read, even inside hidden folders. */
  readablePaths: string[];
  /** Variables passed on although they look secret. */
  sharedVariables: string[];
  network: boolean;
}
