import { withoutColour } from "../util/text.ts";
import type { TestCounts } from "./goal.ts";

const LONGEST_SUMMARY = 300;

/** A runner's summary line, and the numbers in it. Skipped, deselected and ignored tests did not run. */
const SUMMARIES: RegExp[] = [
  // node:test: `# pass 3`, or with `ℹ` in front
  /^(?:#|ℹ|\ufffd+) (?:pass (?<passed>\d+)|(?:fail|cancelled) (?<failed>\d+))$/,
  // Vitest: `Tests  1 failed | 2 passed (3)`. Jest: `Tests:  1 failed, 2 passed, 3 total`
  /^\s*Tests:?\s+(?=\d.*(?:\(\d+\)|total)$)(?:(?<failed>\d+) failed)?(?:.*?\b(?<passed>\d+) passed)?/,
  // pytest: `=== 1 failed, 2 passed, 1 error in 0.12s ===`
  /^=* ?(?=(?:\d+ \w+|no tests ran).* in [\d.]+s\b)(?=\d+ (?:failed|passed|skipped|deselected|xfailed|xpassed|warning|error)|no)(?:(?<failed>\d+) failed)?(?:.*?\b(?<passed>\d+) passed)?(?:.*?\b(?<errors>\d+) error)?/,
  // cargo: `test result: ok. 3 passed; 0 failed; 1 ignored`
  /^test result: \w+\. (?<passed>\d+) passed; (?<failed>\d+) failed/,
  // Mocha: `3 passing (9ms)`
  /^ {2}(?:(?<passed>\d+) passing \(|(?<failed>\d+) failing$)/,
];

/** Adds up the tests that a command's output reports. */
export class TestCounter {
  private counts: TestCounts | undefined;
  private unfinishedLine = "";
  /** Without `-v`, Go names only the tests that fail, which gives no count. */
  private isVerboseGo = false;
  /** unittest prints the total on one line, and the failures and skips on a later line. */
  private unittestTotal: number | undefined;

  add(text: string): void {
    const lines = (this.unfinishedLine + text).split(/\r\n?|\n/);
    this.unfinishedLine = lines.pop()?.slice(0, LONGEST_SUMMARY + 1) ?? "";
    for (const line of lines) if (line.length <= LONGEST_SUMMARY) this.read(withoutColour(line).trimEnd());
  }

  /** Undefined if no known runner has reported. */
  end(): TestCounts | undefined {
    this.add("\n");
    return this.counts;
  }

  private read(line: string): void {
    this.isVerboseGo ||= line.startsWith("=== RUN");
    const go = this.isVerboseGo && /^\s*--- (PASS|FAIL|SKIP): /.exec(line)?.[1];
    if (go) this.count(Number(go === "PASS"), Number(go === "FAIL"));
    if (this.unittestTotal !== undefined && /^(OK|FAILED|NO TESTS RAN)\b/.test(line)) {
      const named = (name: string): number => Number(new RegExp(`(?:\\(|, )${name}=(\\d+)`).exec(line)?.[1] ?? 0);
      const failed = named("failures") + named("errors");
      this.count(Math.max(0, this.unittestTotal - failed - named("skipped") - named("expected failures")), failed);
      this.unittestTotal = undefined;
    }
    const total = /^Ran (\d+) tests? in /.exec(line)?.[1];
    if (total) this.unittestTotal = Number(total);
    const found = SUMMARIES.map((summary) => summary.exec(line)).find(Boolean)?.groups;
    if (found) this.count(Number(found.passed ?? 0), Number(found.failed ?? 0) + Number(found.errors ?? 0));
  }

  private count(passed: number, failed: number): void {
    this.counts = { ran: (this.counts?.ran ?? 0) + passed + failed, failed: (this.counts?.failed ?? 0) + failed };
  }
}
