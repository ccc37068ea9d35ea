import { element, fill, whenNear } from "./dom.js";
import { count, revealed } from "./format.js";
import { filesIn, linesIn } from "./patch.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{ path: string, kind: string, added: number, removed: number }} ChangedFile */

/** Laying out text is what takes time, so only this much is drawn before the user asks for more. */
const BATCH = { lines: 300, files: 100 };
const LINE_LENGTH = { first: 1000, more: 20_000 };
const BATCHES_AT_ONCE = 5;
/** The first files open automatically, up to these totals. */
const OPEN_AT_FIRST = { lines: 300, files: 6 };
/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", "@": "hunk", " ": "same" };

/**
 * A list of files, each of which draws its lines when it is first opened.
 * @template {ChangedFile} File
 * @param {File[]} files
 * @param {(file: File, body: HTMLElement) => void} load
 * @param {Set<string>} [wanted] The paths to open. By default, the first few small files.
 */
export function fileList(files, load, wanted = firstToOpen(files)) {
  const list = element("div.files");
  appendInBatches(list, files.length, BATCH.files, "file", (from, to) =>
    files.slice(from, to).map((file) => fileView(file, load, wanted.has(file.path))),
  );
  return list;
}

/**
 * Shows an already loaded patch, file by file.
 * @param {string} patch
 */
export function patchView(patch) {
  if (!patch.startsWith("diff --git ")) return linesOf(patch);
  return fileList(filesIn(patch), ({ text }, body) => fill(body, linesOf(text)));
}

/**
 * One file's patch, with the number of each line.
 * @param {string} patch
 */
export function linesOf(patch) {
  const lines = linesIn(patch);
  const block = element("div.diff");
  appendInBatches(block, lines.length, BATCH.lines, "line", (from, to) => {
    const some = lines.slice(from, to);
    const batch = element("div.lines");
    batch.style.setProperty("--lines", `${some.length}`);
    const drawLines = () => fill(batch, some.map(lineView));
    if (from === 0) drawLines();
    else {
      // Until the batch is near the viewport, show plain text: it is cheap, and the browser's search finds it.
      batch.append(some.map(({ text }) => text.slice(0, LINE_LENGTH.first)).join("\n"));
      whenNear(batch, drawLines);
    }
    return [batch];
  });
  return block;
}

/** @param {{ text: string, number?: number }} line */
function lineView({ text: line, number }) {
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
  const node = element(`div.${KINDS[line.charAt(0)] ?? "remark"}`, {}, text);
  node.dataset.number = `${number ?? ""}`;
  return node;
}

/**
 * @template {ChangedFile} File
 * @param {File} file
 * @param {(file: File, body: HTMLElement) => void} load
 * @param {boolean} open
 */
function fileView(file, load, open) {
  const { path, kind, added, removed } = file;
  const body = element("div");
  const summary = element(
    "summary",
    {},
    element("span.path", {}, revealed(path).replaceAll("\n", "↵")),
    kind !== "modified" && element("small", {}, kind === "added" ? "new" : kind),
    tally(added, removed),
  );
  const ontoggle = () => {
    if (node.hasAttribute("open") && !body.hasChildNodes()) load(file, body);
    // Closing a long file by its sticky heading would leave the reader far below the file.
    else if (node.getBoundingClientRect().top < 0 && summary.matches(":focus")) node.scrollIntoView();
  };
  const node = element("details.step.file", { open, ontoggle }, summary, body);
  node.dataset.path = path;
  return node;
}

/** @type {(added: number, removed: number) => HTMLElement} */
export function tally(added, removed) {
  const [plus, minus] = [element("ins", {}, `+${added}`), element("del", {}, `−${removed}`)];
  return element("span.tally", {}, added > 0 && plus, " ", removed > 0 && minus);
}

/** @param {ChangedFile[]} files */
function firstToOpen(files) {
  const paths = new Set();
  let room = OPEN_AT_FIRST.lines;
  for (const { path, added, removed } of files) {
    const fits = added + removed <= room || files.length === 1;
    if (!fits || paths.size === OPEN_AT_FIRST.files) continue;
    paths.add(path);
    room -= added + removed;
  }
  return paths;
}

/**
 * Appends the first batch, and buttons for the rest. "Show all" yields between batches, to keep the page responsive.
 * @type {(parent: HTMLElement, total: number, size: number, noun: string,
 *   build: (from: number, to: number) => Node[]) => void}
 */
function appendInBatches(parent, total, size, noun, build) {
  const footer = element("div.row.padded");
  let shown = 0;
  const more = () => {
    footer.before(...build(shown, shown + size));
    shown = Math.min(total, shown + size);
    const left = total - shown;
    /** @type {(name: string, onclick: () => void, label: string) => Child} */
    const button = (name, onclick, label) => element("button", { type: "button", name, onclick }, label);
    fill(
      footer,
      left > 0 && button("more", more, `Show ${count(Math.min(size, left), `more ${noun}`)}`),
      left > size && button("all", all, `Show all ${left.toLocaleString("en")}`),
    );
  };
  const all = () => {
    for (let batch = 0; batch < BATCHES_AT_ONCE && shown < total; batch++) more();
    if (shown < total && parent.isConnected) setTimeout(all);
  };
  parent.append(footer);
  more();
}
