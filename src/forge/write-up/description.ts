import { fenced } from "../../util/markdown.ts";
import { head } from "../../util/text.ts";
import { inert } from "../wording.ts";

const DESCRIPTION_LENGTH = 12_000;
/** Matches the line that opens a code block, and captures its indentation, its fence and its language. */
const FENCE = /^(\s*)(`{3,}(?!.*`)|~{3,})\s*(\S*)/;
/** Matches `- [x] Bug fix`, and captures what precedes the box, its mark and its label. */
const BOX = /^([\s>]*(?:(?:[-*+]|\d+[.)])\s+)+)\[([ xX])\](.*)$/gm;
/** Matches a label that sorts the change, as `Bug fix (non-breaking)` does, and claims no deed of anybody's. */
const KIND_OF_CHANGE =
  /^\P{L}*(bug[ -]?fix|(new )?feature|enhancement|refactor(ing)?|(non-)?breaking change|chore|dependency up(grade|date)|code quality.*|documentation( update)?|(fix|feat|perf)(?=\W*($|:)))\W*($|[(:–—-])/iu;
/** Matches a heading about Goalpost, such as `## Checked by Goalpost` or `**Goalpost's proof**`. */
const OWN_HEADING = /^[\s>]*(#+ |\*\*|__).*goalpost.*$|^.*goalpost.*\n\s*(=+|-+)\s*$/gim;
/** Matches a template's comments and the tags that fold and space its text, and else captures a code span. */
const LAYOUT = /(`[^`\n]+`)|<!--.*?-->|<\/?(?:details|summary|br|p|div|sub|sup)\b[^<>]*>/gis;

/**
 * A model's description, in a form that cannot hide or imitate the proof that follows it: it has no HTML, no image, no
 * open code block and no heading about Goalpost. Its boxes claim nothing, and it notifies nobody.
 */
export function safeDescription(markdown: string): string {
  const lines = head(markdown, DESCRIPTION_LENGTH)
    .replace(/\p{Cf}/gu, (mark) => (/[\u200c\u200d]/.test(mark) ? mark : ""))
    .split(/\r\n?|\n/);
  const parts: string[] = [];
  while (lines.length > 0) {
    const opening = lines.findIndex((line) => FENCE.test(line));
    parts.push(safeProse(lines.splice(0, opening < 0 ? lines.length : opening).join("\n")));
    const [, indent = "", fence = "", language] = FENCE.exec(lines.shift() ?? "") ?? [];
    if (!fence) break;
    const closing = lines.findIndex((line) => line.trim().startsWith(fence) && /^\s*(`+|~+)\s*$/.test(line));
    const block = lines.splice(0, closing < 0 ? lines.length : closing);
    lines.shift();
    parts.push(fenced(block.map((line) => line.replace(indent, "")).join("\n"), language));
  }
  return parts.filter(Boolean).join("\n\n");
}

function safeProse(markdown: string): string {
  const text = markdown
    .replace(LAYOUT, "$1")
    .replace(OWN_HEADING, "")
    .replace(BOX, (line, start, _mark, label) => (KIND_OF_CHANGE.test(label) ? line : `${start}[ ]${label}`))
    // The invisible joiner keeps a tag, an image or a fence from being one, and reads the same inside a code span as outside.
    .replace(/<(?!https?:)(?=[a-z!/?])|!(?=\[)|(?<=^\s*)[`~](?=[`~]{2})/gim, "$&\u2060");
  return inert(text.replace(/\n{3,}/g, "\n\n").trim());
}

/** People tick a template's boxes on the host, inside Goalpost's part. An update keeps those ticks. */
export function withTicksOf(earlier: string, description: string): string {
  const ticked = [...earlier.matchAll(BOX)].flatMap(([, , mark, label = ""]) =>
    mark === " " || KIND_OF_CHANGE.test(label) ? [] : label.trim(),
  );
  return description.replace(BOX, (line, start, _mark, label) =>
    ticked.includes(label.trim()) ? `${start}[x]${label}` : line,
  );
}
