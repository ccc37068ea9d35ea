import { element } from "../lib/dom.js";
import { count, revealed } from "../lib/format.js";
import { badge, exitOf, outputOf } from "../lib/widgets.js";

/** @import { GoalView, Review } from "../../src/adapters/web/view.ts" */
/** @import { StartResult } from "../../src/goal/goal.ts" */
/** @import { TestChange, TestChanges, TestState } from "../../src/goal/views/tests.ts" */
/** @import { Child } from "../lib/dom.js" */

/** More tests than this are folded away, so that they do not bury the diff. */
const SHOWN_TESTS = 8;
/** @type {Record<TestState, [tone: string, words: string]>} */
const STATES = {
  passed: ["complete", "passes"],
  failed: ["blocked", "fails"],
  excused: ["paused", "excused"],
  flaky: ["paused", "flaky"],
  skipped: ["paused", "skipped"],
  not_run: ["paused", "not run"],
  not_failing: ["aborted", "no failure"],
  unknown: ["aborted", "not known"],
};

/**
 * Each gate and its tests, without the work and with it.
 * @param {Review} review
 */
export function gatesOf({ goal, tests, receipt }) {
  if (!goal || tests.length === 0) return undefined;
  const columns = element(
    "div.comparison.muted",
    {},
    element("h2", {}, "Gates and tests"),
    element("span", {}, "Before"),
    element("span", {}, receipt ? "After" : "Last run"),
  );
  return element(
    "section.card.stack",
    {},
    columns,
    tests.map((changes) => gateOf(goal, changes)),
  );
}

/** @type {(goal: GoalView, changes: TestChanges) => HTMLElement} */
function gateOf(goal, { command, tests, unnamed }) {
  const rows = tests.map(testOf);
  const rest = rows.slice(SHOWN_TESTS);
  const isGate = goal.contract.gates.some((gate) => gate.command === command);
  return element(
    "div.gate",
    {},
    isGate ? runsOf(goal, command) : checkOf(command),
    rows.slice(0, SHOWN_TESTS),
    rest.length > 0 &&
      element("details", {}, element("summary.muted.padded", {}, ` ${count(rest.length, "more test")}`), rest),
    unnamed > 0 && element("p.muted.padded", {}, `And ${count(unnamed, "more test")}, whose names are not kept.`),
  );
}

/** @type {(goal: GoalView, command: string) => HTMLElement} */
function runsOf({ contract, gates, atStart = [] }, command) {
  const before = atStart.find((result) => result.command === command && !result.deferred && !result.timedOut);
  const isUnstarted = before?.couldNotStart;
  const after = gates.find((result) => result.command === command);
  const hasExcuses = contract.gates.some((gate) => gate.command === command && gate.oldFailures);
  const summary = element(
    "summary.comparison",
    {},
    nameOf(command, hasExcuses && "Only new failures count"),
    resultOf("Before", isUnstarted ? undefined : before, isUnstarted ? "could not run" : "not known"),
    resultOf("After", after, "not run"),
  );
  return element("details", {}, summary, outputOf(after ? after.output : "Not run yet."));
}

/** @param {string} command */
function checkOf(command) {
  const results = [cellOf("Before", badge(...STATES.failed)), cellOf("After", badge(...STATES.passed))];
  return element("div.comparison.check", {}, nameOf(command, "The judge's check"), results);
}

/** @type {(command: string, note: Child) => HTMLElement} */
const nameOf = (command, note) => element("span.command", {}, revealed(command), element("small", {}, note));

/** @param {TestChange} test */
function testOf({ name, before, after }) {
  const results = [cellOf("Before", badge(...STATES[before])), cellOf("After", badge(...STATES[after]))];
  return element("div.comparison.test", {}, element("span", {}, revealed(name)), results);
}

/** @type {(when: string, result: StartResult | undefined, unknown: string) => HTMLElement} */
function resultOf(when, result, unknown) {
  if (!result) return cellOf(when, badge("aborted", unknown));
  const { ran = 0, failed = 0 } = result.tests ?? {};
  const tests = result.tests && (failed > 0 ? `${failed} of ${ran} fail` : count(ran, "test"));
  const state = result.isExcused && when === "After" ? badge(...STATES.excused) : exitOf(result);
  return cellOf(when, state, element("small", {}, tests));
}

/**
 * A screen reader does not see the columns, so each cell names its own.
 * @type {(when: string, ...content: Child[]) => HTMLElement}
 */
const cellOf = (when, ...content) => element("span", {}, element("span.unseen", {}, `${when} `), content);
