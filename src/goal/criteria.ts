import type { Goal } from "./goal.ts";
import { PROSE_FIELDS, type Verdict } from "./terms.ts";

/** The labels of the fields and subgoals that the verdict does not cover. Each criterion covers at most one label. */
export function skippedCriteria(
  { contract, subgoals }: Pick<Goal, "contract" | "subgoals">,
  { criteria }: Verdict,
): string[] {
  const fields = PROSE_FIELDS.filter(([field]) => field !== "stopWhen").map(([field, label]) => ({
    label,
    text: contract[field],
  }));
  const terms = [...fields, ...subgoals.map((text, index) => ({ label: `Subgoal ${index + 1}`, text }))];
  const unused = new Set(criteria);
  const take = (isAnswer: (criterion: string) => boolean): boolean => {
    const answer = [...unused].find(({ criterion }) => isAnswer(criterion.toLowerCase()));
    return answer !== undefined && unused.delete(answer);
  };
  // Labels are matched first, since the wording of one subgoal can be close to another's.
  return terms
    .filter(({ label, text }) => text && !take((criterion) => new RegExp(`^\\W*${label}\\b`, "i").test(criterion)))
    .filter(({ text = "" }) => !take((criterion) => criterion.includes(text.toLowerCase())))
    .filter(({ text = "" }) => !take((criterion) => restates(criterion, text.toLowerCase())))
    .map(({ label }) => label);
}

/** Whether `answer` has more than half of the term's words. */
function restates(answer: string, term: string): boolean {
  const words = term.match(/[\p{L}\p{N}]{3,}/gu) ?? [];
  return words.filter((word) => answer.includes(word)).length > words.length / 2;
}
