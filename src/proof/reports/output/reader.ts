import type { Entry } from "../entry.ts";

/** Follows one stream of output for one runner's format. */
export interface Reader {
  /** True if the line lies within this runner's report, so that no other reader may take it for its own. */
  read(line: string): boolean;
  /** One list for each report in the stream. */
  end(): Entry[][];
}
