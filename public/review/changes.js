import { read } from "../lib/api.js";
import { loadInto, oneAtATime } from "../lib/attempts.js";
import { fileList, linesOf, tally } from "../lib/diff.js";
import { byId, element } from "../lib/dom.js";
import { count } from "../lib/format.js";

/** @import { ChangedFiles } from "../../src/adapters/web/work-view.ts" */

/**
 * Returns a function that shows a goal's diff. Only the names are fetched at first, and a file's lines when it opens.
 * @param {string} chat
 */
export function createChanges(chat) {
  const area = byId("changes");
  /** @type {{ goalId: string, range: string, node: HTMLElement } | undefined} */
  let shown;
  /** @type {Promise<unknown>} */
  let lastFetch = Promise.resolve();

  /**
   * Fetches one file at a time, and skips files whose list is no longer shown. A browser has six connections to a host,
   * so after Open all the poll would otherwise wait behind every file and report an outage.
   * @type {(body: HTMLElement, ask: () => Promise<{ diff: string }>) => Promise<{ diff: string }>}
   */
  function queueFetch(body, ask) {
    const isWanted = () => area.isConnected && shown?.node.contains(body);
    const answer = lastFetch.then(() => (isWanted() ? ask() : { diff: "" }));
    lastFetch = answer.catch(() => {});
    return answer;
  }

  /** @type {(goalId: string, changes: ChangedFiles) => HTMLElement} */
  function viewOf(goalId, { before, after, files, total }) {
    if (total === 0) return element("p.muted", {}, "No files changed.");
    /** @type {NodeListOf<HTMLElement> | undefined} */
    const open = shown?.goalId === goalId ? area.querySelectorAll(".file[open]") : undefined;
    const wanted = open?.length ? new Set([...open].map(({ dataset }) => dataset.path ?? "")) : undefined;
    /** @type {(file: { path: string }, body: HTMLElement) => void} */
    const load = ({ path }, body) =>
      loadInto(body, async () => {
        const { diff } = await queueFetch(body, () => read.diff(chat, goalId, { before, after, path }));
        return diff ? linesOf(diff) : element("p.muted.padded", {}, "Its contents are not shown.");
      });
    /** @param {"added" | "removed"} kind */
    const sum = (kind) => files.reduce((lines, file) => lines + file[kind], 0);
    const amount =
      total > files.length
        ? `The first ${files.length.toLocaleString("en")} of ${count(total, "file")}`
        : count(total, "file");
    const list = fileList(files, load, wanted);
    const heading = element("p.row", {}, amount, tally(sum("added"), sum("removed")), total > 1 && toggleAll(list));
    return element("div.stack", {}, heading, list);
  }

  let wantedGoal = "";
  const show = oneAtATime(() =>
    loadInto(area, async () => {
      const goalId = wantedGoal;
      const changes = await read.changes(chat, goalId);
      const range = `${goalId} ${changes.before} ${changes.after}`;
      // An unchanged range keeps its element, and so the open files and the scroll position.
      if (shown?.range !== range) shown = { goalId, range, node: viewOf(goalId, changes) };
      return shown.node;
    }),
  );
  /** @param {string} goalId */
  return (goalId) => {
    wantedGoal = goalId;
    void show();
  };
}

/**
 * A button that opens the listed files, or closes them if all are open.
 * @param {HTMLElement} list
 */
function toggleAll(list) {
  const opens = () => list.querySelector(".file:not([open])") !== null;
  const label = () => (opens() ? "Open all" : "Close all");
  const onclick = () => {
    const open = opens();
    for (const file of list.querySelectorAll(".file")) file.toggleAttribute("open", open);
  };
  const button = element("button.toggle-all", { type: "button", name: "toggle-all", onclick }, label());
  list.addEventListener("toggle", () => button.replaceChildren(label()), true);
  return button;
}
