/** Reads git's patches. Only `\n` ends a patch's line, so no pattern has the `m` flag, which also ends one at `\r`. */

const HEADER = /^diff --git [^\n]*\n(?:(?:new file|deleted file|index) .*\n)*(?:--- [^\n]*\n\+\+\+ [^\n]*\n)?/;
/** Matches `diff --git a/x b/x`. A name may itself contain " b/", so the name is recognised by appearing twice. */
const SAME_NAME = /^diff --git "?a\/(.*?)"? "?b\/\1"?$/s;
const NEW_NAME = / "?b\/(.*?)"?$/s;

/** @param {string} patch */
const partsOf = (patch) => patch.split(/(?<=\n)(?=diff --git )/);

/** @param {string} text */
const firstLineOf = (text) => text.split("\n", 1)[0] ?? "";

/**
 * The files of a patch, each with its own part as `text`.
 * @param {string} patch
 */
export function filesIn(patch) {
  return partsOf(patch).map((text) => {
    const [title, hunks] = [firstLineOf(text), `\n${hunksOf(text)}`];
    const path = (SAME_NAME.exec(title) ?? NEW_NAME.exec(title))?.[1] ?? "";
    const kind = text.includes("\nnew file") ? "added" : text.includes("\ndeleted file") ? "deleted" : "modified";
    return { path, kind, text, added: hunks.split("\n+").length - 1, removed: hunks.split("\n-").length - 1 };
  });
}

/**
 * The lines of a patch's first file, each with its number in the new file or, for a removed line, in the old file.
 * @param {string} patch
 */
export function linesIn(patch) {
  const parts = partsOf(patch);
  // A file that became a link has two parts. A file that became a folder is followed by the folder's files.
  const own = patch.startsWith("diff --git ")
    ? parts.filter((part) => firstLineOf(part) === firstLineOf(patch))
    : parts;
  let [before, after] = [0, 0];
  return own
    .flatMap((part) => hunksOf(part).replace(/\n$/, "").split("\n"))
    .map((text) => {
      const start = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
      if (start) [before, after] = [Number(start[1]), Number(start[2])];
      const sign = before + after > 0 ? text[0] : undefined;
      const number = sign === "-" ? before : sign === "+" || sign === " " ? after : undefined;
      if (sign === "-" || sign === " ") before++;
      if (sign === "+" || sign === " ") after++;
      return { text: text.replace(/\r$/, ""), number };
    });
}

/**
 * A file's part of a patch, without its header lines.
 * @param {string} part
 */
function hunksOf(part) {
  const hunks = part.replace(HEADER, "");
  return hunks.startsWith("Binary files ") ? "A binary file." : hunks || "The file is empty.";
}
