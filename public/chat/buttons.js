import { openGoalForm } from "../forms/new-goal.js";
import { openRevision } from "../forms/revision.js";
import { send } from "../lib/api.js";
import { attempt } from "../lib/attempts.js";
import { element } from "../lib/dom.js";
import { inlineMarkdown } from "../lib/markdown.js";
import { linkTo } from "../lib/place.js";
import { guarded } from "../lib/taps.js";

/** @import { Button } from "../../src/adapters/adapter.ts" */

/**
 * One of the gateway's buttons. If the page has a form or tab for the button's command, the button opens that instead.
 * @param {string} chat
 * @param {Button} button
 * @param {HTMLElement} complaint
 */
export function buttonOf(chat, { label, data, opensForm }, complaint) {
  // A question's option may have a label that reads like a command, so go by the button's data.
  const [goal = "", command] = data.split("|");
  const isOption = command?.startsWith("#");
  const node = element("button", { type: "button", value: data }, isOption ? inlineMarkdown(label) : label);
  if (opensForm) node.onclick = () => openGoalForm(chat);
  else if (command === "/revise") node.onclick = () => openRevision(chat, goal);
  else if (command === "/diff") node.onclick = () => location.assign(linkTo({ chat, goal, tab: "review" }));
  else guarded(node).onclick = () => attempt(node, complaint, () => send(chat, { button: data }));
  if (command === "/ship") node.classList.add("primary");
  return node;
}

/**
 * A goal's controls, except Diff, which the Review tab replaces. Names keep the focus as Pause becomes Resume.
 * @type {(chat: string, controls: Button[], complaint: HTMLElement) => HTMLElement[]}
 */
export function controlsOf(chat, controls, complaint) {
  return controls
    .filter(({ typed }) => typed !== "/diff")
    .map((control, index) => Object.assign(buttonOf(chat, control, complaint), { name: `control-${index}` }));
}
