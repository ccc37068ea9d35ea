/** Reads git's patches. Only `\n` ends a patch's line, so no pattern has the `m` flag, which also ends one at `\r`. */

const HEADER =
  /^diff --git [^\n]*\n(?:(?:new file|deleted file|index|similarity index|rename from|rename to) .*\n)*(?:--- [^\n]*\n\+\+\+ [^\n]*\n)?/;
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
  if (hunks.startsWith("Binary files ")) return "A binary file.";
  return hunks || (part.includes("\nrename from ") ? "Its contents are the same." : "The file is empty.");
}

/** The lines around a line tell it from others with the same text. */
const NEIGHBOURS = [-3, -2, -1, 1, 2, 3];

/**
 * Where the line `before[index]` is in `after`. If it is gone, the line that has taken its place.
 * @type {(before: { text: string }[], index: number, after: { text: string }[]) => number}
 */
export function placeAfterChange(before, index, after) {
  let [best, bestScore] = [Math.min(index, after.length - 1), 0];
  for (let at = 0; at < after.length; at++) {
    /** @param {number} offset */
    const isSame = (offset) => after[at + offset]?.text === before[index + offset]?.text;
    const score = NEIGHBOURS.filter(isSame).length + (isSame(0) ? 2 : 0);
    const isNearer = Math.abs(at - index) < Math.abs(best - index);
    if (score > bestScore || (score === bestScore && isNearer)) [best, bestScore] = [at, score];
  }
  return best;
}
