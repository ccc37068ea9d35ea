/**
 * Ignores a tap on a button that the user cannot have aimed at: a button that has just appeared or moved, and any
 * button right after a press, when the next request or the opposite control is about to take the same spot.
 */

const SETTLE_MS = 900;
/** The next request can look so like the last that the user thinks the tap was lost, and taps again a second later. */
const AFTER_PRESS_MS = 1500;
let pressedAt = -Infinity;

/** @typedef {{ onScreen: string, layout: string }} Spot */
/** @type {WeakMap<Element, Spot>} */
const spots = new WeakMap();
/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();
/**
 * A height can change while no element does, as when a diff is laid out. Left unseen until the user next scrolls, that
 * would look as if the page had moved the button.
 */
const resizes = new ResizeObserver(survey);

/**
 * Marks a button whose press has consequences.
 * @param {HTMLElement} button
 */
export function guarded(button) {
  button.classList.add("guarded");
  hold(button);
  return button;
}

export function watchTaps() {
  const changes = { childList: true, subtree: true, attributeFilter: ["hidden", "open", "class"] };
  new MutationObserver(survey).observe(document.body, changes);
  for (const type of ["scroll", "resize", "load"]) addEventListener(type, survey, { capture: true, passive: true });
  // The page may have changed while nobody was looking.
  document.addEventListener("visibilitychange", holdAll);

  let beganTooEarly = false;
  /** @param {Event} event */
  const isTooEarly = (event) => {
    survey();
    return buttonOf(event)?.ariaDisabled === "true";
  };
  addEventListener("pointerdown", (event) => (beganTooEarly = isTooEarly(event)), true);
  addEventListener("keydown", (event) => (beganTooEarly = event.repeat), true);
  /** @param {Event} event */
  const onClick = (event) => {
    if (!buttonOf(event)) return;
    if (beganTooEarly || isTooEarly(event)) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      pressedAt = performance.now();
      holdAll();
    }
    beganTooEarly = false;
  };
  addEventListener("click", onClick, true);
}

/** @param {Event} event */
const buttonOf = ({ target }) => (target instanceof Element ? target.closest(".guarded") : null);

const allButtons = () => document.querySelectorAll(".guarded:enabled");

function holdAll() {
  for (const button of allButtons()) hold(button);
}

/** @param {Element} button */
function hold(button) {
  // Unlike `disabled`, `aria-disabled` keeps the focus.
  button.ariaDisabled = "true";
  clearTimeout(timers.get(button));
  const release = () => button.removeAttribute("aria-disabled");
  const holdMs = Math.max(SETTLE_MS, pressedAt + AFTER_PRESS_MS - performance.now());
  timers.set(button, window.setTimeout(release, holdMs));
}

function survey() {
  for (const button of allButtons()) {
    const [before, now] = [spots.get(button), spotOf(button)];
    spots.set(button, now);
    if (!before) for (const outer of ancestorsOf(button)) resizes.observe(outer);
    // A button that only the user's own scrolling has moved is where the user expects it.
    if (before?.onScreen !== now.onScreen && before?.layout !== now.layout) hold(button);
  }
}

/**
 * A button's position on the screen, and its layout apart from scrolling.
 * @param {Element} button
 * @returns {Spot}
 */
function spotOf(button) {
  const { x, y, width } = button.getBoundingClientRect();
  let top = y;
  const heights = [];
  for (const outer of ancestorsOf(button)) {
    top += outer.scrollTop;
    heights.push(outer.scrollHeight);
  }
  return { onScreen: [x, y, width].map(Math.round).join(), layout: [x, top, width, ...heights].map(Math.round).join() };
}

/** @param {Element} node */
function* ancestorsOf(node) {
  for (let outer = node.parentElement; outer; outer = outer.parentElement) yield outer;
}
