import type { Family } from "./identity.ts";
import type { Pipe } from "./pipe.ts";

/** A command that is ready to start, in either of the two ways. */
export interface Start {
  /** The program and its arguments. */
  words: string[];
  /** Its whole environment, with the marker. */
  variables: Record<string, string>;
  marker: string;
  pipe: Pipe;
  /** Writes down how its processes are recognised after a crash. */
  note(family: Family): void;
}

export interface Started {
  /** The first process's exit code. Null after a signal, and at once after `stop`. */
  exited: Promise<number | null>;
  stop(): void;
  /** Ends whatever is left after `exited`, and resolves to whether it is gone. */
  end(): Promise<boolean>;
}
