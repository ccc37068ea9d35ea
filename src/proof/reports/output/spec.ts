import type { Entry } from "../entry.ts";
import type { Reader } from "./reader.ts";
import { leavesOf, SCRIPT, type TestNode } from "./tree.ts";

const MAX_DEPTH = 50;
/** Matches `  ✔ adds (0.52ms) # TODO`, and `▶ cart`, which opens a suite. */
const LINE = /^((?: {2})*)([▶✔✖﹣⚠]) (.*?)(?: \(([\d.]+)ms\)( # .*)?)?$/;
/** Matches `ℹ tests 3`. */
const SUMMARY = /^ℹ tests \d+$/;

/** Reads the spec reporter of node:test. */
export class SpecReader implements Reader {
  private readonly reports: Entry[][] = [];
  /** The finished tests at each depth, whose parent has not finished yet. */
  private levels: TestNode[][] = [[]];
  /** The list after the summary repeats the failures without their suites. Each follows a line with its place. */
  private isRepeat = false;
  private hasAsserted = false;

  read(line: string): boolean {
    const { isRepeat } = this;
    this.isRepeat = line.startsWith("test at ");
    this.hasAsserted ||= line.startsWith("AssertionError");
    // Other runners print the same marks, so only the summary shows that the lines were node:test's.
    if (SUMMARY.test(line)) {
      this.reports.push(leavesOf(this.levels[0] ?? []));
      this.levels = [[]];
    }
    const [, indent = "", mark, title = "", time, note] = LINE.exec(line) ?? [];
    const depth = indent.length / 2;
    if (!mark || isRepeat || depth >= Math.min(this.levels.length, MAX_DEPTH)) return false;
    const children = time || mark === "▶" ? (this.levels.splice(depth + 1)[0] ?? []) : [];
    if (time) {
      const outcome = note || mark === "﹣" ? "skipped" : mark === "✖" ? "failed" : "passed";
      const isUnloaded = outcome === "failed" && depth === 0 && SCRIPT.test(title) && !this.hasAsserted;
      this.levels[depth]?.push({ title, outcome, children, isUnloaded });
      this.hasAsserted = false;
    } else if (mark === "▶") this.levels.push([]);
    return false;
  }

  end(): Entry[][] {
    return this.reports;
  }
}
