/** The heights of the screen, as shares of it, at which to look for what is being read. */
const EYE_LEVELS = [0.4, 0.5, 0.3, 0.6];

/**
 * Runs `change`, and scrolls so that the line or file of `area` that was being read stays where it was on the screen.
 * @param {HTMLElement} area
 * @param {(mark: HTMLElement | undefined) => void} change It must keep `mark` in the page for that.
 */
export function keepingPlace(area, change) {
  const { left, width } = area.getBoundingClientRect();
  const mark = EYE_LEVELS.map((level) => document.elementFromPoint(left + width / 2, innerHeight * level))
    .map((node) => node?.closest("[data-number], .file"))
    .find((node) => node && area.contains(node));
  if (!(mark instanceof HTMLElement)) return change(undefined);
  const { top } = mark.getBoundingClientRect();
  // At the top of the page the banner is in view, and what it comes to say must not be scrolled away.
  const isAtTop = scrollY === 0;
  change(mark);
  if (!mark.isConnected || isAtTop) return;
  const moved = mark.getBoundingClientRect().top - top;
  if (moved !== 0) scrollBy({ top: moved, behavior: "instant" });
}
