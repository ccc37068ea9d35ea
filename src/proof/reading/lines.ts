import type { Excerpt } from "../../goal/findings.ts";
import { fingerprint, head } from "../../util/text.ts";

const SHOWN_LINES = 6;
const SHOWN_LENGTH = 200;
/** A longer line is generated, and only its start is read. */
const LONGEST_LINE = 1000;
/** Matches `"a b"`, and the same in single quotes or backticks. */
const STRING = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`\n]*`/;
/** Matches a string, which it captures, or a comment such as `// note` or `# note`. */
const STRING_OR_COMMENT = new RegExp(
  `(${STRING.source})|(?<![:\\\\])//.*|(?<![^\\s])/\\*[\\s\\S]*?(?:\\*/|$(?![\\s\\S]))|(?<![^\\s])#(?![[!]|include|define|if|else|endif).*`,
  "gm",
);
const LITERAL = new RegExp(`${STRING.source}|(?<![\\w.])\\d[\\w.]*`, "g");

/** A file as the base has it, and as the result has it. A missing file is empty. */
export interface Versions {
  path: string;
  before: string;
  after: string;
}

export interface Line {
  number: number;
  text: string;
}

export function linesOf(text: string): Line[] {
  return text.split(/\r?\n/).map((line, index) => ({ number: index + 1, text: line.slice(0, LONGEST_LINE) }));
}

export function textOf(lines: readonly Line[]): string {
  return lines.map(({ text }) => text).join("\n");
}

/** Keeps every line break, so that line numbers hold. */
export function withoutComments(text: string): string {
  return textOf(linesOf(text)).replace(STRING_OR_COMMENT, (comment, string) => string ?? comment.replace(/.+/g, ""));
}

export function withoutStrings(text: string): string {
  return text.replace(new RegExp(STRING, "g"), '""');
}

/** The numbers, and the strings without their quotes. */
export function literalsIn(text: string): string[] {
  return (text.match(LITERAL) ?? []).map((literal) =>
    /^\d/.test(literal) ? literal : literal.slice(1, -1).replace(/\\(?=["'])/g, ""),
  );
}

/** What is left of code when all that a formatter may change is taken out. */
export function essenceOf(text: string): string {
  return text.replace(new RegExp(`(${STRING.source})|[\\s;,(){}]|\\b(?:var|let|const)\\b`, "g"), (_all, string) =>
    string ? `"${literalsIn(string)}"` : "",
  );
}

/** Each new line is compared with the lost lines of every changed test. */
const essences = new WeakMap<Line, string>();

function essenceOfLine(line: Line): string {
  return essences.get(line) ?? essences.set(line, essenceOf(line.text)).get(line) ?? "";
}

/** The lines that `others` lacks. A line that stands twice must stand twice there too. */
export function linesBeyond<Each extends Line>(lines: readonly Each[], others: readonly Line[]): Each[] {
  const left = new Map<string, number>();
  for (const essence of others.map(essenceOfLine)) left.set(essence, (left.get(essence) ?? 0) + 1);
  return lines.filter((line) => {
    const essence = essenceOfLine(line);
    const times = left.get(essence) ?? 0;
    left.set(essence, times - 1);
    return essence !== "" && times <= 0;
  });
}

export function excerptOf(path: string, before: readonly Line[], after: readonly Line[]): Excerpt {
  const shown = (lines: readonly Line[]): string[] => [
    ...lines.slice(0, SHOWN_LINES).map(({ text }) => head(text.trim(), SHOWN_LENGTH)),
    ...(lines.length > SHOWN_LINES ? [`… and ${lines.length - SHOWN_LINES} more`] : []),
  ];
  const isCut = Math.max(before.length, after.length) > SHOWN_LINES;
  return {
    path,
    line: (after[0] ?? before[0])?.number ?? 1,
    before: shown(before),
    after: shown(after),
    ...(isCut && { digest: fingerprint(textOf([...before, ...after])) }),
  };
}

export function excerptOfFile({ path, before, after }: Versions): Excerpt {
  const [old, now] = [linesOf(before), linesOf(after)];
  return excerptOf(path, linesBeyond(old, now), linesBeyond(now, old));
}
