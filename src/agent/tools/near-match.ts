import { head } from "../../util/text.ts";

const COMPARED_LINES = 30;
const SHOWN_LENGTH = 300;
const LEAST_LIKENESS = 0.5;

/** Where `text` comes closest to `wanted`, and the first line there that differs. */
export function describeNearMatch(text: string, wanted: string): string {
  const [lines, sought] = [text.split("\n"), wanted.split("\n")];
  if (sought.every((line) => !line || /^\d+\t/.test(line))) return "Leave out the line numbers that read_file shows.";
  const [loose, compared] = [lines.map(loosely), sought.slice(0, COMPARED_LINES).map(loosely)];
  let [start, best] = [-1, LEAST_LIKENESS * compared.filter(Boolean).length];
  for (const index of lines.keys()) {
    const score = compared.reduce((sum, line, offset) => sum + likeness(line, loose[index + offset] ?? ""), 0);
    if (score > best) [start, best] = [index, score];
  }
  if (start < 0) return "Nothing is close to it. Read the file again.";
  // The first and the last line of old_text may be parts of lines.
  const fits = (line: string, offset: number, found = lines[start + offset] ?? ""): boolean =>
    sought.length === 1
      ? false
      : offset === 0
        ? found.endsWith(line)
        : offset === sought.length - 1
          ? found.startsWith(line)
          : found === line;
  const offset = Math.max(
    0,
    sought.findIndex((line, index) => !fits(line, index)),
  );
  const [found, given] = [lines[start + offset] ?? "", sought[offset] ?? ""];
  const spacing = found.includes("\t") === given.includes("\t") ? "spacing or quotes" : "tabs and spaces";
  const how = loosely(found).includes(loosely(given)) ? `, only in ${spacing}` : "";
  const show = (line: string): string => JSON.stringify(head(line, SHOWN_LENGTH));
  return `The nearest match starts at line ${start + 1}. Line ${start + offset + 1} differs${how}:\nfile:     ${show(found)}\nold_text: ${show(given)}`;
}

function loosely(line: string): string {
  return line
    .slice(0, SHOWN_LENGTH)
    .replace(/\s/g, "")
    .replace(/["'‘’“”]/g, "'");
}

/** From 0 to 1: how much of `wanted` matches the start and the end of `line`. */
function likeness(wanted: string, line: string): number {
  if (!wanted) return 0;
  if (line.includes(wanted)) return line === wanted ? 1 : 0.95;
  let [front, back] = [0, 0];
  while (front < wanted.length && wanted[front] === line[front]) front++;
  while (front + back < wanted.length && wanted.at(-1 - back) === line.at(-1 - back)) back++;
  return (0.9 * (front + back)) / wanted.length;
}
