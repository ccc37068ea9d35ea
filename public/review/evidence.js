import { element } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge, callStep, exitOf, outputOf, section, step, warning } from "../lib/widgets.js";

/** @import { GoalView, Review } from "../../src/adapters/web/view.ts" */
/** @import { StartResult } from "../../src/goal/goal.ts" */
/** @import { Verdict } from "../../src/goal/terms.ts" */

/**
 * Why the goal counts as done, with the warnings first. For an unfinished goal, the judge's latest verdict.
 * @param {Review} review
 */
export function receiptOf({ goal, receipt }) {
  if (!goal) return section("Receipt", element("p.muted", {}, "This goal's receipt is missing from the chat's log."));
  if (!receipt) {
    const { verdict } = goal;
    const latest = verdict ? `Not done. The judge last said: ${verdict.reason}` : "Not done, and not judged yet.";
    return section("No receipt", element("p.prose", {}, latest), verdict && criteriaOf(verdict, goal));
  }
  const linesFor = (/** @type {string} */ sentence) => receipt.lines[sentence] && outputOf(receipt.lines[sentence]);
  return section(
    "Receipt",
    element("p.prose", {}, element("strong", {}, receipt.grade)),
    receipt.warnings.flatMap((sentence) => [warning(sentence), linesFor(sentence)]),
    goal.status === "complete" &&
      element("p.prose", {}, element("strong.achieved", {}, "✓ Goal achieved: "), goal.reason),
    goal.verdict && criteriaOf(goal.verdict, goal),
    receipt.notes.flatMap((note) => [element("p.muted", {}, note), linesFor(note)]),
  );
}

/**
 * @param {Verdict} verdict
 * @param {GoalView} [goal]
 */
export function criteriaOf({ criteria }, goal) {
  const items = criteria.map(({ criterion, met, evidence }) =>
    element(
      `li.is-${met ? "complete" : "blocked"}`,
      {},
      element("b", { role: "img", ariaLabel: met ? "Met" : "Not met" }, met ? "✓" : "✗"),
      element("span", {}, spelledOut(criterion, goal), evidence && element("span.muted", {}, ` — ${evidence}`)),
    ),
  );
  return items.length > 0 && element("ul.criteria", {}, items);
}

/**
 * Adds the term's text to the judge's label for it, since a label such as `Subgoal 2` means little on its own.
 * @type {(label: string, goal?: GoalView) => string}
 */
function spelledOut(label, goal) {
  const { outcome, verify, constraints, boundaries } = goal?.contract ?? {};
  const subgoals = (goal?.subgoals ?? []).map((text, index) => [`subgoal ${index + 1}`, text]);
  const terms = [...Object.entries({ outcome, verify, constraints, boundaries }), ...subgoals];
  const text = terms.find(([name]) => name === label.toLowerCase())?.[1];
  return text ? `${label}: ${text}` : label;
}

/**
 * Each gate at the goal's start, and at its latest run.
 * @param {GoalView} goal
 */
export function gatesOf({ contract, gates, atStart = [] }) {
  const views = contract.gates.map(({ command }) => {
    const before = atStart.find((result) => result.command === command && !result.deferred && !result.timedOut);
    const isUnstarted = before?.couldNotStart;
    const after = gates.find((result) => result.command === command);
    const node = step("", command, undefined, outputOf(after ? after.output : "Not run yet."));
    const results = [
      resultOf("Before", isUnstarted ? undefined : before, isUnstarted ? "could not run" : "not known"),
      resultOf("After", after, "not run"),
    ];
    node.querySelector("summary")?.append(element("span.before-after", {}, results));
    node.classList.add("gate");
    return node;
  });
  return views.length > 0 && section("Gates", element("div", {}, views));
}

/** @type {(when: string, result: StartResult | undefined, unknown: string) => HTMLElement} */
function resultOf(when, result, unknown) {
  const { ran = 0, failed = 0 } = result?.tests ?? {};
  const tests =
    result?.tests && (failed > 0 ? `${failed} of ${count(ran, "test")} failed` : `${count(ran, "test")} ran`);
  return element(
    "span",
    {},
    `${when} `,
    result ? exitOf(result) : badge("aborted", unknown),
    tests && element("small", {}, tests),
  );
}

/** @param {NonNullable<Review["inspected"]>} calls */
export function inspectionOf(calls) {
  const nothing = "It ran and read nothing itself, and went by the diff, the gates and the record of the turns.";
  const content = calls.length > 0 ? element("div", {}, calls.map(callStep)) : element("p.muted", {}, nothing);
  return section("What the judge inspected", content);
}
