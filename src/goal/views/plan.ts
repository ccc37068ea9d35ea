import { code, literal } from "../../util/markdown.ts";
import { count } from "../../util/text.ts";
import type { Goal } from "../goal.ts";
import { doneSteps } from "../plan.ts";

/** One line for each step, with the grade of one that is done and else its check. */
export function listSteps({ plan = [] }: Goal): string[] {
  return plan.map(({ title, check, outcome }, index) => {
    const state = outcome ? outcome.grade : `check: ${code(check.command)}`;
    return `${outcome ? "✓" : "☐"} Step ${index + 1}: ${literal(title)} — ${state}`;
  });
}

/** A plain sentence such as `10 steps, each checked on its own: 9 proven, 1 unproven.`, if any step is done. */
export function summariseSteps(goal: Pick<Goal, "plan">): string[] {
  const grades = doneSteps(goal).map(({ outcome }) => outcome.grade);
  const all = goal.plan?.length ?? 0;
  const tally = [...new Set(grades)].map((grade) => `${grades.filter((each) => each === grade).length} ${grade}`);
  const steps = `${grades.length < all ? `${grades.length} of ` : ""}${count(all, "step")}`;
  return grades.length > 0 ? [`${steps} done, each checked on its own: ${tally.join(", ")}.`] : [];
}
