import { isOutage, messageOf } from "./api.js";
import { connection } from "./connection.js";
import { element, fill } from "./dom.js";
import { markdown } from "./markdown.js";

/** @import { Child } from "./dom.js" */

const IS_BACK = "The gateway answers again, but may have missed that. Try again; it will not run twice.";

/**
 * Runs a button's action, and resolves to whether it worked. An outage's error is replaced when the outage ends.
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
    const words = element("div", {}, markdown(messageOf(error)));
    complaint.replaceChildren(words);
    if (isOutage(error)) whenLive(() => words.replaceWith(element("p.muted", {}, IS_BACK)));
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

/** @param {() => void} act */
export function whenLive(act) {
  connection.addEventListener("live", act, { once: true });
}
