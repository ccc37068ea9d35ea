import type { Printed, Reader } from "./reader.ts";
import { TapDocument } from "./tap-document.ts";

/** Matches `TAP version 13`. */
const VERSION = /^TAP version \d+$/;
/** Matches `1..3`. */
const PLAN = /^1\.\.(\d+)( #.*)?$/;
/** Matches `not ok 2 - adds`. The number keeps out Go's `ok  example.com/shop`. */
const POINT = /^(not )?ok \d+( |$)/;

/** Finds where each TAP document starts and ends. Without a version line, one counts only if it has a plan. */
export class TapReader implements Reader {
  private readonly reports: Printed[] = [];
  private document = new TapDocument();
  private hasVersion = false;
  private planned: number | undefined;
  private points = 0;

  read(line: string): boolean {
    const plan = PLAN.exec(line)?.[1];
    const isPoint = POINT.test(line);
    const isComplete = this.planned !== undefined && this.points >= this.planned;
    if (VERSION.test(line)) {
      this.finish();
      this.hasVersion = true;
    } else if ((plan && this.planned !== undefined) || (isPoint && isComplete)) this.finish();
    if (plan) this.planned = Number(plan);
    if (isPoint) this.points++;
    if (this.hasVersion || this.planned !== undefined || this.points > 0) this.document.read(line);
    return false;
  }

  end(): Printed[] {
    this.finish();
    return this.reports;
  }

  private finish(): void {
    if (this.hasVersion || this.planned !== undefined) this.reports.push(this.document.end());
    [this.document, this.hasVersion, this.planned, this.points] = [new TapDocument(), false, undefined, 0];
  }
}
