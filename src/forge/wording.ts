import type { Grade } from "../goal/findings.ts";
import type { Goal, NewGoal } from "../goal/goal.ts";
import { firstFew } from "../goal/views/phrases.ts";
import { receipt } from "../goal/views/receipt.ts";
import { fenced, literal } from "../util/markdown.ts";
import { head, oneLine } from "../util/text.ts";
import { baseNameOf, type Conflict, type Repository } from "./state.ts";

/** For the commit that holds what a goal began with beyond its origin. It is never pushed. */
export const BASE_MESSAGE = "Changes that are not the goal's";
const NAMED_CONFLICTS = 10;
const NAMED_GOALS = 5;
const TITLE_LENGTH = 72;
const MAX_RECEIPT_LENGTH = 40_000;
const GRADE_IN_COMMIT: Record<Grade, string> = {
  proven: "Proven by Goalpost.",
  unproven: "Unproven: no check can tell this change from none.",
  doubtful: "Doubtful, and accepted by the person who set the goal.",
  failed: "Not proven.",
};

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

/** Without a grade, the goal is unfinished, or what is pushed is not what was graded. */
export function commitMessageOf(goal: NewGoal, grade: Grade | undefined): string {
  return `${titleOf(goal)}\n\n${GRADE_IN_COMMIT[grade ?? "failed"]}\n`;
}

/** Such as `total.txt, logo.png (binary), old.js (modify/delete)`. */
export function namesOf(conflicts: readonly Conflict[], limit = NAMED_CONFLICTS): string {
  const names = conflicts.map(
    ({ kind, paths }) => head(paths.join(" and "), 300) + (kind === "contents" ? "" : ` (${kind})`),
  );
  return firstFew(names, limit);
}

/** What the user is told of a clone's move to the newest base, in plain sentences. */
export function describeMove(
  moved: { carried: string[]; saved?: string; remarks: string[] },
  repository: Repository,
): string[] {
  const { carried, saved, remarks } = moved;
  const titles = firstFew(
    carried.map((title) => `"${title}"`),
    NAMED_GOALS,
  );
  return [
    ...(carried.length > 0
      ? [`On top of the newest ${baseNameOf(repository)}, the checkout has the unmerged work of ${titles}.`]
      : []),
    ...(saved ? [`What the checkout held before is saved on its branch ${saved}.`] : []),
    ...remarks,
  ];
}

/** `doubts` say why the pull request is a draft, and `remarks` what else a reviewer should know. */
export function bodyOf(goal: Goal, doubts: readonly string[], remarks: readonly string[]): string {
  const parts = [
    ...doubts.map((doubt) => `⚠ **This is a draft.** ${literal(doubt)}`),
    ...remarks.map((remark) => `⚠ ${literal(remark)}`),
    // The result's line names files of the user's, and a commit that the host may have under another id.
    goal.status === "complete"
      ? withLineBreaks(receipt({ ...goal, result: undefined }, goal.verdict !== undefined, []))
      : "",
  ];
  const closes = goal.issue ? `\n\nCloses #${goal.issue}` : "";
  return `${inert(parts.filter(Boolean).join("\n\n"))}\n\nThe goal:\n\n${fenced(goal.contract.objective)}${closes}`;
}

/** A host would join a receipt's lines into one paragraph. */
export function withLineBreaks(markdown: string): string {
  return markdown.replace(/(?<!\n)\n(?!\n)/g, "  \n");
}

/** A model's words must not notify anyone, or close an issue. They are also cut to a length that a host takes. */
export function inert(markdown: string): string {
  return head(markdown.replace(/(?<![\w`])@(?=\w)|#(?=\d)/g, "$&\u2060"), MAX_RECEIPT_LENGTH);
}
