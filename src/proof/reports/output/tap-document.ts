import type { Outcome } from "../report.ts";
import type { Printed } from "./reader.ts";
import { leavesOf, SCRIPT, type TestNode } from "./tree.ts";

const MAX_DEPTH = 50;
/** Matches `not ok 2 - adds # TODO later`. */
const POINT = /^(not )?ok \d+(?: -)?(?: (.*))?$/;
/** Matches the ` # SKIP no network` after a title. A title's own `#` is escaped. */
const DIRECTIVE = /(?:^| )# (skip|todo|time=|timeout after|in \d+ ?ms).*$/i;
/** Matches `# SKIP adds`, tape's heading for a test. */
const HEADING = /^# (?:(SKIP|TODO) )?(.+)$/;
/** Matches `# tests 3`. */
const SUMMARY = /^# tests \d+$/;

/**
 * Reads the tests in one TAP document. node:test and tap announce each test with `# Subtest`, and tape with a plain
 * comment. There, the other points are assertions. In a document without either, each point is a test.
 */
export class TapDocument {
  /** At each depth, the finished tests and whether a `# Subtest` line has announced the next point. */
  private readonly levels: { nodes: TestNode[]; isAnnounced?: boolean; hasPoints?: boolean }[] = [];
  private readonly points: TestNode[] = [];
  private readonly headings: TestNode[] = [];
  private hasSubtests = false;
  private hasSummary = false;
  private isOver = false;
  private hasAsserted = false;
  private last: TestNode | undefined;
  /** The indent of the YAML block that is being read. */
  private details: number | undefined;
  private mayStartDetails = false;

  read(line: string): void {
    const text = line.trimStart();
    const indent = line.length - text.length;
    if (this.details !== undefined && (!text || indent >= this.details)) {
      if (indent === this.details) this.readDetail(text);
      return;
    }
    this.details = this.mayStartDetails && text === "---" ? indent : undefined;
    this.mayStartDetails = false;
    const depth = indent / 4;
    if (!Number.isInteger(depth) || depth > MAX_DEPTH) return;
    const point = POINT.exec(text);
    if (point) this.readPoint(depth, Boolean(point[1]), point[2] ?? "");
    else if (text.startsWith("# Subtest")) this.levelAt(depth).isAnnounced = this.hasSubtests = true;
    else if (depth === 0) this.readComment(text);
  }

  end(): Printed {
    if (this.hasSubtests) return { entries: leavesOf(this.levels[0]?.nodes ?? []), mayRepeat: true };
    // tape ends with a plan and a summary, or with neither if it has crashed.
    const isTape = this.hasSummary || (!this.isOver && this.points.length > 0);
    if (!isTape || this.headings.length === 0) return { entries: leavesOf(this.points), mayRepeat: true };
    const last = this.headings.at(-1);
    if (last && !this.isOver) last.outcome = "failed";
    return { entries: leavesOf(this.headings) };
  }

  private levelAt(depth: number): TapDocument["levels"][number] {
    while (this.levels.length <= depth) this.levels.push({ nodes: [] });
    return this.levels[depth] as TapDocument["levels"][number];
  }

  private readPoint(depth: number, isFailure: boolean, text: string): void {
    const directive = DIRECTIVE.exec(text)?.[1]?.toLowerCase();
    const outcome: Outcome = directive === "skip" || directive === "todo" ? "skipped" : isFailure ? "failed" : "passed";
    const title = text.replace(DIRECTIVE, "").replace(/\\([\\#])/g, "$1");
    const level = this.levelAt(depth);
    const [inner] = this.levels.splice(depth + 1);
    const isFile = depth === 0 && SCRIPT.test(title);
    const isUnloaded = isFile && outcome === "failed" && !inner?.hasPoints && !this.hasAsserted;
    this.last = { title, outcome, children: inner?.nodes ?? [], isUnloaded };
    // tap does not announce a test that it skips.
    if (level.isAnnounced || inner?.hasPoints || outcome === "skipped") level.nodes.push(this.last);
    [level.isAnnounced, level.hasPoints, this.mayStartDetails, this.hasAsserted] = [false, true, true, false];
    if (depth > 0) return;
    this.points.push(this.last);
    const heading = this.headings.at(-1);
    if (heading && !this.isOver && heading.outcome !== "failed" && outcome !== "passed") heading.outcome = outcome;
  }

  private readComment(text: string): void {
    this.hasAsserted ||= text.startsWith("# AssertionError");
    this.hasSummary ||= SUMMARY.test(text);
    this.isOver ||= this.hasSummary || text.startsWith("1..");
    const [, directive, title] = (!this.isOver && HEADING.exec(text)) || [];
    // tape's first heading comes before any point. In other documents, comments are diagnostics.
    const isHeading = this.headings.length > 0 || this.points.length === 0;
    if (title && isHeading) this.headings.push({ title, outcome: directive ? "skipped" : "passed", children: [] });
  }

  private readDetail(text: string): void {
    if (text === "...") this.details = undefined;
    else if (this.last && text === "type: 'suite'") this.last.isSuite = true;
    else if (this.last && text === "failureType: 'hookFailed'") this.last.failedItself = true;
  }
}
