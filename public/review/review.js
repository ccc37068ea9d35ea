import { controlsOf } from "../chat/buttons.js";
import { read } from "../lib/api.js";
import { byId, draw } from "../lib/dom.js";
import { createChanges } from "./changes.js";
import { gatesOf, inspectionOf, receiptOf } from "./evidence.js";

/** @import { Subject } from "../chat/page.js" */

/**
 * A goal's evidence and its diff, with the decisions that follow from them.
 * @param {string} chat
 * @param {AbortSignal} signal
 */
export function createReview(chat, signal) {
  const showChanges = createChanges(chat);
  let drawnState = "";

  /** @param {Subject} subject */
  async function refresh({ goal, earlier }) {
    const goalId = goal?.id ?? earlier?.summary.id;
    const decided = earlier ? earlier.goal : goal;
    const decisions = decided?.status === "complete" ? decided.controls.filter(({ opensForm }) => !opensForm) : [];
    draw(byId("decisions"), decisions, () => controlsOf(chat, decisions, byId("decision-error")));
    const state = JSON.stringify([goalId, goal?.revision, goal?.rounds, goal?.gates, goal?.verdict, goal?.changes]);
    if (!goalId || state === drawnState) return;
    const review = earlier ?? (await read.review(chat, goalId));
    if (signal.aborted) return;
    drawnState = state;
    const { summary, goal: shown, receipt, inspected } = review;
    draw(byId("receipt"), [summary.id, shown?.status, shown?.verdict, receipt], () => receiptOf(review));
    draw(byId("gates"), [shown?.contract.gates, shown?.gates, shown?.atStart], () => shown && gatesOf(shown));
    draw(byId("inspected"), inspected, () => inspected && inspectionOf(inspected));
    showChanges(goalId);
  }
  /** Forces the next refresh. Files can change while the goal does not, as in the middle of a turn or through /undo. */
  function expire() {
    drawnState = "";
  }
  return { refresh, expire };
}
