import type { Use } from "./programs.ts";

/** Matches the plain tools that check something, unlike `echo` and `rm`. */
const COMPARES = /^(test|\[|grep|diff|cmp|git diff|gofmt|\w+ check-coverage)$/;
/** Matches the options that only make a runner go on after a failure. */
const GOES_ON = /^(--no-fail-fast|-Dmaven\.test\.failure\.ignore(=true)?)$/;

/** One program that a command runs in order to check something. */
export interface Step {
  /** The same wherever this program is run in the same way. */
  key: string;
  words: readonly string[];
  folder: string;
  use: Use;
  /** If a test fails anyway, this may not run, or its own failure may go unnoticed. */
  isInShadow: boolean;
}

/** The steps of a command in the order in which they run, and what a failing test does to each. */
export class Course {
  readonly steps: Step[] = [];
  /** The command can exit 0 although a step has failed. */
  ignoresFailures = false;
  private isAfterTest = false;

  add(use: Use, words: readonly string[], folder: string, variables: readonly string[]): void {
    if (use.purpose === "helper" && !COMPARES.test(use.tool)) return;
    const key = JSON.stringify([folder, variables, words.filter((word) => !GOES_ON.test(word))]);
    this.steps.push({ key, words, folder, use, isInShadow: this.isAfterTest });
    this.isAfterTest ||= use.purpose === "test";
  }

  /**
   * For parts that each run whatever has become of the others, as a workspace's members do. They share one exit code,
   * so beside a failing test, only a part that names its tests can be seen to fail.
   */
  async eachOf<Part>(parts: readonly Part[], follow: (part: Part) => Promise<void>): Promise<void> {
    const wasAfterTest = this.isAfterTest;
    const first = this.steps.length;
    const unnamed: Step[] = [];
    for (const part of parts) {
      const start = this.steps.length;
      this.isAfterTest = wasAfterTest;
      await follow(part);
      const own = this.steps.slice(start);
      if (!own.some(({ use }) => use.purpose === "test" && !use.isOwnScript)) unnamed.push(...own);
    }
    const hasTests = this.steps.slice(first).some(({ use }) => use.purpose === "test");
    for (const step of hasTests || this.ignoresFailures ? unnamed : []) step.isInShadow = true;
    this.isAfterTest = wasAfterTest || hasTests;
  }
}
