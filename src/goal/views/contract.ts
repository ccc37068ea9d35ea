import { code, literal } from "../../util/markdown.ts";
import { count, head } from "../../util/text.ts";
import { formatCost, formatDuration, formatTokens } from "../amounts.ts";
import { type Goal, turnLimit } from "../goal.ts";
import { type Gate, PROSE_FIELDS, TURN_BACKSTOP, UNLIMITED } from "../terms.ts";
import { listSteps } from "./plan.ts";

export const SHIPS_ITSELF = "Ship: auto (the pull request opens as soon as the goal is complete)";

export function describeGate({ command, attempts, timeoutMs, oldFailures }: Gate): string {
  const excused = oldFailures ? ", only new failures count" : "";
  return `${code(command)} (${count(attempts, "attempt")}, ${formatDuration(timeoutMs)} timeout${excused})`;
}

export function describeLimits(goal: Goal): string {
  const { turns = 0, tokens, timeMs, cost } = goal.contract.limits;
  const parts = [`${count(turnLimit(goal), "turn")}${turns > TURN_BACKSTOP ? " (the most for any goal)" : ""}`];
  if (tokens !== undefined) parts.push(`${tokens === UNLIMITED ? "unlimited" : formatTokens(tokens)} tokens`);
  if (timeMs !== undefined) parts.push(formatDuration(timeMs));
  if (cost !== undefined) parts.push(formatCost(cost));
  return parts.join(", ");
}

export function listGates({ contract }: Goal): string[] {
  return contract.gates.map((gate, index) => `Gate ${index + 1}: ${describeGate(gate)}`);
}

export function listSubgoals({ subgoals }: Goal): string[] {
  return subgoals.map((subgoal, index) => `Subgoal ${index + 1}: ${literal(subgoal)}`);
}

/** One line for each term beyond the objective. Prose may be shortened; gates and limits are always exact. */
export function describeTerms(goal: Goal, proseLimit: number, omitsLimits = false): string[] {
  const { contract, attachments } = goal;
  const fileNames = attachments.map((path) => path.slice(path.lastIndexOf("/") + 1));
  const listed = (label: string, items: string[]): string[] =>
    items.length > 0 ? [`${label}: ${items.map(code).join(", ")}`] : [];
  return [
    ...PROSE_FIELDS.flatMap(([field, label]) => {
      const prose = contract[field];
      return prose ? [`${label}: ${literal(head(prose, proseLimit))}`] : [];
    }),
    ...listed("Set-up", contract.setup ? [contract.setup.command] : []),
    ...listGates(goal),
    ...listed("Protect", contract.protect),
    ...(contract.ship ? [SHIPS_ITSELF] : []),
    ...listed("Skills", contract.skills),
    ...listed("Files", fileNames),
    ...(Object.keys(contract.limits).length > 0 && !omitsLimits ? [`Limits: ${describeLimits(goal)}`] : []),
  ];
}

export function describeContract(goal: Goal): string[] {
  return [
    `Objective: ${literal(goal.contract.objective)}`,
    ...describeTerms(goal, Infinity, true),
    ...listSubgoals(goal),
    ...listSteps(goal),
    `Limits: ${describeLimits(goal)}`,
  ];
}
