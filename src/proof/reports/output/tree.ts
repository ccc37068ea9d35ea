import type { Entry } from "../entry.ts";
import type { Outcome } from "../report.ts";

/** A test or a suite, in a format that nests them. */
export interface TestNode {
  title: string;
  outcome: Outcome;
  children: TestNode[];
  isSuite?: boolean;
  /** It failed in its own code or in a hook, whatever its children did. */
  failedItself?: boolean;
  /** It stands for a file that failed before any of its tests ran. */
  isUnloaded?: boolean;
}

/** Matches the path by which a runner names a whole file, such as `test/cart.test.js`. */
export const SCRIPT: RegExp = /^(\/.*|\S+)\.[cm]?[jt]sx?$/;

/** The leaves. A parent appears only if it failed for a reason of its own. */
export function leavesOf(nodes: readonly TestNode[], parents: readonly string[] = []): Entry[] {
  return nodes.flatMap(({ title, outcome, children, isSuite, failedItself, isUnloaded }): Entry[] => {
    const parts = [...parents, title];
    if (children.length === 0 && !isSuite) return [{ parts, outcome: isUnloaded ? "unloaded" : outcome }];
    if (children.length === 0 && outcome === "skipped") return [{ parts, outcome }];
    const leaves = leavesOf(children, parts);
    const isExplained =
      !failedItself && leaves.some((leaf) => leaf.outcome === "failed" || leaf.outcome === "unloaded");
    return outcome === "failed" && !isExplained ? [...leaves, { parts, outcome: "unloaded" }] : leaves;
  });
}
