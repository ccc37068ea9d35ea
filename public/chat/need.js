import { byId, draw, element, focus } from "../lib/dom.js";
import { dateAndDistance, fromNow, revealed } from "../lib/format.js";
import { linkTo } from "../lib/place.js";
import { warning } from "../lib/widgets.js";
import { buttonOf } from "./buttons.js";

/** @import { Need } from "../../src/adapters/web/view.ts" */

/** @type {Record<Need["kind"], string>} */
const TITLES = {
  approval: "Allow this command?",
  proposal: "The agent proposes new terms",
  blocked: "It waits for your answer",
  paused: "It paused by itself",
  budget_limited: "It is out of budget",
};

/**
 * Shows in full what the chat needs from the user, above the buttons that answer it.
 * @param {string} chat
 * @param {Need | undefined} need
 */
export function showNeed(chat, need) {
  const time = element("small");
  const node = draw(byId("need"), need, () => {
    if (!need) return undefined;
    const { kind, reason, risk, buttons } = need;
    const answers = buttons.map((button) => buttonOf(chat, button, byId("control-error")));
    return [
      element("h2", {}, TITLES[kind]),
      risk && element("p.muted", {}, `Why it asks: ${risk}`),
      element(kind === "approval" ? "pre" : "p.prose", {}, kind === "blocked" ? reason : revealed(reason)),
      need.isCut && warning("This is only its start. Messages has all of it."),
      element("div.row", {}, answers, kind === "blocked" && replyButton(chat)),
      time,
    ];
  });
  // Only the time is redrawn as it passes, so the button elements are not replaced.
  const line = node.querySelector("small");
  if (need && line) draw(line, timesOf(need), (text) => text);
}

/** @param {Need} need */
function timesOf({ since, until }) {
  return `Since ${dateAndDistance(since)}${until && until > Date.now() ? `. It runs out ${fromNow(until)}.` : ""}`;
}

/** @param {string} chat */
function replyButton(chat) {
  const onclick = () => {
    history.replaceState(null, "", linkTo({ chat, tab: "messages" }));
    // Dispatched synchronously, since a phone opens its keyboard only during the tap.
    dispatchEvent(new Event("hashchange"));
    focus(byId("reply"));
  };
  return element("button", { type: "button", onclick }, "Write an answer");
}
