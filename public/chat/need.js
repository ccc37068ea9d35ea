import { byId, draw, element, focus } from "../lib/dom.js";
import { dateAndDistance, fromNow, revealed } from "../lib/format.js";
import { markdown } from "../lib/markdown.js";
import { linkTo } from "../lib/place.js";
import { warning } from "../lib/widgets.js";
import { buttonOf } from "./buttons.js";
import { commandIn } from "./presses.js";

/** @import { Need } from "../../src/adapters/web/view.ts" */

/** @typedef {Need["kind"] | "plan"} Topic */

/** @type {Record<Topic, string>} */
const TITLES = {
  approval: "Allow this command?",
  proposal: "The agent proposes new terms",
  plan: "The agent proposes a plan",
  blocked: "It waits for your answer",
  paused: "It paused by itself",
  budget_limited: "It is out of budget",
};

/**
 * What a reply does, where the user may give one instead of pressing a button.
 * @type {Partial<Record<Topic, string>>}
 */
const REPLIES = { blocked: "Write an answer", plan: "Ask for a change" };

/**
 * Shows in full what the chat needs from the user, above the buttons that answer it.
 * @param {string} chat
 * @param {Need | undefined} need
 */
export function showNeed(chat, need) {
  const time = element("small");
  const node = draw(byId("need"), need, () => {
    if (!need) return undefined;
    const { risk, buttons } = need;
    const topic = topicOf(need);
    const reply = REPLIES[topic];
    const answers = buttons.map((button) => buttonOf(chat, button, byId("control-error")));
    return [
      element("h2", {}, TITLES[topic]),
      risk && element("p.muted", {}, `Why it asks: ${risk}`),
      reasonOf(need),
      need.isCut && warning("This is only its start. Messages has all of it."),
      element("div.row", {}, answers, reply && replyButton(chat, reply)),
      time,
    ];
  });
  // Only the time is redrawn as it passes, so the button elements are not replaced.
  const line = node.querySelector("small");
  if (need && line) draw(line, timesOf(need), (text) => text);
}

/**
 * A plan is a proposal that cannot be declined.
 * @param {Need} need
 * @returns {Topic}
 */
function topicOf({ kind, buttons }) {
  const canDecline = buttons.some(({ data }) => commandIn(data).startsWith("/deny"));
  return kind === "proposal" && !canDecline ? "plan" : kind;
}

/** @param {Need} need */
function reasonOf({ kind, reason, isMarkdown }) {
  return isMarkdown ? markdown(reason) : element(kind === "approval" ? "pre" : "p.prose", {}, revealed(reason));
}

/** @param {Need} need */
function timesOf({ since, until }) {
  return `Since ${dateAndDistance(since)}${until && until > Date.now() ? `. It runs out ${fromNow(until)}.` : ""}`;
}

/** @type {(chat: string, label: string) => HTMLElement} */
function replyButton(chat, label) {
  const onclick = () => {
    history.replaceState(null, "", linkTo({ chat, tab: "messages" }));
    // Dispatched synchronously, since a phone opens its keyboard only during the tap.
    dispatchEvent(new Event("hashchange"));
    focus(byId("reply"));
  };
  return element("button", { type: "button", onclick }, label);
}
