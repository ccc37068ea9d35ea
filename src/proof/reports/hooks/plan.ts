/** What is put before a variable's own value. A runner takes it out again, so that its tests never see it. */
export interface Addition {
  name: string;
  text: string;
  separator: string;
}

/** What every hook is told. It is written into the hook, since tools such as turbo drop unknown variables. */
export interface Plan {
  /** The folder that each process writes its own file to. */
  records: string;
  added: Addition[];
  /** The folder on the PATH that holds a shim for `node`. */
  nodeShim?: string;
}

/** What a hook inside a Node.js process works with. Hooks are sent as source text, so they can import nothing. */
export interface Tools {
  require: NodeJS.Require;
  /** The preload's own module. */
  module: NodeJS.Module;
  load(url: string): Promise<Record<string, unknown>>;
  /** The real path of the process's script. */
  script: string;
  /** A file or a test that has `started` and never `ended` has crashed or hung. */
  record(
    file: string,
    titles: string[],
    outcome: "passed" | "failed" | "skipped" | "unloaded" | "started" | "ended",
  ): void;
  restoreVariables(): void;
  /** Calls `listener` after each call of a method. An error in `listener` never reaches the runner. */
  after<Self, Values extends unknown[]>(
    owner: object,
    method: string,
    listener: (self: Self, ...values: Values) => void,
  ): void;
  /** The same protection, for a listener of an event. */
  safely<Values extends unknown[]>(listener: (...values: Values) => void): (...values: Values) => void;
}
