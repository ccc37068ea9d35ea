import { appendInBatches } from "./batches.js";
import { linesOf } from "./diff-lines.js";
import { element, fill } from "./dom.js";
import { revealed } from "./format.js";
import { filesIn } from "./patch.js";

/** @typedef {{ path: string, oldPath?: string, kind: string, added: number, removed: number }} ChangedFile */

export const FILES_AT_ONCE = 100;
/** The first files open automatically, up to these totals. */
const OPEN_AT_FIRST = { lines: 300, files: 6 };

/**
 * Shows an already loaded patch, file by file.
 * @param {string} patch
 */
export function patchView(patch) {
  if (!patch.startsWith("diff --git ")) return linesOf(patch);
  const [files, list] = [filesIn(patch), element("div.files")];
  const open = firstToOpen(files);
  appendInBatches(list, { total: files.length, size: FILES_AT_ONCE, noun: "file" }, (from, to) =>
    files
      .slice(from, to)
      .map((file) => fileView(file, open.has(file.path), (body) => fill(body, linesOf(file.text))).node),
  );
  return list;
}

/**
 * A file that draws its lines when it is first opened.
 * @param {ChangedFile} file
 * @param {boolean} open
 * @param {(body: HTMLElement) => void} load
 */
export function fileView(file, open, load) {
  const [summary, body] = [element("summary", {}, headingOf(file)), element("div")];
  const ontoggle = () => {
    if (node.hasAttribute("open") && !body.hasChildNodes()) load(body);
    // Closing a long file by its sticky heading would leave the reader far below the file.
    else if (node.getBoundingClientRect().top < 0 && summary.matches(":focus")) node.scrollIntoView();
  };
  const node = element("details.step.file", { open, ontoggle }, summary, body);
  node.dataset.path = file.path;
  return { node, summary, body };
}

/** @param {ChangedFile} file */
export function headingOf({ path, oldPath, kind, added, removed }) {
  const name = revealed(oldPath ? `${oldPath} → ${path}` : path).replaceAll("\n", "↵");
  return [
    element("span.path", {}, name),
    kind !== "modified" && element("small", {}, kind === "added" ? "new" : kind),
    tally(added, removed),
  ];
}

/** @type {(added: number, removed: number) => HTMLElement} */
export function tally(added, removed) {
  const [plus, minus] = [element("ins", {}, `+${added}`), element("del", {}, `−${removed}`)];
  return element("span.tally", {}, added > 0 && plus, " ", removed > 0 && minus);
}

/** @param {ChangedFile[]} files */
export function firstToOpen(files) {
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
