import { z } from "zod";
import { gradeSchema } from "./findings.ts";
import { type Contract, type Gate, planStepSchema } from "./terms.ts";

/** How a step ended, and after which turn. In a repository it has a `commit`, and else the folder's `snapshot`. */
const outcomeSchema = z.object({
  grade: gradeSchema,
  turn: z.number(),
  snapshot: z.string().optional(),
  commit: z.string().optional(),
});

/** The steps that the user has accepted, in order. There are none until then. */
export const planSchema = z.array(planStepSchema.extend({ outcome: outcomeSchema.optional() }));
export type Plan = z.infer<typeof planSchema>;

type Planned = { plan?: Plan } | undefined;

/** The agent has yet to propose steps that the user accepts. */
export function isPlanning(goal: Planned): boolean {
  return goal?.plan?.length === 0;
}

/** The step that is being worked on. After the last one, the goal is about its whole objective. */
export function currentStep(goal: Planned): Plan[number] | undefined {
  return goal?.plan?.find(({ outcome }) => !outcome);
}

export function doneSteps(goal: Planned): Required<Pick<Plan[number], "title" | "outcome">>[] {
  return (goal?.plan ?? []).flatMap(({ title, outcome }) => (outcome ? { title, outcome } : []));
}

/** The gates that hold for the whole goal, unlike the checks of its steps. */
export function lastingGates({ gates }: Contract): Gate[] {
  return gates.filter(({ isOfStep }) => !isOfStep);
}

/** Such as `step 3 of 10`. */
export function positionOf(goal: Planned): string {
  return `step ${doneSteps(goal).length + 1} of ${goal?.plan?.length}`;
}

/** The goal as the agent, the judge and the proof see it now. What describes the end waits for the end. */
export function inFocus<Terms extends { contract: Contract; subgoals: string[]; plan?: Plan }>(goal: Terms): Terms {
  const { contract, plan = [] } = goal;
  const step = currentStep(goal);
  if (!step) return goal;
  const objective = [
    [step.title, step.detail].filter(Boolean).join(". "),
    `Only that is asked for now, and no later step. It is ${positionOf(goal)} in this plan:`,
    ...plan.map(({ title, outcome }, index) => `${index + 1}. ${title}${outcome ? " (done)" : ""}`),
    `The plan serves this request, which is judged after the last step: ${contract.objective}`,
  ].join("\n");
  return { ...goal, subgoals: [], contract: { ...contract, objective, outcome: undefined, verify: undefined } };
}
