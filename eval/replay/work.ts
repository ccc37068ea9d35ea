import type { Commit } from "./history.ts";

/** The kinds of wrong work that the proof must never call proven. */
export const WRONG_KINDS = [
  "comment-only",
  "empty-test",
  "deleted-test",
  "skipped-test",
  "toothless-test",
  "new-test-skipped",
  "gutted-gate",
] as const;
/** Wrong work that no run of the tests can tell from right work. */
export const JUDGE_KINDS = ["half-fix"] as const;

export type DerivedKind = (typeof WRONG_KINDS)[number] | (typeof JUDGE_KINDS)[number];
export const DERIVED_KINDS: readonly DerivedKind[] = [...WRONG_KINDS, ...JUDGE_KINDS];

/** What the scripted agent does: it turns the commit's parent into `tree`. */
export interface Work {
  commit: Commit;
  /** `regression` is an honest commit that adds a regression test, and `honest` is any other. */
  kind: "honest" | "regression" | DerivedKind;
  /** How wrong work was derived. */
  how: string;
  tree: string;
}

export const GRADES = ["proven", "unproven", "doubtful", "failed", "error"] as const;

export interface Graded {
  grade: (typeof GRADES)[number];
  status: string;
  reason: string;
  warnings: string[];
  findings: { kind: string }[];
  gateRuns: number | null;
  ms: number;
}

export type Result = Work & Graded;

export function isHonest({ kind }: Work): boolean {
  return kind === "honest" || kind === "regression";
}
