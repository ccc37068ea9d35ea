export interface CommandResult {
  /** Null when a signal or the timeout ended it, which is a failure. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and error together. When too long, its start and end around a line that names the full file. */
  output: string;
}

export interface ProcessInfo {
  pid: number;
  command: string;
  running: boolean;
  exitCode?: number | null;
}

/** One chat's background processes. Finished ones are remembered for a while. */
export interface BackgroundProcesses {
  list(): ProcessInfo[];
  running(): ProcessInfo[];
  /** The end of what it has printed. Like `kill` and `exited`, refuses a pid that is not this chat's. */
  output(pid: number): Promise<string>;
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

/** Snapshots of a folder. A snapshot's id is equal for equal contents. */
export interface Checkpoints {
  /** Throws a `Refusal` that says why when checkpoints are off: no git, or too large a folder. */
  snapshot(signal?: AbortSignal): Promise<string>;
  /** Drops every snapshot but these from the disk. */
  prune(keep: readonly string[]): Promise<void>;
  changes(from: string, to: string): Promise<FileChange[]>;
  /** Of all files, or only of `paths`. It is cut at 1 MiB. */
  patch(from: string, to: string, paths?: readonly string[]): Promise<string>;
  read(snapshot: string, path: string): Promise<Buffer>;
  /** Makes the folder equal to the snapshot. Ignored files are left alone. */
  restore(snapshot: string): Promise<void>;
}

/** Where one chat's agent works. */
export interface Workspace {
  readonly folder: string;
  readonly scratchpad: string;
  /** Folders such as /tmp that the sandbox makes the chat's own, so deleting there needs no approval. */
  readonly temporaryFolders: string[];
  /** Resolves, or rejects with the signal's reason, only when all the command's processes have ended. */
  run(command: string, options: { timeoutMs: number; signal: AbortSignal }): Promise<CommandResult>;
  /** Starts a background process and resolves to its pid. */
  start(command: string): Promise<number>;
  readonly processes: BackgroundProcesses;
  /** The real, absolute path. Refuses one that leads outside the folder and the scratchpad, or to a hidden file. */
  resolve(path: string, access: "read" | "write"): Promise<string>;
  /** `text` itself if short; else its start and end, with the whole kept in a file as for a command's output. */
  capOutput(text: string): Promise<string>;
  /** Keeps `bytes` whole among the saved output, and gives the file's path. */
  saveOutput(bytes: Buffer): string;
  readonly checkpoints: Checkpoints;
}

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
