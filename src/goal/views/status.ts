import { code, literal } from "../../util/markdown.ts";
import { count, oneLine } from "../../util/text.ts";
import { type Goal, hasFailed, type Status, tokenBudget, turnLimit } from "../goal.ts";
import { currentStep, positionOf } from "../plan.ts";
import { describeExit, describeSpend, describeWait, title } from "./phrases.ts";

export const STATUS_SYMBOLS: Record<Status, string> = {
  active: "⊙",
  waiting: "⏳",
  paused: "⏸",
  blocked: "⛔",
  budget_limited: "◔",
  aborted: "⏹",
  complete: "✓",
};

const CARD_PLAN_ITEMS = 6;
const CARD_GATES = 3;
const BAR_CELLS = 10;
/** About what one line of a message holds on a phone that is 390 px wide. */
const PHONE_LINE = 36;

interface Item {
  text: string;
  done: boolean;
}

function statusLine(goal: Goal, now: number, limit: number): string {
  const reason = goal.wait ? describeWait(goal.wait, now) : goal.reason;
  return `${goal.status}${reason ? ` — ${literal(oneLine(reason, limit))}` : ""}`;
}

function gateLines(goal: Goal, commandLimit: number): string[] {
  return goal.contract.gates.map(({ command }) => {
    const result = goal.gateResults.find((gate) => gate.command === command);
    const outcome = result ? `${hasFailed(result) ? "✗" : "✓"} ${describeExit(result)}` : "not run yet";
    return `Gate ${code(oneLine(command, commandLimit))}: ${outcome}`;
  });
}

function latestLines({ verdict, reason }: Goal, activity: string | undefined, limit: number): string[] {
  const lines = activity ? [`Now: ${literal(oneLine(activity, limit))}`] : [];
  if (verdict && verdict.reason !== reason) {
    lines.push(`Last verdict: ${verdict.verdict} — ${literal(oneLine(verdict.reason, limit))}`);
  }
  return lines;
}

export function describeStatus(goal: Goal, activity: string | undefined, now: number): string[] {
  const step = currentStep(goal);
  const lifetime = goal.spent.turns > goal.turns ? ` (${goal.spent.turns} in all)` : "";
  return [
    `Goal: ${title(goal, 500)}`,
    `Status: ${statusLine(goal, now, 500)}`,
    ...(step ? [`At ${positionOf(goal)}: ${literal(step.title)}`] : []),
    `Turns: ${goal.turns}/${turnLimit(goal)}${lifetime}`,
    `Spent: ${describeSpend(goal, now)}`,
    ...(goal.subgoals.length > 0 ? [`Subgoals: ${goal.subgoals.length}`] : []),
    ...gateLines(goal, 200),
    ...(goal.proof ? [`Grade: ${goal.proof.grade}`] : []),
    ...(goal.proof?.warnings ?? []).map((warning) => `⚠ ${literal(warning)}`),
    ...(goal.proposal ? ["The agent's proposal for new terms waits for /approve or /deny."] : []),
    ...latestLines(goal, activity, 300),
  ];
}

/** The pinned card. Every part is cut short so that the whole fits a phone's screen and one message. */
export function describeCard(goal: Goal, activity: string | undefined, plan: string, now: number): string {
  const budget = tokenBudget(goal);
  const used = budget && goal.spent.tokens / budget;
  const gates = gateLines(goal, PHONE_LINE / 2);
  // Gates run in order up to the first failure, so the last gate that ran must be shown.
  const firstGate = Math.max(0, goal.gateResults.length - CARD_GATES);
  const shownGates = gates.slice(firstGate, firstGate + CARD_GATES);
  const hiddenGates = gates.length - shownGates.length;
  const sections = [
    [`🎯 **${title(goal, 3 * PHONE_LINE)}**`, `Status: ${statusLine(goal, now, 3 * PHONE_LINE)}`],
    [
      `${bar(goal.turns / turnLimit(goal))} ${goal.turns}/${turnLimit(goal)} turns`,
      ...(used === undefined ? [] : [`${bar(used)} ${Math.floor(used * 100)}% of budget`]),
      describeSpend(goal, now),
    ],
    checklist(goal.plan?.map(({ title, outcome }) => ({ text: title, done: Boolean(outcome) })) ?? itemsIn(plan)),
    [
      ...shownGates,
      ...(hiddenGates > 0 ? [`and ${count(hiddenGates, "more gate")}`] : []),
      ...latestLines(goal, activity, 1.5 * PHONE_LINE),
    ],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

function bar(fraction: number): string {
  const filled = Math.min(BAR_CELLS, Math.ceil(fraction * BAR_CELLS));
  return "▰".repeat(filled) + "▱".repeat(BAR_CELLS - filled);
}

/** The items of the agent's PLAN.md. One looks like `- [ ] Write the tests`. */
function itemsIn(plan: string): Item[] {
  return [...plan.matchAll(/^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[([ xX])\][ \t]+(.+)$/gm)].map(([, mark, text]) => ({
    done: mark !== " ",
    text: (text ?? "").replace(/\*\*|`/g, ""),
  }));
}

/** The part of the list around the first open item. */
function checklist(items: readonly Item[]): string[] {
  const firstOpen = items.findIndex(({ done }) => !done);
  const start = Math.max(0, Math.min(firstOpen < 0 ? Infinity : firstOpen - 2, items.length - CARD_PLAN_ITEMS));
  const shown = items.slice(start, start + CARD_PLAN_ITEMS);
  const lines = shown.map(({ done, text }) => `${done ? "☑" : "☐"} ${literal(oneLine(text, PHONE_LINE - 2))}`);
  const summary = `Plan: ${items.filter(({ done }) => done).length} of ${items.length} done`;
  return items.length > shown.length ? [summary, ...lines] : lines;
}
