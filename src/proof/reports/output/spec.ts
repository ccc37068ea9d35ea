import type { Printed, Reader } from "./reader.ts";
import { leavesOf, SCRIPT, type TestNode } from "./tree.ts";

const MAX_DEPTH = 50;
/** Matches `  ✔ adds (0.52ms) # TODO`, and `▶ cart`, which opens a suite. */
const LINE = /^((?: {2})*)([▶✔✖﹣⚠]) (.*?)(?: \(([\d.]+)ms\)( # .*)?)?$/;
/** Matches `ℹ tests 3`. */
const SUMMARY = /^ℹ tests \d+$/;

/** Reads the spec reporter of node:test. */
export class SpecReader implements Reader {
  private readonly reports: Printed[] = [];
  /** The finished tests at each depth, whose parent has not finished yet. */
  private levels: TestNode[][] = [[]];
  /** The list after the summary repeats the failures without their suites. Each follows a line with its place. */
  private isRepeat = false;
  private hasAsserted = false;
  /** The tests that never started, because a hook of their suite failed. */
  private readonly cancelled = new Set<TestNode>();

  read(line: string): boolean {
    const { isRepeat } = this;
    this.isRepeat = line.startsWith("test at ");
    this.hasAsserted ||= line.startsWith("AssertionError");
    // Other runners print the same marks, so only the summary shows that the lines were node:test's.
    if (SUMMARY.test(line)) {
      this.reports.push({ entries: leavesOf(this.levels[0] ?? []), mayRepeat: true });
      this.levels = [[]];
    }
    const [, indent = "", mark, title = "", time, note] = LINE.exec(line) ?? [];
    const depth = indent.length / 2;
    if (!mark || isRepeat || depth >= Math.min(this.levels.length, MAX_DEPTH)) return false;
    // Only a test in a suite can lack a time. At the top, such a line is another tool's.
    if (!time && mark !== "▶" && (depth === 0 || mark !== "✖")) return false;
    const children = this.levels.splice(depth + 1)[0] ?? [];
    if (mark === "▶" && !time) this.levels.push([]);
    else {
      const outcome = note || mark === "﹣" ? "skipped" : mark === "✖" ? "failed" : "passed";
      const isUnloaded = outcome === "failed" && depth === 0 && SCRIPT.test(title) && !this.hasAsserted;
      const failedItself = children.some((child) => this.cancelled.has(child));
      const node: TestNode = { title, outcome, children, isUnloaded, failedItself };
      if (!time) this.cancelled.add(node);
      this.levels[depth]?.push(node);
      this.hasAsserted = false;
    }
    return false;
  }

  end(): Printed[] {
    return this.reports;
  }
}
