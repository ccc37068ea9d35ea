import { narrowed } from "../../util/input-method.ts";
import { PROSE_FIELDS } from "../terms.ts";
import { type Field, fieldNamed, isLimit, isMeantAsLimit, QUOTED, SPELLINGS } from "./fields.ts";
import { isPasted } from "./pasted.ts";

/** A field as written: the text after its name, then the lines beneath it. */
export interface Section {
  field: Field;
  value: string;
  lines: string[];
  indent: number;
  style: "heading" | "item" | "plain";
}

const NAMES = Object.values(SPELLINGS).join("|");
export const BULLET = /^\s*(?:[-*+–—]\s|[•◦▪·]|\d{1,3}[.)]\s)\s*(?:\[[ xX]\]\s+)?/;
const HEADING = /^\s*#{1,6}\s+/;
export const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
/** Matches `gate: npm test`, `**Verify:** it builds` or a bare `Constraints`. */
const LABEL = new RegExp(`^([*_\`]{0,4})(${NAMES})([*_\`]{0,4})\\s*(?:([:：])(?!:|//)(.*)|#*)$`, "is");
const INLINE_BREAK = new RegExp(`(?: \\| |; |； ?|  )(?=[*_\`]{0,4}(?:${NAMES})[*_\`]{0,4} ?[:：])|(${QUOTED})`, "gi");

/** Some Discord clients send a slash option as one line, so there a clear separator before a field is a line break. */
function splitLines(text: string): string[] {
  const lines = text.replace(/^\ufeff/, "").split(/\r\n?|[\n\u2028\u2029]/);
  if (lines.filter((line) => line.trim()).length > 1) return lines;
  const broken = lines.join("").replace(INLINE_BREAK, (_separator, quoted) => quoted ?? "\n");
  return broken.split("\n");
}

export function splitSections(whole: string): { prose: string[]; sections: Section[] } {
  const lines = splitLines(whole);
  const prose: string[] = [];
  const sections: Section[] = [];
  let open: Section | undefined;
  let fence: string | undefined;
  // An unclosed fence is a typo, and must not swallow the gates and limits after it.
  const opened = (text: string, index: number): string | undefined => {
    const marks = FENCE.exec(text)?.[1];
    return marks && lines.slice(index + 1).some((later) => later.trimEnd().endsWith(marks)) ? marks : undefined;
  };
  for (const [index, line] of lines.entries()) {
    const started = fence ? undefined : readLabel(line);
    if (started && !(isLimit(started.field) && isPasted(line, started.value, open ? undefined : prose.at(-1)))) {
      open = started.field === "objective" ? undefined : started;
      if (open) sections.push(open);
      else if (started.value) prose.push(started.value);
      fence = opened(started.value, index);
      continue;
    }
    if (!fence && open && !continues(open, line)) open = undefined;
    (open?.lines ?? prose).push(line);
    if (!fence) fence = opened(line, index);
    else if (line.trimEnd().endsWith(fence)) fence = undefined;
  }
  return { prose, sections };
}

function readLabel(line: string): Section | undefined {
  const visible = line.replace(/^\p{Cf}+/u, "").replace(/^[^:：]{1,30}(?=[:：])/, narrowed);
  const label = LABEL.exec(
    visible
      .replace(HEADING, "")
      .replace(BULLET, "")
      .trim()
      .replace(/(?<=^\W*stop)\s+/i, " "),
  );
  if (!label) return undefined;
  const [, opening = "", name = "", closing, colon, rest = ""] = label;
  const isHeading = HEADING.test(visible) || (!colon && opening.length > 1 && !BULLET.test(visible));
  if (!colon && !isHeading) return undefined;
  let value = rest;
  if (opening && !closing) {
    // The emphasis closes after the colon or at the end of the line. Otherwise the name only begins a phrase.
    const mark = [...opening].reverse().join("");
    if (rest.startsWith(mark)) value = rest.slice(mark.length);
    else if (rest.endsWith(mark)) value = rest.slice(0, -mark.length);
    else return undefined;
  }
  const field = fieldNamed(name);
  if (isLimit(field) && !isMeantAsLimit(name, field, value.trim())) return undefined;
  const style = isHeading ? "heading" : BULLET.test(visible) ? "item" : "plain";
  return { field, value: value.trim(), lines: [], indent: visible.search(/\S/), style };
}

function continues({ field, value, lines, indent, style }: Section, line: string): boolean {
  if (line.trim() === "") return true;
  if (HEADING.test(line)) return false;
  const previous = lines.findLast((earlier) => earlier.trim());
  const isIndented = line.search(/\S/) > indent;
  const isProse = PROSE_FIELDS.some(([name]) => name === field);
  if (field === "gates" && /(\\|&&|\|)\s*$/.test(previous ?? value)) return true;
  // A sentence that follows a finished gate must never be run as a command.
  if (value && !isProse) return isIndented && BULLET.test(line) && !isLimit(field);
  if (isIndented || style === "heading" || FENCE.test(line)) return true;
  if (BULLET.test(line)) return style === "plain";
  // Plain lines under a field name with no value belong to that field, up to the next blank line, list or fence.
  const isRunningOn = lines.at(-1) === previous && !BULLET.test(previous ?? "") && !FENCE.test(previous ?? "");
  return !value && (previous === undefined || (isRunningOn && !isLimit(field)));
}

export function textOf({ value, lines }: Section): string {
  const margin = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return [value, ...lines.map((line) => line.slice(margin))].join("\n").trim();
}

/** One entry per line or list item. An empty field returns one empty entry, for the field's parser to refuse. */
export function itemsOf({ value, lines }: Section): string[] {
  const items = [value, ...lines.map((line) => line.replace(BULLET, ""))]
    .map((line) => line.trim().replace(/^\$ (?=\D)|^([^`]*)```$/, "$1"))
    .filter((line) => line !== "" && !FENCE.test(line) && !/^#[ !]|^-{3,}$/.test(line))
    .join("\n")
    .replace(/ ?\\\n|(?<=&&|\|)\n/g, " ");
  return items.split("\n");
}
