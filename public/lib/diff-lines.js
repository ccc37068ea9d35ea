import { appendInBatches } from "./batches.js";
import { element, fill, whenNear } from "./dom.js";
import { count, revealed } from "./format.js";
import { linesIn, placeAfterChange } from "./patch.js";

/** @typedef {ReturnType<typeof linesIn>} Lines */

/** Laying out text is what takes time, so only this many lines are drawn before the user asks for more. */
const BATCH = 300;
const LINE_LENGTH = { first: 1000, more: 20_000 };
/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", "@": "hunk", " ": "same" };

/** @type {WeakMap<Element, { lines: Lines, index: number }>} */
const places = new WeakMap();

/**
 * One file's patch, with the number of each line.
 * @param {string} patch
 * @param {HTMLElement} [earlier] Holds the file's earlier patch. As many lines are shown again.
 * @param {HTMLElement} [mark] The line of that patch which is being read. The element moves to that line's new place.
 */
export function linesOf(patch, earlier, mark) {
  const lines = linesIn(patch);
  const was = mark && places.get(mark);
  const marked = was && placeAfterChange(was.lines, was.index, lines);
  const atLeast = Math.max((earlier?.querySelectorAll(".lines").length ?? 0) * BATCH, (marked ?? 0) + BATCH / 2);
  /** @type {(line: Lines[number], index: number) => HTMLElement} */
  const viewOf = (line, index) => {
    const node = drawLine(mark && index === marked ? mark : element("div"), line);
    places.set(node, { lines, index });
    return node;
  };
  const block = element("div.diff");
  appendInBatches(block, { total: lines.length, size: BATCH, noun: "line", atLeast }, (from, to) => {
    const some = lines.slice(from, to);
    const batch = element("div.lines");
    batch.style.setProperty("--lines", `${some.length}`);
    const drawLines = () =>
      fill(
        batch,
        some.map((line, offset) => viewOf(line, from + offset)),
      );
    // The lines around the reader need their true height at once, or they would move when they get it.
    const isRead = marked !== undefined && marked > from - BATCH && marked < to + BATCH;
    if (isRead) batch.style.contentVisibility = "visible";
    if (from === 0 || isRead) drawLines();
    else {
      // Until the batch is near the viewport, show plain text: it is cheap, and the browser's search finds it.
      batch.append(some.map(({ text }) => text.slice(0, LINE_LENGTH.first)).join("\n"));
      whenNear(batch, drawLines);
    }
    return [batch];
  });
  return block;
}

/** @type {(node: HTMLElement, line: Lines[number]) => HTMLElement} */
function drawLine(node, { text: line, number }) {
  const text = element("span");
  /** @param {number} length */
  const show = (length) => {
    const onclick = () => show(length + LINE_LENGTH.more);
    const rest = line.length - length;
    const more =
      rest > 0 &&
      element("button.link", { type: "button", name: "rest", onclick }, `… ${count(rest, "more character")}`);
    fill(text, revealed(line.slice(0, length)), more);
  };
  show(LINE_LENGTH.first);
  node.className = KINDS[line.charAt(0)] ?? "remark";
  node.dataset.number = `${number ?? ""}`;
  node.replaceChildren(text);
  return node;
}
