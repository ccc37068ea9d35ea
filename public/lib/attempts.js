import { isOutage, messageOf } from "./api.js";
import { complain } from "./complaints.js";
import { connection } from "./connection.js";
import { element, fill } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * Runs a button's action, and resolves to whether it worked. If it did not, `complaint` says why.
 * @param {HTMLElement} button
 * @param {HTMLElement} complaint
 * @param {() => Promise<unknown>} act
 */
export async function attempt(button, complaint, act) {
  if (button.ariaBusy) return false;
  // Unlike `disabled`, `aria-busy` keeps the focus.
  button.ariaBusy = "true";
  complaint.replaceChildren();
  try {
    await act();
    return true;
  } catch (error) {
    complain(complaint, button, error);
    return false;
  } finally {
    button.ariaBusy = null;
  }
}

/**
 * Fills `node` with the result of `load`, or with the error. A load that an outage broke is retried after the outage.
 * @param {HTMLElement} node
 * @param {() => Promise<Child | Child[]>} load
 */
export async function loadInto(node, load) {
  if (!node.hasChildNodes()) node.append(element("p.muted.padded", {}, "Loading…"));
  try {
    fill(node, await load());
  } catch (error) {
    const again = () => node.isConnected && loadInto(node, load);
    const retry = isOutage(error) && element("button", { type: "button", onclick: again }, "Try again");
    fill(node, element("p.muted.padded.row", {}, messageOf(error), retry));
    if (retry) connection.addEventListener("back", () => retry.isConnected && again(), { once: true });
  }
}

/**
 * Returns a function that runs `work`, never twice at once. Calls made during a run share one more run.
 * @param {() => Promise<void>} work
 */
export function oneAtATime(work) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}
