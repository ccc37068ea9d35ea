import type { MarkedToken, Token, Tokens } from "marked";
import { lex } from "./lex.ts";

export interface Span {
  style: "bold" | "italic" | "strikethrough" | "code" | "pre" | "blockquote" | "link";
  start: number;
  end: number;
  /** A link's URL, or a code block's language. */
  detail?: string;
}

/** Plain text and its styles. Spans nest, outer spans come first, and no span contains another of the same style. */
export interface Styled {
  text: string;
  spans: Span[];
}

export interface Medium {
  /** Whether `url` can hide behind `label`. Otherwise both are shown. */
  canLink(url: URL, label: string): boolean;
  /** The widest table that is shown as a grid. */
  columns: number;
}

/** Monospace characters across a phone held upright. */
export const PHONE_COLUMNS = 36;
const MAX_URL_LENGTH = 800;
/** A wide table repeats its header for every row. Text that grows more than this is shown as it was written. */
const MAX_GROWTH = 16;
const MARKUP = /[\\`*_~[<>#|\r]|^[^\S\n]*(?:[-+=:]|\d+[.)])/m;

export function toStyled(markdown: string, medium: Medium): Styled {
  if (!MARKUP.test(markdown)) return { text: markdown, spans: [] };
  const writer = new Writer(medium, MAX_GROWTH * markdown.length + MAX_URL_LENGTH);
  try {
    writer.blocks(lex(markdown));
  } catch {
    return { text: markdown, spans: [] };
  }
  // Markup with no text, such as a lone `>`, would otherwise produce an empty message.
  return writer.text.trim() === "" ? { text: markdown, spans: [] } : { text: writer.text, spans: writer.spans };
}

class Writer {
  text = "";
  readonly spans: Span[] = [];
  private readonly open = new Set<Span["style"]>();
  private indent = "";
  private isLineStart = true;

  constructor(
    private readonly medium: Medium,
    private readonly maxLength: number,
  ) {}

  /** Blocks stay as far apart as their author put them. */
  blocks(tokens: Token[]): void {
    let gap = "";
    for (const [index, token] of tokens.entries()) {
      if (token.type === "checkbox") continue;
      if (token.type === "space") {
        gap += token.raw;
        continue;
      }
      this.append(gap);
      if (gap !== "") this.endLine();
      this.token(token);
      gap = token.raw.slice(token.raw.trimEnd().length).replace(/[^\n]/g, "");
      if (tokens[index + 1]?.type !== "space") gap ||= "\n";
    }
  }

  private inline(tokens: Token[]): void {
    for (const token of tokens) this.token(token);
  }

  private token(any: Token): void {
    const token = any as MarkedToken;
    switch (token.type) {
      case "paragraph":
      case "text":
        if (token.tokens) this.inline(token.tokens);
        else this.write(token.raw);
        break;
      case "heading":
      case "strong":
        this.styled("bold", () => this.inline(token.tokens));
        break;
      case "em":
        this.styled("italic", () => this.inline(token.tokens));
        break;
      case "del":
        this.styled("strikethrough", () => this.inline(token.tokens));
        break;
      case "codespan":
        if (this.open.has("link")) this.write(token.text);
        else this.styled("code", () => this.write(token.text));
        break;
      case "code":
        this.codeBlock(token.text, token.lang ?? "");
        break;
      case "blockquote":
        this.apart("blockquote", () => this.blocks(token.tokens));
        break;
      case "list":
        this.list(token);
        break;
      case "table":
        this.table(token);
        break;
      case "link":
      case "image":
        this.link(token);
        break;
      case "hr":
        this.write("──────────");
        break;
      case "escape":
        this.write(token.text);
        break;
      case "br":
        this.write(token.raw.replace("\\", ""));
        break;
      case "checkbox":
        break;
      default:
        this.write(token.raw);
    }
  }

  private codeBlock(text: string, info: string): void {
    const isLanguage = text.trim() !== "" && /^[\w+#.-]{0,32}$/.test(info);
    // Anything else after the fence, such as a file name, is text.
    if (!isLanguage) this.write(info);
    this.apart("pre", () => this.write(text), (isLanguage && info) || undefined);
  }

  private list({ items, ordered }: Tokens.List): void {
    const outer = this.indent;
    for (const [index, item] of items.entries()) {
      this.endLine();
      if (items[index - 1]?.raw.endsWith("\n\n")) this.append("\n");
      const number = ordered ? `${/\d+[.)]/.exec(item.raw)?.[0]} ` : "";
      const box = item.task ? (item.checked ? "☑ " : "☐ ") : "";
      this.write(number + box || "• ");
      this.indent = `${outer}   `;
      this.blocks(item.tokens);
      this.indent = outer;
    }
  }

  private link({ href, title, tokens }: Tokens.Link | Tokens.Image): void {
    const label = this.textOf(tokens);
    const url = URL.canParse(href) ? new URL(href) : undefined;
    if (label.trim() === "") this.write(href);
    else if (label === href || `mailto:${label}` === href) this.inline(tokens);
    else if (url && isWebAddress(url) && !this.open.has("link") && this.medium.canLink(url, label)) {
      this.styled("link", () => this.inline(tokens), url.href);
    } else {
      this.inline(tokens);
      if (href) this.write(` (${href})`);
    }
    if (title) this.write(` (${title})`);
  }

  private table({ header, rows, align, raw }: Tokens.Table): void {
    const grid = [header, ...rows].map((row) => row.map((cell) => this.textOf(cell.tokens)));
    const widths = header.map((_, column) => grid.reduce((most, row) => Math.max(most, widthOf(row[column])), 1));
    if (hasSurplusCells(raw, header.length)) {
      this.codeBlock(raw.trimEnd(), "");
    } else if (rows.length === 0 || widths.reduce((sum, width) => sum + width + 2, -2) <= this.medium.columns) {
      const pad = (cell: string, column: number): string => {
        const padding = " ".repeat((widths[column] ?? 0) - widthOf(cell));
        return align[column] === "right" ? padding + cell : cell + padding;
      };
      const lines = grid.map((row) => row.map(pad).join("  ").trimEnd());
      this.codeBlock(lines.toSpliced(1, 0, widths.map((width) => "─".repeat(width)).join("  ")).join("\n"), "");
    } else {
      for (const [index, row] of rows.entries()) {
        if (index > 0) this.append("\n\n");
        for (const [column, cell] of row.entries()) {
          const name = grid[0]?.[column];
          this.endLine();
          if (name) this.styled("bold", () => this.write(`${name}:`));
          if (name) this.write(" ");
          this.inline(cell.tokens);
        }
      }
    }
  }

  private textOf(tokens: Token[]): string {
    const writer = new Writer({ ...this.medium, canLink: () => false }, this.maxLength);
    writer.inline(tokens);
    return writer.text;
  }

  /** Platforms draw quotes and code blocks from the margin, even inside a list. */
  private apart(style: Span["style"], content: () => void, detail?: string): void {
    const outer = this.indent;
    this.endLine();
    this.indent = "";
    this.styled(style, content, detail);
    this.indent = outer;
  }

  private styled(style: Span["style"], content: () => void, detail?: string): void {
    if (this.open.has(style)) {
      content();
      return;
    }
    if (this.isLineStart) this.append(this.indent);
    const span: Span = { style, start: this.text.length, end: 0, detail };
    this.spans.push(span);
    this.open.add(style);
    content();
    this.open.delete(style);
    span.end = this.text.length;
  }

  private write(text: string): void {
    if (this.isLineStart) this.append(this.indent);
    this.append(this.indent ? text.replaceAll("\n", `\n${this.indent}`) : text);
  }

  private endLine(): void {
    if (!this.isLineStart) this.append("\n");
  }

  private append(text: string): void {
    this.text += text;
    if (this.text.length > this.maxLength) throw new RangeError("The text grows too much");
    if (text !== "") this.isLineStart = text.endsWith("\n");
  }
}

/** Platforms refuse a link to a host without a domain, such as `localhost`. */
function isWebAddress({ protocol, hostname, href }: URL): boolean {
  return /^https?:$/.test(protocol) && /^([a-z\d-]+\.)+[a-z\d-]+$/.test(hostname) && href.length <= MAX_URL_LENGTH;
}

/** The lexer drops the cells of a row that is longer than the header, as when a cell holds `a | b`. */
function hasSurplusCells(table: string, columns: number): boolean {
  const cellsOf = (line: string): string[] => line.replace(/\\.|^\s*\||\|\s*$/g, "-").split("|");
  return table.split("\n").some((line) => cellsOf(line).length > columns);
}

/** The width in monospace cells: 2 for East Asian characters and emoji, and 0 for combining marks. */
export function widthOf(text = ""): number {
  const wide = /[\p{Emoji_Presentation}\u2e80-\ua4cf\uac00-\ud7a3\uff01-\uff60]/gu;
  return [...text.replace(/[\p{M}\p{Cf}]/gu, "").replace(wide, "  ")].length;
}
