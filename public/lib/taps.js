/**
 * Ignores a press that the user cannot have aimed.
 *
 * A finger or a mouse aims at a place. So a button takes one only after it has lain still and uncovered for a moment,
 * whatever moved it, unless the user's own scrolling brought it there. A keyboard or a screen reader aims at the button
 * itself, wherever that is, and waits only for a button that is new or that follows a press.
 */

import { ancestorsOf, spotOf } from "./spots.js";

/** @import { Spot } from "./spots.js" */

const SETTLE_MS = 900;
/** The next request can look so like the last that the user thinks the tap was lost, and taps again a second later. */
const AFTER_PRESS_MS = 1500;
/** A swipe glides on after the finger has left. It is over once nothing has scrolled for this long. */
const GLIDE_GAP_MS = 250;
/** The buttons that send or discard something. A chip removes its attachment. */
const ACTING = ":is(.guarded, button[type=submit], button.chip):enabled";
/** Matches the keys that scroll, such as `PageDown`. */
const SCROLL_KEY = /^(Page|Arrow|Home|End| )/;

/** Unlike `disabled`, `aria-disabled` keeps the focus. */
const unread = createHold("aria-disabled");
const moved = createHold("data-moved");
/** @type {WeakMap<Element, Spot>} */
const spots = new WeakMap();
/** A height can change while no element does, as when a diff is laid out. */
const resizes = new ResizeObserver(survey);
let [pressedAt, touchedAt, ownScrollAt] = [-Infinity, -Infinity, -Infinity];
let isKeyRepeating = false;

/**
 * Marks a button whose press has consequences.
 * @param {HTMLElement} button
 */
export function guarded(button) {
  button.classList.add("guarded");
  holdUnread([button]);
  return button;
}

export function watchTaps() {
  watchMoves();
  watchOwnScrolling();
  on(["pointerdown"], ({ timeStamp }) => (touchedAt = timeStamp));
  on(["keydown", "keyup"], (event) => (isKeyRepeating = event instanceof KeyboardEvent && event.repeat));
  addEventListener("click", judge, true);
}

/** @param {MouseEvent} click */
function judge(click) {
  // A move that nothing has reported counts from now, so no way of moving a button can get a tap through.
  survey();
  // From here on, whatever scrolls is the page's answer to this click.
  ownScrollAt = -Infinity;
  const button = click.target instanceof Element && click.target.closest(ACTING);
  if (!button) return;
  // An event's own time is when the finger came down, even if the page was too busy to hear of it then.
  const isUnaimed =
    click.detail > 0
      ? unread.covers(button, touchedAt) || moved.covers(button, touchedAt)
      : unread.covers(button, click.timeStamp) || isKeyRepeating;
  if (isUnaimed) {
    click.preventDefault();
    click.stopPropagation();
  } else if (button.matches(".guarded")) {
    pressedAt = performance.now();
    holdUnread(document.querySelectorAll(".guarded"));
  }
}

/** Notices a move as it happens, so that the wait is over by the time the user has aimed. */
function watchMoves() {
  const changes = { childList: true, subtree: true, attributeFilter: ["hidden", "open", "class", "disabled"] };
  new MutationObserver(survey).observe(document.body, changes);
  on(["scroll", "resize", "load", "transitionend"], survey);
  for (const type of ["scroll", "resize"]) visualViewport?.addEventListener(type, survey);
  // The page may have changed while nobody was looking.
  on(["visibilitychange"], () => holdUnread(document.querySelectorAll(".guarded")));
  // The browser's own pickers cover the page without being part of it.
  on(["change", "cancel"], ({ target }) => {
    if (!(target instanceof Element && target.matches("select, [type=file]"))) return;
    for (const button of actingButtons()) moved.start(button, SETTLE_MS);
  });
}

function watchOwnScrolling() {
  const note = () => (ownScrollAt = performance.now());
  on(["touchmove", "wheel"], note);
  on(["scroll"], () => isOwnScroll() && note());
  on(["keydown", "pointerdown"], (event) => {
    // A mouse may have taken hold of a scroll bar. A finger or another key ends the scrolling.
    const mayScroll = event instanceof KeyboardEvent ? SCROLL_KEY.test(event.key) : isMouse(event);
    if (mayScroll) return note();
    survey();
    ownScrollAt = -Infinity;
  });
}

/** @param {Event} event */
const isMouse = (event) => event instanceof PointerEvent && event.pointerType === "mouse";

const isOwnScroll = () => performance.now() - ownScrollAt < GLIDE_GAP_MS;

const actingButtons = () => [...document.querySelectorAll(ACTING)].filter((node) => node instanceof HTMLElement);

function survey() {
  for (const button of actingButtons()) {
    const [before, now] = [spots.get(button), spotOf(button)];
    spots.set(button, now);
    if (!before) for (const outer of ancestorsOf(button)) resizes.observe(outer);
    const isMoved = before?.onScreen !== now.onScreen;
    const isMovedByUser = isMoved && isOwnScroll() && before?.layout === now.layout;
    if ((isMoved || before?.exposure !== now.exposure) && !isMovedByUser) moved.start(button, SETTLE_MS);
  }
}

/** @param {Iterable<Element>} buttons */
function holdUnread(buttons) {
  for (const button of buttons)
    unread.start(button, Math.max(SETTLE_MS, pressedAt + AFTER_PRESS_MS - performance.now()));
}

/**
 * A wait that a button shows by having `attribute`.
 * @param {string} attribute
 */
function createHold(attribute) {
  /** @type {WeakMap<Element, { until: number, timer: number }>} */
  const holds = new WeakMap();
  return {
    /** @type {(button: Element, ms: number) => void} */
    start(button, ms) {
      clearTimeout(holds.get(button)?.timer);
      button.setAttribute(attribute, "true");
      const timer = window.setTimeout(() => button.removeAttribute(attribute), ms);
      holds.set(button, { until: performance.now() + ms, timer });
    },
    /** @type {(button: Element, time: number) => boolean} */
    covers: (button, time) => time < (holds.get(button)?.until ?? -Infinity),
  };
}

/** @type {(types: string[], listener: (event: Event) => unknown) => void} */
function on(types, listener) {
  for (const type of types) addEventListener(type, listener, { capture: true, passive: true });
}
