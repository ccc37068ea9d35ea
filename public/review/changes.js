import { isOutage, read } from "../lib/api.js";
import { loadInto, oneAtATime } from "../lib/attempts.js";
import { createChangeList } from "../lib/change-list.js";
import { connection } from "../lib/connection.js";
import { byId } from "../lib/dom.js";

/** @import { ChangedFiles } from "../../src/adapters/web/work-view.ts" */

/**
 * Returns a function that shows a goal's diff.
 * @param {string} chat
 * @param {AbortSignal} signal
 * @param {(since: ChangedFiles["changedSince"]) => void} report Is told which files have changed since the receipt.
 */
export function createChanges(chat, signal, report) {
  const area = byId("changes");
  let [goalId, range, list] = ["", "", createChangeList()];

  async function load() {
    const [goal, shown] = [goalId, list];
    const changes = await read.changes(chat, goal).catch((error) => {
      // What is being read stays until the gateway is back.
      if (!isOutage(error) || !shown.node.isConnected) throw error;
      connection.addEventListener("back", show, { once: true, signal });
    });
    if (!changes || goal !== goalId || signal.aborted) return list.node;
    const { before, after, changedSince } = changes;
    report(changedSince);
    if (range !== before + after) list.update(changes, (part) => read.diff(chat, goal, { before, after, ...part }));
    range = before + after;
    return list.node;
  }
  const show = oneAtATime(() => loadInto(area, load));

  // The user's own edits send no event, and are made while this window is in the background.
  const lookAgain = () => goalId && !document.hidden && area.checkVisibility() && show();
  addEventListener("focus", lookAgain, { signal });
  document.addEventListener("visibilitychange", lookAgain, { signal });

  /** @param {string} id */
  return (id) => {
    if (id !== goalId) {
      [goalId, range, list] = [id, "", createChangeList()];
      area.replaceChildren();
      report(undefined);
    }
    void show();
  };
}
