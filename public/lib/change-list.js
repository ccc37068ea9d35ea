import { attempt, loadInto } from "./attempts.js";
import { FILES_AT_ONCE, fileView, firstToOpen, headingOf, tally } from "./diff.js";
import { linesOf } from "./diff-lines.js";
import { arrange, element, fill } from "./dom.js";
import { count } from "./format.js";
import { keepingPlace } from "./reading-place.js";

/** @import { ChangedFiles, DiffPart } from "../../src/adapters/web/work-view.ts" */
/** @import { ShownChange, ShownPatch } from "../../src/workspace/checkpoints/types.ts" */
/** @typedef {(part: DiffPart) => Promise<ShownPatch>} FetchDiff */

const CUT_DOWNLOAD = "The download ends at 20 MiB. Download its files one by one, or read it in the folder with git.";
/** Time for the browser to begin saving a download. */
const DOWNLOAD_KEPT_MS = 60_000;

/**
 * Changed files, of which only the names are fetched at first, and a file's lines when it opens. An update keeps what
 * is open and the reader's place.
 */
export function createChangeList() {
  const [heading, list, footer] = [element("div.row"), element("div.files"), element("div.row")];
  const complaint = element("div.error", { role: "alert" });
  const node = element("div.stack", {}, heading, complaint, list, footer);
  const [toggle, saveAll] = [toggleAll(list), downloadButton("Download", () => ({}), complaint)];
  /** @type {Map<string, ReturnType<typeof fileView> & { file: ShownChange }>} */
  let views = new Map();
  /** @type {FetchDiff} */
  let fetchDiff;
  /** @type {Promise<unknown>} */
  let lastFetch = Promise.resolve();

  /**
   * Fetches one file at a time, and skips files that are no longer shown. A browser has six connections to a host, so
   * after Open all the poll would otherwise wait behind every file and report an outage.
   * @type {(path: string, body: HTMLElement) => Promise<ShownPatch | undefined>}
   */
  function queueFetch(path, body) {
    const answer = lastFetch.then(() => (body.isConnected ? fetchDiff(partOf(path)) : undefined));
    lastFetch = answer.catch(() => {});
    return answer;
  }

  /** @param {string} path */
  const partOf = (path) => ({ path, oldPath: views.get(path)?.file.oldPath });

  /** @type {(path: string, body: HTMLElement) => Promise<void>} */
  const load = (path, body) =>
    loadInto(body, async () => {
      const { diff, isCut } = (await queueFetch(path, body)) ?? {};
      if (!diff) return element("p.muted.padded", {}, "Its contents are not shown.");
      const content = element("div");
      keepingPlace(body, (mark) => {
        content.append(...(isCut ? [cutNotice(path)] : []), linesOf(diff, body, mark));
        fill(body, content);
      });
      return content;
    });

  /** @param {string} path */
  function cutNotice(path) {
    const trouble = element("div.error", { role: "alert" });
    const save = downloadButton("Download all of it", () => partOf(path), trouble);
    return element("div.row.padded", {}, element("span.muted", {}, "Only its first MiB is shown."), save, trouble);
  }

  /** @type {(label: string, part: () => DiffPart, trouble: HTMLElement) => HTMLElement} */
  function downloadButton(label, part, trouble) {
    const save = async () => {
      const { path, oldPath } = part();
      const { diff, isCut } = await fetchDiff({ path, oldPath, whole: true });
      const href = URL.createObjectURL(new Blob([diff], { type: "application/octet-stream" }));
      element("a", { href, download: `${path?.split("/").at(-1) ?? "changes"}.diff` }).click();
      setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_KEPT_MS);
      if (isCut) throw new Error(CUT_DOWNLOAD);
    };
    const button = element("button.save-diff", { type: "button", name: "save-diff" }, label);
    button.onclick = () => attempt(button, trouble, save);
    return button;
  }

  /** @type {(file: ShownChange, open: boolean) => ReturnType<typeof fileView> & { file: ShownChange }} */
  function viewOf(file, open) {
    const view = views.get(file.path);
    if (!view) return { ...fileView(file, open, (body) => load(file.path, body)), file };
    if (view.file.version === file.version && view.file.oldPath === file.oldPath) return view;
    fill(view.summary, headingOf(file));
    if (view.node.hasAttribute("open")) void load(file.path, view.body);
    else view.body.replaceChildren();
    return { ...view, file };
  }

  /** @type {(changes: ChangedFiles, atLeast: number) => void} */
  function show(changes, atLeast) {
    const { files, total } = changes;
    const open = views.size === 0 ? firstToOpen(files) : new Set();
    const listed = files.slice(0, Math.max(atLeast, files.findLastIndex(({ path }) => views.has(path)) + 1));
    views = new Map(listed.map((file) => [file.path, viewOf(file, open.has(file.path))]));
    arrange(
      list,
      [...views.values()].map((view) => view.node),
    );
    /** @param {"added" | "removed"} kind */
    const sum = (kind) => files.reduce((lines, file) => lines + file[kind], 0);
    const some = total > files.length ? `The first ${files.length.toLocaleString("en")} of ` : "";
    const summary = element("span.total", {}, `${some}${count(total, "file")} `, tally(sum("added"), sum("removed")));
    fill(heading, total === 0 ? element("p.muted", {}, "No files changed.") : [summary, total > 1 && toggle, saveAll]);
    list.dispatchEvent(new Event("toggle"));
    const left = files.length - listed.length;
    /** @type {(name: string, label: string, more: number) => HTMLElement} */
    const button = (name, label, more) =>
      element("button", { type: "button", name, onclick: () => show(changes, listed.length + more) }, label);
    fill(
      footer,
      left > 0 && button("more", `Show ${count(Math.min(FILES_AT_ONCE, left), "more file")}`, FILES_AT_ONCE),
      left > FILES_AT_ONCE && button("all", `Show all ${left.toLocaleString("en")}`, left),
    );
  }

  /** @type {(changes: ChangedFiles, fetch: FetchDiff) => void} */
  function update(changes, fetch) {
    fetchDiff = fetch;
    keepingPlace(node, () => show(changes, FILES_AT_ONCE));
  }
  return { node, update };
}

/**
 * A button that opens the listed files, or closes them if all are open.
 * @param {HTMLElement} list
 */
function toggleAll(list) {
  const opens = () => list.querySelector(".file:not([open])") !== null;
  const onclick = () => {
    const open = opens();
    for (const file of list.querySelectorAll(".file")) file.toggleAttribute("open", open);
  };
  const button = element("button.toggle-all", { type: "button", name: "toggle-all", onclick });
  list.addEventListener("toggle", () => button.replaceChildren(opens() ? "Open all" : "Close all"), true);
  return button;
}
