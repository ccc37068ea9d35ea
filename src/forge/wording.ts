import type { Goal, NewGoal } from "../goal/goal.ts";
import { someOf } from "../goal/views/phrases.ts";
import { receipt } from "../goal/views/receipt.ts";
import { fenced, literal } from "../util/markdown.ts";
import { head, oneLine } from "../util/text.ts";
import type { BranchPlan } from "./branch.ts";

const TITLE_LENGTH = 72;
const MAX_RECEIPT_LENGTH = 40_000;

export function titleOf({ contract }: NewGoal): string {
  return oneLine(contract.objective.trim().split("\n")[0] ?? "", TITLE_LENGTH);
}

/** The name is the same on every attempt, so that a second /ship finds the first attempt's branch. */
export function branchOf(goal: NewGoal): string {
  const words =
    titleOf(goal)
      .normalize("NFKD")
      .toLowerCase()
      .replace(/\p{M}/gu, "")
      .match(/[a-z\d]+/g) ?? [];
  return `goalpost/${[words.join("-").slice(0, 40).replace(/-$/, ""), goal.id.slice(0, 6)].filter(Boolean).join("-")}`;
}

export function commitMessageOf(goal: NewGoal, doubts: readonly string[]): string {
  return `${titleOf(goal)}\n\n${doubts.length > 0 ? "Not proven." : "Proven by Goalpost."}\n`;
}

export function remarksOn({ leftOut, tree, ownTree }: BranchPlan): string[] {
  return [
    leftOut.length > 0 && `The folder holds other changes too, which are not included: ${someOf(leftOut, String)}.`,
    tree !== ownTree && "The branch also holds other people's commits, which the proof does not cover.",
  ].filter((remark) => typeof remark === "string");
}

/** `doubts` say why the pull request is a draft, and `remarks` what else a reviewer should know. */
export function bodyOf(goal: Goal, doubts: readonly string[], remarks: readonly string[]): string {
  const parts = [
    ...doubts.map((doubt) => `⚠ **This is a draft.** ${literal(doubt)}`),
    ...remarks.map((remark) => `⚠ ${literal(remark)}`),
    goal.status === "complete" ? receipt(goal, goal.verdict !== undefined, []).replace(/(?<!\n)\n(?!\n)/g, "  \n") : "",
  ];
  // A model's words must not notify anyone, or close an issue.
  const inert = parts
    .filter(Boolean)
    .join("\n\n")
    .replace(/(?<![\w`])@(?=\w)|#(?=\d)/g, "$&\u2060");
  const closes = goal.issue ? `\n\nCloses #${goal.issue}` : "";
  return `${head(inert, MAX_RECEIPT_LENGTH)}\n\nThe goal:\n\n${fenced(goal.contract.objective)}${closes}`;
}
