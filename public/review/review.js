import { controlsOf } from "../chat/buttons.js";
import { isInDoubt, otherControls, shippingButtons, stateOfSubject } from "../chat/subject.js";
import { read } from "../lib/api.js";
import { byId, draw } from "../lib/dom.js";
import { keepingPlace } from "../lib/reading-place.js";
import { createChanges } from "./changes.js";
import { inspectionOf, stepsOf } from "./evidence.js";
import { gatesOf } from "./gates.js";
import { findingsOf, gradeOf } from "./grade.js";
import { requestOf } from "./request.js";

/** @import { Button } from "../../src/adapters/adapter.ts" */
/** @import { Review, Standing } from "../../src/adapters/web/view.ts" */
/** @import { Subject } from "../chat/page.js" */
/** @import { ChangedSince } from "./grade.js" */

/**
 * A goal's evidence and its diff, with the decisions that follow from them.
 * @param {string} chat
 * @param {AbortSignal} signal
 */
export function createReview(chat, signal) {
  const diff = byId("changes");
  let drawnState = "";
  /** @type {ChangedSince} */
  let changedSince;
  /** The grade is drawn again when the diff's answer says that the folder has changed. */
  let showGrade = () => {};
  const showChanges = createChanges(chat, signal, (since) => {
    changedSince = since;
    keepingPlace(diff, showGrade);
  });

  /** @type {(id: string, buttons: Button[], complaint: string) => void} */
  const showButtons = (id, buttons, complaint) =>
    void draw(byId(id), buttons, () => controlsOf(chat, buttons, byId(complaint)));

  /** @param {Subject} subject */
  function showDecisions(subject) {
    const { goal, need, standing } = stateOfSubject(subject);
    const shipping = shippingButtons(subject);
    const answers = isInDoubt(subject) ? (need?.buttons ?? []) : [];
    const others = goal?.status === "complete" ? otherControls(subject).filter(({ opensForm }) => !opensForm) : [];
    draw(byId("request-state"), standing, () => requestOf(standing, subject.earlier !== undefined));
    byId("request").hidden = !standing?.shipping;
    const mending = standing?.kind === "need" ? others.filter(({ typed }) => typed === "/revise") : [];
    showButtons("request-buttons", [...shipping, ...mending], "request-error");
    showButtons("doubt-buttons", answers, "doubt-error");
    showButtons("decisions", [...answers, ...shipping, ...others], "decision-error");
  }

  /** @type {(review: Review, standing: Standing | undefined) => void} */
  function showEvidence(review, standing) {
    const { goal, summary, receipt, tests, inspected } = review;
    const told = [summary.id, goal?.status, goal?.verdict, receipt];
    showGrade = () =>
      void draw(byId("grade"), [told, summary.changedBy, changedSince, standing?.request?.url], () =>
        gradeOf(review, standing, changedSince),
      );
    showGrade();
    draw(byId("gates"), [tests, goal?.contract.gates, goal?.gates, goal?.atStart, !receipt], () => gatesOf(review));
    draw(byId("steps"), goal?.plan, () => goal && stepsOf(goal));
    draw(byId("receipt"), told, () => findingsOf(review));
    draw(byId("inspected"), inspected, () => inspected && inspectionOf(inspected));
  }

  /** @param {Subject} subject */
  async function refresh(subject) {
    const { goal, earlier } = subject;
    const { goal: summary, standing } = stateOfSubject(subject);
    if (!summary) return;
    const state = JSON.stringify([summary, standing?.request?.url, goal?.revision, goal?.gates, goal?.verdict]);
    if (state === drawnState) return keepingPlace(diff, () => showDecisions(subject));
    const review = earlier ?? (await read.review(chat, summary.id));
    if (signal.aborted) return;
    drawnState = state;
    // The buttons are drawn together with the evidence, so that none stands below that of an older result.
    keepingPlace(diff, () => {
      showDecisions(subject);
      showEvidence(review, standing);
    });
    showChanges(summary.id);
  }
  /** Forces the next refresh. Files can change while the goal does not, as in the middle of a turn or through /undo. */
  function expire() {
    drawnState = "";
  }
  return { refresh, expire };
}
