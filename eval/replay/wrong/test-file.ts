import type { Language, Test } from "../languages/language.ts";

/** Matches a line that belongs to the block although it is not indented, such as `});` or `{`. */
const BRACKET = /^\s*[{})\]]/;
/** Matches the last line of a block in braces, such as `});`. */
const CLOSING = /^\s*\}(?!.*\{$)/;
/** Matches a decorator or an attribute, such as `@slow` or `#[test]`. */
const DECORATOR = /^\s*(@|#\[)/;
/** Matches a decorator that keeps a test from counting, such as `@pytest.mark.xfail`. */
const DISABLED = /skip|xfail|ignore|disabled|cfg\(/i;

function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}

/** Finds a file's tests by their indentation, and edits them. */
export class TestFile {
  readonly lines: string[];
  /** Only those that run, and that hold no other tests. */
  readonly tests: Test[];
  private readonly newline: string;

  constructor(
    readonly path: string,
    readonly text: string,
    readonly language: Language,
  ) {
    this.newline = text.includes("\r\n") ? "\r\n" : "\n";
    this.lines = text.split(this.newline);
    const all = this.lines.flatMap((line, head): Test[] => {
      const name = language.head.exec(line)?.groups?.name;
      return name ? [{ name, head, start: this.startOf(head), end: this.endOf(head), indent: indentOf(line) }] : [];
    });
    this.tests = all.filter(({ start, head, end }) => {
      const above = this.lines.slice(start, head).join("\n");
      const holdsOthers = all.some((other) => other.head > head && other.head < end);
      return above.includes(language.marker ?? "") && !DISABLED.test(above) && !holdsOthers;
    });
  }

  line(index: number): string {
    return this.lines[index] ?? "";
  }

  textOf({ start, end }: Test): string {
    return this.lines.slice(start, end).join(this.newline);
  }

  /** The file's text with the lines from `start` up to `end` replaced. */
  replacing(start: number, end: number, lines: string[]): string {
    return this.lines.toSpliced(start, end - start, ...lines).join(this.newline);
  }

  skipping(tests: Test[]): string {
    const skipped = (line: string, index: number): string[] => {
      const test = tests.find(({ head }) => head === index);
      return test ? this.language.skip(line, test) : [line];
    };
    return this.lines.flatMap(skipped).join(this.newline);
  }

  private isInside(index: number, head: number): boolean {
    return indentOf(this.line(index)).length > indentOf(this.line(head)).length;
  }

  private startOf(head: number): number {
    let start = head;
    for (let index = head - 1; this.line(index).trim(); index--) {
      if (this.isInside(index, head) || BRACKET.test(this.line(index))) {
        if (CLOSING.test(this.line(index))) break;
      } else if (DECORATOR.test(this.line(index))) start = index;
      else break;
    }
    return start;
  }

  private endOf(head: number): number {
    let end = head + 1;
    for (let index = end; index < this.lines.length; index++) {
      const line = this.line(index);
      if (!line.trim()) continue;
      const isInside = this.isInside(index, head);
      if (!isInside && (!BRACKET.test(line) || indentOf(line) !== indentOf(this.line(head)))) break;
      end = index + 1;
      if (!isInside && CLOSING.test(line)) break;
    }
    return end;
  }
}
