import type { Seen } from "./fake-model.ts";
import { shell, updateGoal } from "./loop.ts";

/** A proposal whose step n is to write `part<n>.txt`. */
export const planOf = (count: number, first = 1) =>
  updateGoal("plan", {
    steps: Array.from({ length: count }, (_, index) => ({
      title: `Move part ${first + index}`,
      check: `grep -q moved part${first + index}.txt`,
    })),
  });

/** The step that the agent was last asked to do. */
export const stepIn = ({ text }: Seen) => Number([...text.matchAll(/It is step (\d+) of/g)].at(-1)?.[1]);

export const movePart = (step: number) => `echo moved > part${step}.txt`;

/** An agent that runs one command for the step that it is asked to do, and then ends its turn. */
export const doingSteps =
  (commandOf: (step: number) => string = movePart) =>
  (seen: Seen) =>
    seen.messages.at(-1)?.role === "tool" ? "Moved." : shell(commandOf(stepIn(seen)));
