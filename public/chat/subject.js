/** @import { Button } from "../../src/adapters/adapter.ts" */
/** @import { Subject } from "./page.js" */

/**
 * The page's goal in short, and how it stands now. An earlier goal's request moves on too, so both come from the chat.
 * @param {Subject} subject
 */
export function stateOfSubject({ chat, earlier }) {
  const goal = earlier ? (chat.earlier.find(({ id }) => id === earlier.summary.id) ?? earlier.summary) : chat.summary;
  return { goal, need: earlier ? undefined : chat.need, standing: goal && chat.standings[goal.id] };
}

/**
 * What takes a complete goal's result towards the base, such as Open PR or Merge.
 * @param {Subject} subject
 * @returns {Button[]}
 */
export function shippingButtons(subject) {
  const { goal, need, standing } = stateOfSubject(subject);
  if (goal?.status !== "complete" || !standing || need) return [];
  const isUntouched = standing.kind === "ended" && !standing.shipping && standing.buttons.length === 0;
  // The digest has no button for work that was set aside, or that an older version completed.
  return isUntouched ? (subject.goal?.controls ?? []).filter(isShip) : standing.buttons;
}

/**
 * The goal's own controls, such as Pause or Request changes.
 * @param {Subject} subject
 */
export const otherControls = ({ goal }) => (goal?.controls ?? []).filter((button) => !isShip(button));

/** @param {Button} button */
const isShip = ({ typed }) => typed === "/ship";

/**
 * The goal is blocked until its doubts are accepted or refused.
 * @param {Subject} subject
 */
export function isInDoubt({ chat, earlier }) {
  return !earlier && chat.need?.kind === "blocked" && chat.goal?.proof !== undefined;
}
