import { byId } from "./dom.js";
import { dateOf } from "./format.js";

/** Fires `live` after every answered poll, and before that `back` if the page had lost touch. */
export const connection = new EventTarget();

/** @type {"connecting" | "live" | "lost"} */
let state = "connecting";
/** @type {number | undefined} */
let answeredAt;

export function showLive() {
  const isBack = state !== "live" && answeredAt !== undefined;
  answeredAt = Date.now();
  show("live", "Live");
  if (isBack) connection.dispatchEvent(new Event("back"));
  connection.dispatchEvent(new Event("live"));
}

/** For a page that has not asked in a while, and so does not know. */
export function showConnecting() {
  if (state !== "lost") show("connecting", "Connecting");
}

/** @param {string} reason */
export function showLost(reason) {
  show("lost", "Reconnecting", answeredAt ? `${reason} Last seen ${dateOf(answeredAt)}.` : reason);
}

export function showSignedOut() {
  show("connecting", "");
}

/** @type {(next: typeof state, word: string, explanation?: string) => void} */
function show(next, word, explanation = "") {
  state = next;
  const [light, notice] = [byId("connection"), byId("outage")];
  light.className = { connecting: "is-aborted", live: "is-complete", lost: "is-blocked" }[next];
  // A screen reader would read out even the same words again.
  if (light.textContent !== word) light.textContent = word;
  if (notice.textContent !== explanation) notice.textContent = explanation;
}
