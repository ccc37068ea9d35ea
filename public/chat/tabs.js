import { byId, draw, element } from "../lib/dom.js";
import { linkTo } from "../lib/place.js";

/** @import { Place } from "../lib/place.js" */
/** @import { Subject } from "./page.js" */

/** Each tab's name in the address, its label, and the id of its panel. */
const TABS = [
  { name: "review", label: "Review", panel: "review" },
  { name: "turns", label: "Turns", panel: "trace" },
  { name: "messages", label: "Messages", panel: "conversation" },
  { name: "details", label: "Details", panel: "details" },
  { name: "earlier", label: "Earlier", panel: "earlier-goals" },
];

/** On a wide screen the messages have a column of their own, as in `styles/frame.css`. */
const wide = matchMedia("(width >= 1200px)");

/**
 * @param {Place} place
 * @param {AbortSignal} signal
 * @param {() => void} onChange
 */
export function createTabs(place, signal, onChange) {
  const bar = byId("tabs");
  let wanted = place.tab;
  /** @type {string[]} */
  let offered = [];

  /** Returns the name of the tab that is now shown. */
  function render() {
    const tabs = TABS.filter(({ name }) => offered.includes(name) && !(wide.matches && name === "messages"));
    const shown = (tabs.find(({ name }) => name === wanted) ?? tabs.find(({ name }) => name !== "review"))?.name;
    const links = () => tabs.length > 1 && tabs.map(({ name, label }) => linkOf(name, label, name === shown));
    draw(bar, [tabs, shown], links);
    for (const { name, panel } of TABS) {
      const isHidden = name !== shown && !(wide.matches && name === "messages" && offered.includes(name));
      if (byId(panel).hidden !== isHidden) byId(panel).hidden = isHidden;
    }
    return shown;
  }

  /** @type {(name: string, label: string, isShown: boolean) => HTMLElement} */
  function linkOf(name, label, isShown) {
    const href = linkTo({ ...place, tab: name });
    /** @param {Event} event */
    const onclick = (event) => {
      // Tabs add no history entries, so Back leads to the list however many tabs were viewed.
      event.preventDefault();
      history.replaceState(null, "", href);
      show(name);
    };
    return element("a", { href, onclick, ariaCurrent: isShown ? "page" : null }, label);
  }

  /** @param {string | undefined} name */
  function show(name) {
    wanted = name ?? wanted;
    const shown = render();
    // The tab bar is sticky, so after a long panel the page may be scrolled far past the bar's normal position.
    const top = byId("banner").getBoundingClientRect().bottom - bar.getBoundingClientRect().top;
    if (shown === "messages") byId("conversation").scrollIntoView({ block: "end" });
    else if (top < 0 && bar.hasChildNodes()) scrollBy(0, top);
    onChange();
  }

  /** @param {Subject | undefined} subject Undefined if the chat does not exist yet. */
  function update(subject) {
    const isFirst = offered.length === 0;
    const hasGoal = subject?.goal || subject?.earlier;
    offered = [
      "messages",
      ...(hasGoal ? ["review", "turns"] : []),
      ...(subject ? ["details"] : []),
      ...(subject?.chat.earlier.length ? ["earlier"] : []),
    ];
    // The first tab is picked only once, so that a change in the goal does not switch tabs under the reader.
    wanted ??= firstTab(subject);
    const shown = render();
    if (isFirst) onChange();
    return shown;
  }

  wide.addEventListener("change", () => show(wanted), { signal });
  return { show, update };
}

/** @param {Subject | undefined} subject */
function firstTab(subject) {
  if (subject?.earlier || subject?.goal?.status === "complete" || subject?.goal?.proof) return "review";
  return !subject?.goal || subject.chat.need?.kind === "blocked" ? "messages" : "turns";
}
