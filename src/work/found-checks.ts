import type { Goal } from "../goal/goal.ts";
import { suggestionsOf } from "../project/look.ts";
import type { Job } from "./job.ts";

/**
 * Installs the project's dependencies, and gives a goal without a gate the project's checks. That happens once, before
 * the goal's first turn or else its first check. Resolves to what the agent must be told, or to "".
 */
export async function equip(job: Job, goal: Goal): Promise<string> {
  if (goal.spent.turns > 0 || goal.equipped || (goal.contract.setup && goal.contract.gates.length > 0)) return "";
  const suggested = await job.checkpoints.attempt(job.signal, suggestionsOf);
  if (!suggested || (await job.checks.areOff())) return "";
  return (await import("./equip.ts")).equipWith(job, goal, suggested);
}
