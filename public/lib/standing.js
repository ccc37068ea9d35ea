import { count } from "./format.js";
import { badge } from "./widgets.js";

/** @import { GoalSummary, Need, Request, Standing } from "../../src/adapters/web/view.ts" */
/** @import { Grade } from "../../src/goal/findings.ts" */

/** @type {Record<Grade, string>} */
const GRADE_TONES = { proven: "complete", unproven: "aborted", doubtful: "paused", failed: "blocked" };
/** @type {Record<Request["state"], string>} */
const REQUEST_TONES = {
  open: "waiting",
  ready: "complete",
  stuck: "blocked",
  merging: "active",
  merged: "merged",
  closed: "aborted",
  unfollowed: "aborted",
};
const CHANGED_BY = { undo: "undone since", message: "changed since" };

/**
 * What is shown of a goal wherever it is named.
 * @typedef {object} Shown
 * @property {Pick<GoalSummary, "status" | "grade" | "warnings" | "changedBy">} [goal]
 * @property {Pick<Need, "kind">} [need]
 * @property {Standing} [standing]
 */

/**
 * A proof of other files than the folder's is no longer green.
 * @type {(grade: Grade, changedBy?: string) => string}
 */
export const toneOfGrade = (grade, changedBy) => (changedBy && grade === "proven" ? "aborted" : GRADE_TONES[grade]);

/** @param {Standing} standing */
export function toneOfShipping({ kind, request, failure }) {
  if (failure) return kind === "working" ? "paused" : "blocked";
  return request ? REQUEST_TONES[request.state] : "aborted";
}

/**
 * Those of the receipt, and those of the pull request.
 * @param {Shown} shown
 */
const warningsOf = ({ goal, standing }) => (goal?.warnings ?? 0) + (standing?.request?.warnings.length ?? 0);

/**
 * The colour of a goal's card. It is green only if nothing speaks against the goal.
 * @param {Shown} shown
 */
export function toneOf({ goal, need, standing }) {
  if (need) return need.kind;
  if (standing?.kind === "need") return "blocked";
  if (goal?.status !== "complete") return goal?.status ?? "aborted";
  if (warningsOf({ goal, standing }) > 0 || goal.changedBy || goal.grade === "doubtful" || standing?.failure)
    return "paused";
  return goal.grade === "proven" && standing?.request?.state !== "closed" ? "complete" : "aborted";
}

/**
 * A goal's state, its grade, what speaks against it, and how far its pull request has come.
 * @param {Shown} shown
 */
export function badgesOf({ goal, need, standing }) {
  const { status, grade, changedBy } = goal ?? {};
  const warnings = warningsOf({ goal, standing });
  const isComplete = status === "complete";
  const state = need?.kind ?? status;
  // An unfinished goal's gates fail as a matter of course.
  const isGraded = grade && (isComplete || grade === "doubtful");
  // New terms are proposed while a goal goes on, so a proposal that blocks it is a plan.
  const label = state === "proposal" && status === "blocked" ? "plan proposed" : undefined;
  const shipping = standing?.shipping && badge(toneOfShipping(standing), standing.shipping);
  return [
    // Beside a grade, a green "complete" would say more than the grade does.
    state === "complete" ? !shipping && badge("aborted", state) : state && badge(state, label),
    shipping,
    isGraded && badge(toneOfGrade(grade, changedBy), grade),
    changedBy && badge("paused", `⚠ ${CHANGED_BY[changedBy]}`),
    warnings > 0 && badge("paused", `⚠ ${count(warnings, "warning")}`),
  ];
}
