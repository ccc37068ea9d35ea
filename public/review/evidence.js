import { element } from "../lib/dom.js";
import { revealed } from "../lib/format.js";
import { toneOfGrade } from "../lib/standing.js";
import { badge, callStep, section } from "../lib/widgets.js";

/** @import { GoalView, Review } from "../../src/adapters/web/view.ts" */
/** @import { Verdict } from "../../src/goal/terms.ts" */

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
 * A plan's steps, each with its grade once it is done, and else with its check.
 * @param {GoalView} goal
 */
export function stepsOf({ plan = [] }) {
  const current = plan.find(({ outcome }) => !outcome);
  const items = plan.map((step) => {
    const { title, check, outcome } = step;
    const state = outcome
      ? badge(toneOfGrade(outcome.grade), outcome.grade)
      : badge(step === current ? "active" : "aborted", step === current ? "current" : "to do");
    const what = element("span", {}, title, element("small.command", {}, revealed(check.command)));
    return element("li", {}, what, state);
  });
  return items.length > 0 && section("Steps", element("ol.steps", {}, items));
}

/** @param {NonNullable<Review["inspected"]>} calls */
export function inspectionOf(calls) {
  const nothing = "Nothing itself. It went by the diff, the gates and the record of the turns.";
  const content = calls.length > 0 ? element("div", {}, calls.map(callStep)) : element("p.muted", {}, nothing);
  return section("What the judge inspected", content);
}
