import { element } from "../lib/dom.js";
import { count, revealed } from "../lib/format.js";
import { toneOfGrade } from "../lib/standing.js";
import { section, warning } from "../lib/widgets.js";
import { criteriaOf } from "./evidence.js";

/** @import { GoalView, Review, Standing } from "../../src/adapters/web/view.ts" */
/** @typedef {import("../../src/adapters/web/work-view.ts").ChangedFiles["changedSince"]} ChangedSince */

const SYMBOLS = { proven: "✓", unproven: "–", doubtful: "!", failed: "✗" };
const CHANGED_BY = {
  undo: "/undo has changed the folder since. This receipt is of the work as it was before that.",
  message: "The agent has changed files for your messages since. This receipt does not cover those changes.",
  unknown: "This receipt is not of the folder as it is now.",
};

/**
 * The grade, and all that speaks against it. For an unfinished goal, the judge's latest verdict.
 * @type {(review: Review, standing: Standing | undefined, since: ChangedSince) => HTMLElement}
 */
export function gradeOf({ goal, receipt, summary }, standing, since) {
  if (!goal) return section("Receipt", element("p.muted", {}, "This goal's receipt is missing from the chat's log."));
  if (!receipt) return lackOfGrade(goal, standing);
  const { grade = "unproven" } = summary;
  const changedBy = summary.changedBy ?? (since && "unknown");
  // Matches the grade's name at the start of the receipt's sentence, as in `Proven: a check fails`.
  const meaning = receipt.grade.replace(/^\w+(:|, and) /, "").replace(/:$/, ".");
  return element(
    `section.card.stack.grade.is-${toneOfGrade(grade, changedBy)}`,
    { ariaLabel: "Grade" },
    element(
      "header",
      {},
      element("b.seal", { ariaHidden: "true" }, SYMBOLS[grade]),
      element("h2", {}, capitalised(grade), changedBy && ", when it was checked"),
      element("p.muted", {}, capitalised(meaning)),
    ),
    changedBy && warning(CHANGED_BY[changedBy] + namesOf(since)),
    receipt.warnings.map((sentence) =>
      element("div.warning-with-lines", {}, warning(sentence), excerptOf(receipt, sentence)),
    ),
  );
}

/** @param {ChangedSince} since */
function namesOf(since) {
  if (!since) return "";
  const { paths, total } = since;
  const more = total > paths.length ? `, and ${count(total - paths.length, "more file")}` : "";
  return ` What differs: ${revealed(paths.join(", "))}${more}.`;
}

/**
 * The rest of the receipt: why the judge agreed, and the notes.
 * @param {Review} review
 */
export function findingsOf({ goal, receipt }) {
  if (!goal || !receipt) return undefined;
  const parts = [
    goal.status === "complete" && element("p.prose", {}, element("strong", {}, "Goal achieved: "), goal.reason),
    goal.verdict && criteriaOf(goal.verdict, goal),
    ...receipt.notes.flatMap((note) => [element("p.muted", {}, note), excerptOf(receipt, note)]),
  ];
  return parts.some(Boolean) && section("Receipt", parts);
}

/** @type {(goal: GoalView, standing: Standing | undefined) => HTMLElement} */
function lackOfGrade(goal, standing) {
  const { verdict } = goal;
  const { request } = standing ?? {};
  const latest = verdict ? `Not done. The judge last said: ${verdict.reason}` : "Not done, and not judged yet.";
  return section(
    "No grade yet",
    element("p.prose", {}, latest),
    request &&
      element(
        "p.muted",
        {},
        `An earlier receipt, and pull request #${request.number}, do not cover the work as it is now.`,
      ),
    verdict && criteriaOf(verdict, goal),
  );
}

/** @type {(receipt: NonNullable<Review["receipt"]>, sentence: string) => HTMLElement | undefined} */
function excerptOf({ lines }, sentence) {
  const rows = lines[sentence]?.split("\n").map((line) => {
    const kind = line.startsWith("+ ") ? "added" : line.startsWith("- ") ? "removed" : "hunk";
    return element(`div.${kind}`, {}, revealed(line));
  });
  return rows && element("div.excerpt", {}, rows);
}

/** @param {string} text */
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
