import { read } from "../lib/api.js";
import { arrange, byId, draw, element, focus } from "../lib/dom.js";
import { currentPlace, linkTo } from "../lib/place.js";
import { createRow } from "./row.js";

/** @import { Answers, Filter } from "../../src/adapters/web/view.ts" */

const PAGE = 50;
/** @type {[Filter, string, string][]} */
const FILTERS = [
  ["all", "All", "No goals yet. Start one with New goal, or send /goal in any chat."],
  ["needs", "Needs you", "Nothing needs you."],
  ["running", "Running", "No goal is running."],
];

/**
 * The digest of all chats. A row's element is made once, so it keeps the focus while it changes or moves.
 * @param {() => void} poll Triggers a poll, which calls `refresh`.
 */
export function createList(poll) {
  /** @type {Map<string, ReturnType<typeof createRow>>} */
  let rows = new Map();
  /** @type {Map<string, HTMLElement>} */
  const headings = new Map();
  /** @type {{ filter: Filter, offset: number }} */
  let view = { filter: FILTERS.find(([name]) => name === sessionStorage.getItem("filter"))?.[0] ?? "all", offset: 0 };
  /** @type {HTMLElement | undefined} */
  let lastOpen;
  /** @type {string | undefined} */
  let openChat;
  let scrolled = 0;

  /** @param {typeof view} next */
  function change(next) {
    view = next;
    sessionStorage.setItem("filter", view.filter);
    poll();
  }

  /** @param {Answers["chats"]} answer */
  function show({ chats, counts, next }) {
    const known = rows;
    rows = new Map();
    const items = chats.flatMap((entry) => {
      const key = `${entry.id} ${entry.key}`;
      const row = known.get(key) ?? createRow();
      rows.set(key, row);
      row.show(entry);
      const { heading = "" } = entry;
      const title = headings.get(heading) ?? element("li.heading", {}, element("h3", {}, heading));
      headings.set(heading, title);
      return [title, row.node];
    });
    arrange(byId("goals"), [...new Set(items)]);
    markOpen(openChat);
    draw(byId("filters"), [view.filter, counts], () =>
      FILTERS.map(([name, label]) => filterButton(name, label, counts)),
    );
    byId("no-goals").textContent = chats.length > 0 ? "" : (FILTERS.find(([name]) => name === view.filter)?.[2] ?? "");
    byId("previous-goals").hidden = view.offset === 0;
    byId("next-goals").hidden = next === null;
    document.title = counts.needs > 0 ? `(${counts.needs}) Goalpost` : "Goalpost";
    draw(byId("needs-count"), counts.needs, (needs) => needs > 0 && `${needs} ${needs > 1 ? "need" : "needs"} you`);
  }

  /** @type {(name: Filter, label: string, counts: Answers["chats"]["counts"]) => HTMLElement} */
  function filterButton(name, label, counts) {
    const onclick = () => change({ filter: name, offset: 0 });
    const properties = { type: "button", name, ariaPressed: `${name === view.filter}`, onclick };
    const number = element(name === "needs" && counts.needs > 0 ? "b.urgent" : "b", {}, `${counts[name]}`);
    return element("button", properties, label, " ", number);
  }

  /**
   * A chat can have several entries, and the address says which of them is open.
   * @param {string | undefined} chat
   */
  function markOpen(chat) {
    openChat = chat;
    const { goal } = currentPlace();
    const links = [...rows.values()].map(({ link }) => link);
    const open = chat ? links.find((link) => link.getAttribute("href") === linkTo({ chat, goal })) : undefined;
    for (const link of links) link.ariaCurrent = link === open ? "page" : null;
    if (chat) lastOpen = open;
  }

  /** @param {number} step */
  function turnPage(step) {
    change({ ...view, offset: Math.max(0, view.offset + step) });
    focus(byId("goals-title"));
    byId("goals-title").scrollIntoView({ block: "end" });
  }
  byId("previous-goals").onclick = () => turnPage(-PAGE);
  byId("next-goals").onclick = () => turnPage(PAGE);

  return {
    markOpen,
    async refresh() {
      const asked = view;
      const answer = await read.chats({ ...asked, limit: PAGE, by: "entry" });
      if (asked !== view) return;
      if (answer.chats.length === 0 && view.offset > 0) change({ ...view, offset: 0 });
      else show(answer);
    },
    /** Saves the scroll position, which a phone loses when it hides the list behind a chat. */
    notePlace() {
      scrolled = scrollY;
    },
    /** @param {string} chat */
    returnTo(chat) {
      scrollTo(0, scrolled);
      const own = [...rows].find(([key]) => key.startsWith(`${chat} `))?.[1].link;
      focus(lastOpen?.isConnected ? lastOpen : (own ?? byId("goals-title")));
    },
  };
}
