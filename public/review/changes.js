import { isOutage, read } from "../lib/api.js";
import { loadInto, oneAtATime } from "../lib/attempts.js";
import { createChangeList } from "../lib/change-list.js";
import { connection } from "../lib/connection.js";
import { byId, draw } from "../lib/dom.js";
import { count, revealed } from "../lib/format.js";
import { warning } from "../lib/widgets.js";

/** @import { ChangedFiles } from "../../src/adapters/web/work-view.ts" */

/**
 * Returns a function that shows a goal's diff, and says whether the folder has changed since its receipt.
 * @param {string} chat
 * @param {AbortSignal} signal
 */
export function createChanges(chat, signal) {
  const [area, notice] = [byId("changes"), byId("stale")];
  let [goalId, range, list] = ["", "", createChangeList()];

  async function load() {
    const [goal, shown] = [goalId, list];
    const changes = await read.changes(chat, goal).catch((error) => {
      // What is being read stays until the gateway is back.
      if (!isOutage(error) || !shown.node.isConnected) throw error;
      connection.addEventListener("back", show, { once: true, signal });
    });
    if (!changes || goal !== goalId) return list.node;
    const { before, after, changedSince } = changes;
    draw(notice, changedSince, (since) => since && staleWarning(since));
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
      draw(notice, undefined, () => undefined);
    }
    void show();
  };
}

/** @param {NonNullable<ChangedFiles["changedSince"]>} since */
function staleWarning({ paths, total }) {
  const more = total > paths.length ? `, and ${count(total - paths.length, "more file")}` : "";
  const names = revealed(paths.join(", ")) + more;
  return warning(`This receipt is not of the folder as it is now. Changed since it was checked: ${names}.`);
}
