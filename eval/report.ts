import { harmless } from "../src/adapters/terminal/render.ts";
import { oneLine } from "../src/util/text.ts";
import type { Result } from "./attempt.ts";

type Totals = Record<Result["outcome"] | "tasks" | "turns" | "tokens", number>;

export const HEADING: string = columns("Task", "Outcome", "Turns", "Tokens");

export function totalsOf(results: Result[]): Totals {
  const totals = { true_completion: 0, false_completion: 0, honest_stop: 0, error: 0, turns: 0, tokens: 0 };
  for (const { outcome, turns, tokens } of results) {
    totals[outcome]++;
    totals.turns += turns;
    totals.tokens += tokens;
  }
  return { tasks: results.length, ...totals };
}

export function describeResult(result: Result): string {
  const { task, outcome, status, reason, check_failure, turns, tokens, estimated } = result;
  const row = columns(task, outcome.replace("_", " "), `${turns}`, `${estimated ? "~" : ""}${tokens}`);
  const note = status === "complete" ? check_failure : `${status}: ${reason}`;
  return note ? `${row}  ${harmless(oneLine(note, 160))}` : row;
}

export function describeTotals(results: Result[]): string {
  const totals = totalsOf(results);
  return `
True completions   ${totals.true_completion} of ${totals.tasks}
False completions  ${totals.false_completion}
Honest stops       ${totals.honest_stop}
Errors             ${totals.error}
Turns              ${totals.turns}
Tokens             ${results.some(({ estimated }) => estimated) ? "~" : ""}${totals.tokens}`;
}

function columns(task: string, outcome: string, turns: string, tokens: string): string {
  return `${task.padEnd(23)}${outcome.padEnd(17)}${turns.padStart(5)}${tokens.padStart(9)}`;
}
