import type { Install } from "../suggestions.ts";

/** What the manifests in one folder suggest. Its commands and paths start from that folder. */
export interface Part {
  install?: Omit<Install, "folder">;
  /** Ways to run its tests, best first. */
  tests: string[];
  /** Ways to run what this command skips once a test has failed, best first. */
  later?(command: string): string[];
  /** Its linters and type checkers. */
  others: string[];
  /** The command to run for one that CI or `AGENTS.md` has. Undefined if that is of no use here. */
  adopt(words: readonly string[]): string | undefined;
  /** Whether its commands also cover this folder below it, which has a manifest of the same language. */
  covers(folder: string): boolean;
}
