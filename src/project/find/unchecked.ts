import type { Trees } from "../../workspace/checkpoints/types.ts";
import { bails } from "./bail.ts";
import { Base } from "./base.ts";
import { reachOf } from "./follow.ts";

/** A command, and whether an old failure is excused in it. */
interface Outcome {
  command: string;
  isExcused?: boolean;
}

/**
 * For each command, the steps that an old failure keeps from being checked, and that none of the others checks either.
 * Of a command that cannot be followed, nothing is known to be checked.
 */
export async function uncheckedIn(base: Base, folder: string, outcomes: readonly Outcome[]): Promise<string[][]> {
  const checked = new Set<string>();
  const reaches = await Promise.all(outcomes.map(({ command }) => reachOf(base, command, folder)));
  for (const [index, { course }] of reaches.entries()) {
    const isGreen = !outcomes[index]?.isExcused && !course?.ignoresFailures;
    for (const step of course?.steps ?? [])
      if (isGreen || !(step.isInShadow || (await bails(base, step)))) checked.add(step.key);
  }
  return outcomes.map(({ command, isExcused }, index) => {
    const steps = reaches[index]?.course?.steps;
    if (!isExcused) return [];
    return steps ? steps.filter(({ key }) => !checked.has(key)).map(({ words }) => words.join(" ")) : [command];
  });
}

export async function uncheckedInTree(trees: Trees, tree: string, outcomes: readonly Outcome[]): Promise<string[][]> {
  return uncheckedIn(new Base(trees, tree, await trees.files(tree)), ".", outcomes);
}
