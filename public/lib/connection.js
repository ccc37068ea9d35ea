import { byId } from "./dom.js";
import { dateOf } from "./format.js";

/** Fires `live` after every answered poll, preceded by `back` if the page was not live before. */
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

/** For a page that has not polled in a while, so that the connection's state is unknown. */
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
  // A screen reader announces any write to these elements, even of unchanged text.
  if (light.textContent !== word) light.textContent = word;
  if (notice.textContent !== explanation) notice.textContent = explanation;
}
