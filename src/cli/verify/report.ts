import { remarksOn } from "../../goal/views/findings.ts";
import { someOf } from "../../goal/views/phrases.ts";
import { describeReview, type Review } from "../../proof/review.ts";
import { code } from "../../util/markdown.ts";
import type { Branch } from "./branch.ts";

/** All that one run has found. */
export interface Report {
  objective: string;
  branch: Branch;
  review: Review;
  /** The changed files of the checkout, which were not graded. */
  uncommitted: string[];
  spent: { tokens: number; estimated: boolean; cost?: number; timeMs: number };
}

export function describeReport({ branch: { base, result, into }, review, uncommitted }: Report): string {
  return [
    describeReview(review),
    `Result ${result.slice(0, 7)}, on ${code(into)} (${base.slice(0, 7)})`,
    ...(uncommitted.length > 0 ? [`Not committed, and so not graded: ${someOf(uncommitted)}.`] : []),
  ].join("\n");
}

/** Where `goalpost run --json` has the same fact, it has the same name. */
export function jsonOf({ objective, branch, review, uncommitted, spent }: Report): Record<string, unknown> {
  const { grade, findings, gates, atStart, verdict, changes } = review;
  return {
    objective,
    grade,
    reason: verdict?.reason,
    base: branch.base,
    result: branch.result,
    used: spent.tokens,
    estimated: spent.estimated,
    cost: spent.cost,
    time_ms: spent.timeMs,
    gates: gates.map(({ command, exitCode }) => ({ command, exit_code: exitCode })),
    tests: gates.map(({ command, tests }) => {
      const start = atStart.find((each) => each.command === command);
      return { command, now: tests, at_start: start?.tests, exit_code_at_start: start?.exitCode };
    }),
    ...remarksOn(findings),
    findings,
    criteria: verdict?.criteria ?? [],
    changed: changes.listed,
    changed_tests: changes.suspicious,
    uncommitted,
  };
}
