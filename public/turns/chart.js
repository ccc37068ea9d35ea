import { element } from "../lib/dom.js";
import { amount } from "../lib/format.js";
import { nameOf, outcomeOf } from "./turn.js";

/** @import { TurnView } from "./turn.js" */

/** Up to this many bars have room for their numbers on a phone. */
const LABELLED_BARS = 8;

/**
 * A bar for each turn's tokens, which opens that turn.
 * @param {TurnView[]} views
 */
export function barsOf(views) {
  const most = Math.max(1, ...views.map(({ turn }) => turn.tokens));
  const step = Math.ceil(views.length / LABELLED_BARS);
  return views.map(({ turn, node }, index) => {
    const [state, word] = outcomeOf(turn);
    const label = `${nameOf(turn)}: ${amount(turn.tokens)} tokens, ${word}`;
    const onclick = () => {
      node.setAttribute("open", "");
      node.querySelector("summary")?.focus();
    };
    const bar = element(
      `button.bar.is-${state}`,
      { type: "button", name: `bar-${turn.sequence}`, title: label, ariaLabel: label, onclick },
      element("small", {}, (step === 1 || turn.tokens === most) && amount(turn.tokens)),
      element("i"),
      element("small", {}, index % step === 0 && `${turn.number ?? "·"}`),
    );
    bar.style.setProperty("--share", String(turn.tokens / most));
    return bar;
  });
}
