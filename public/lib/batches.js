import { element, fill } from "./dom.js";
import { count } from "./format.js";

const BATCHES_AT_ONCE = 5;

/**
 * Appends the first batches, and buttons for the rest. "Show all" yields between batches, to keep the page responsive.
 * @param {HTMLElement} parent
 * @param {{ total: number, size: number, noun: string, atLeast?: number }} amounts
 * @param {(from: number, to: number) => Node[]} build
 */
export function appendInBatches(parent, { total, size, noun, atLeast = 0 }, build) {
  const footer = element("div.row.padded");
  let shown = 0;
  /** @type {(name: string, onclick: () => void, label: string) => HTMLElement} */
  const button = (name, onclick, label) => element("button", { type: "button", name, onclick }, label);
  const more = () => {
    footer.before(...build(shown, shown + size));
    shown = Math.min(total, shown + size);
    const left = total - shown;
    fill(
      footer,
      left > 0 && button("more", more, `Show ${count(Math.min(size, left), `more ${noun}`)}`),
      left > size && button("all", all, `Show all ${left.toLocaleString("en")}`),
    );
  };
  const all = () => {
    for (let batch = 0; batch < BATCHES_AT_ONCE && shown < total; batch++) more();
    if (shown < total && parent.isConnected) setTimeout(all);
  };
  parent.append(footer);
  do more();
  while (shown < Math.min(total, atLeast));
}
