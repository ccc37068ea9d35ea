import type { Outcome } from "./report.ts";

/** One thing that a runner said, about a test or about a file, package or suite that it could not load. */
export interface Entry {
  /** Outermost first: the package or file, the suites, and the title. */
  parts: string[];
  outcome: Outcome | "unloaded";
}

/** Thrown when a run reports more than a limit allows. A part of a report would look like deleted tests. */
export class TooLarge extends Error {}
