import { isOutage, messageOf } from "./api.js";
import { connection } from "./connection.js";
import { element, fill } from "./dom.js";
import { markdown } from "./markdown.js";

const IS_BACK = "The gateway answers again, but may have missed that. Try again; it will not run twice.";
/** A refusal often comes with the very change that ends it, and must still be read. */
const READING_MS = 5000;

/** Fires `change` when the open chat's goal, or what the chat needs, is no longer the same. */
const subject = new EventTarget();

export const endRefusals = () => subject.dispatchEvent(new Event("change"));

/**
 * Shows in `place` why a button's action failed, for as long as that is true. It ends when the button is gone or spent,
 * and when the user edits the button's form. A refusal also ends with the state of the goal that caused it.
 * @type {(place: HTMLElement, button: HTMLElement, error: unknown) => void}
 */
export function complain(place, button, error) {
  const isGone = () => !button.isConnected || button.matches(":disabled, [hidden]");
  // Advice to try again must never stand under the button that has taken this one's place.
  if (isOutage(error) && isGone()) return;
  const words = element("div", {}, markdown(messageOf(error)));
  place.replaceChildren(words);

  const watching = new AbortController();
  const { signal } = watching;
  const readAt = performance.now() + READING_MS;
  const end = () => {
    watching.abort();
    if (isOutage(error)) return words.remove();
    if (isGone()) words.prepend(element("b", {}, `About your press of “${button.textContent}”:`));
    setTimeout(() => words.remove(), readAt - performance.now());
  };
  const changes = new MutationObserver(() => (isGone() || !words.isConnected) && end());
  changes.observe(document.body, { childList: true, subtree: true, attributeFilter: ["disabled", "hidden"] });
  signal.addEventListener("abort", () => changes.disconnect());
  // A dialog's refusal says what to correct, so it stays while the user does that.
  const isInDialog = button.closest("dialog") !== null;
  if (isOutage(error) || !isInDialog) button.closest("form")?.addEventListener("input", end, { signal });
  const onLive = () => fill(words, element("p.muted", {}, IS_BACK));
  if (isOutage(error)) connection.addEventListener("live", onLive, { signal, once: true });
  else if (!isInDialog) subject.addEventListener("change", end, { signal });
  if (isGone()) end();
}
