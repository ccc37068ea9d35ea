import type { Entry } from "../entry.ts";

/** One report in the output. */
export interface Printed {
  entries: Entry[];
  /** A runner that has a hook prints this format too. */
  mayRepeat?: boolean;
  /** The package, in a monorepo. */
  owner?: string;
}

/** Follows one stream of output for one runner's format. */
export interface Reader {
  /** True if the line lies within this runner's report, so that no other reader may take it for its own. */
  read(line: string): boolean;
  end(): Printed[];
}
