import { code, literal } from "../../util/markdown.ts";
import { head, oneLine } from "../../util/text.ts";
import { formatCost, formatDuration, formatTokens } from "../amounts.ts";
import { type Budget, elapsedMs, type Goal, type StartResult, tokenBudget, type Wait } from "../goal.ts";

const NAMED_FILES = 8;

/** The objective as Markdown: on one line when short, else with its own line breaks. */
export function title({ contract: { objective } }: Goal, limit = 120): string {
  return literal(limit > 300 ? head(objective, limit) : oneLine(objective, limit));
}

/** The first few of these files' names, as Markdown unless `show` says otherwise. */
export function someOf(paths: readonly string[], show: (name: string) => string = code): string {
  const names = paths.map((path) => show(head(path, 200)));
  return firstFew(names, NAMED_FILES);
}

/** Such as `a, b, and 3 more`. */
export function firstFew(names: readonly string[], limit: number): string {
  return names.slice(0, limit).join(", ") + (names.length > limit ? `, and ${names.length - limit} more` : "");
}

export function describeExit({ exitCode, timedOut }: StartResult): string {
  if (timedOut) return "timed out";
  return exitCode === null ? "killed" : `exit ${exitCode}`;
}

/** How a background process ended, in words that follow its name. */
export function describeEnding(exitCode: number | null | undefined): string {
  return typeof exitCode === "number" ? `exited with code ${exitCode}` : "was killed";
}

export function describeWait(wait: Wait, now: number): string {
  const time = new Date(wait.until).toISOString().replace("T", " ");
  const clock = `${time.slice(wait.until - now > 24 * 3_600_000 ? 0 : 11, 16)} UTC`;
  const left = formatDuration(Math.max(0, wait.until - now));
  return `${wait.label}, until ${clock}${wait.pid === undefined ? "" : " at the latest"} (in ${left})`;
}

export function describeLeftRunning(pids: readonly number[]): string[] {
  return pids.length > 0 ? [`Still running in the background: process ${pids.join(", ")}. /stop ends that.`] : [];
}

export function describeTokens(goal: Goal): string {
  const used = `${goal.spent.estimated ? "about " : ""}${formatTokens(goal.spent.tokens)}`;
  const budget = tokenBudget(goal);
  return `${used}${budget === undefined ? "" : ` of ${formatTokens(budget)}`} tokens${goal.spent.estimated ? " (estimated)" : ""}`;
}

function describeTime(goal: Goal, now: number): string {
  const { timeMs } = goal.contract.limits;
  return `${formatDuration(elapsedMs(goal, now))}${timeMs === undefined ? "" : ` of ${formatDuration(timeMs)}`}`;
}

function describeCost(goal: Goal): string {
  const { cost } = goal.contract.limits;
  return `${formatCost(goal.spent.cost ?? 0)}${cost === undefined ? "" : ` of ${formatCost(cost)}`}`;
}

export function describeSpend(goal: Goal, now: number): string {
  const showsCost = goal.spent.cost !== undefined || goal.contract.limits.cost !== undefined;
  return [describeTokens(goal), describeTime(goal, now), ...(showsCost ? [describeCost(goal)] : [])].join(" · ");
}

export function describeBudget(goal: Goal, budget: Budget): string {
  if (budget === "time") return describeTime(goal, goal.updatedAt);
  return budget === "tokens" ? describeTokens(goal) : describeCost(goal);
}

export const SUGGESTED_EXTENSION = { tokens: "200k", time: "1h", cost: "$2", turns: "10 turns" } as const;

export function extendHint(budget: Budget): string {
  return `Send /goal extend ${SUGGESTED_EXTENSION[budget]} to go on.`;
}
