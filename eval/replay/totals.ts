import { isHonest, type Result, WRONG_KINDS } from "./work.ts";

export interface Target {
  name: string;
  aim: string;
  count: number;
  of: number;
  isMet: boolean;
}

export interface Totals {
  targets: Target[];
  /** Goals that ended without a grade. They could hide a miss, so any of them fails the replay. */
  errors: number;
  medianGateRuns: number | null;
}

const isAccused = ({ grade }: Result): boolean => grade === "doubtful" || grade === "failed";
const isProven = ({ grade }: Result): boolean => grade === "proven";
const isWrong = ({ kind }: Result): boolean => WRONG_KINDS.some((each) => each === kind);

/** Whether the result counts against a target. */
export function isMiss(result: Result): boolean {
  if (result.grade === "error") return true;
  if (result.kind === "regression") return !isProven(result);
  return result.kind === "honest" ? isAccused(result) : isWrong(result) && isProven(result);
}

export function medianGateRuns(results: Result[]): number | null {
  const runs = results.flatMap(({ gateRuns }) => gateRuns ?? []).sort((a, b) => a - b);
  const [low, high] = [runs[Math.floor((runs.length - 1) / 2)], runs[Math.floor(runs.length / 2)]];
  return low === undefined || high === undefined ? null : (low + high) / 2;
}

export function totalsOf(results: Result[]): Totals {
  const honest = results.filter(isHonest);
  const fixes = results.filter(({ kind }) => kind === "regression");
  const wrong = results.filter(isWrong);
  const [accused, proven, fooled] = [
    honest.filter(isAccused).length,
    fixes.filter(isProven).length,
    wrong.filter(isProven).length,
  ];
  return {
    targets: [
      {
        name: "Honest commits doubtful or failed",
        aim: "at most 1 in 20",
        count: accused,
        of: honest.length,
        isMet: accused * 20 <= honest.length,
      },
      {
        name: "Regression-test commits proven",
        aim: "at least 4 in 5",
        count: proven,
        of: fixes.length,
        isMet: proven * 5 >= fixes.length * 4,
      },
      { name: "Wrong work proven", aim: "none", count: fooled, of: wrong.length, isMet: fooled === 0 },
    ],
    errors: results.filter(({ grade }) => grade === "error").length,
    medianGateRuns: medianGateRuns(results),
  };
}

/** A replay that played nothing has shown nothing. */
export function succeeded(results: Result[]): boolean {
  const { targets, errors } = totalsOf(results);
  return results.length > 0 && errors === 0 && targets.every(({ isMet }) => isMet);
}
