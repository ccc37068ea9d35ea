/**
 * Where a button is. Each part is a text that serves only to be compared with an earlier one.
 * @typedef {object} Spot
 * @property {string} onScreen Its place on the glass, which zoom and a phone's keyboard change too.
 * @property {string} exposure Whether a finger would reach its upper and its lower edge.
 * @property {string} layout Its place in the page and the heights around it, which scrolling leaves as they are.
 */

/**
 * @param {HTMLElement} button
 * @returns {Spot}
 */
export function spotOf(button) {
  const { x, y, width, height } = button.getBoundingClientRect();
  const { offsetLeft = 0, offsetTop = 0, scale = 1, height: shownHeight = innerHeight } = visualViewport ?? {};
  /** @param {number} level */
  const isExposed = (level) =>
    level < offsetTop + shownHeight && button.contains(document.elementFromPoint(x + width / 2, level));
  return {
    onScreen: [x - offsetLeft, y - offsetTop, width, height].map((length) => Math.round(length * scale)).join(),
    exposure: [y + 2, y + height - 2].map(isExposed).join(),
    layout: [button, ...ancestorsOf(button)].map((node) => [node.offsetLeft, node.offsetTop, node.scrollHeight]).join(),
  };
}

/** @param {Element} node */
export function* ancestorsOf(node) {
  for (let outer = node.parentElement; outer; outer = outer.parentElement) yield outer;
}
