import { getDefaults, Lexer, type Token, Tokenizer, type Tokens, type TokensList } from "marked";
import { hasCjk } from "../../util/input-method.ts";
import { BARE_URL } from "../../util/markdown.ts";
import { withinTime } from "../../util/time-limit.ts";

const MAX_NESTING = 12;
/** Counts block quotes and list items. */
const MAX_CONTAINERS = 2000;
/** The lexer may scan a whole paragraph for each mark in it. This bounds marks × length over one message. */
const MAX_SCANNING = 4_000_000;
/** Some of the lexer's block rules are quadratic too. Ordinary text takes about a hundredth of this time. */
const LEAST_MS = 200;
const MS_PER_CHARACTER = 0.005;
const ALWAYS_QUICK_LENGTH = 1000;

const LEADING_URL = new RegExp(`^${BARE_URL.source}`, "iu");
const LEADING_TEXT = /^(?:_{2,}|.+?(?=[\\`*~[<]|!\[|(?<![\p{L}\p{N}])_|https?:\/\/|$))/isu;
/** Matches a mark with the character before it, as in `__init__`, a glob or `2*3`, which rarely mean emphasis. */
const NOT_EMPHASIS = /^(?:.__|[/*]\*+(?![*\p{L}])|.\*\*\/\*|.\*\.\w|\d\*+\d)/su;

const STRONG = /^\*\*(?!\s)((?:`[^`\n]{1,200}`|[^*`\\\n]){1,500})(?<!\s)\*\*(?!\*)/;

/** GitHub's Markdown without the rules that would swallow text that a chat means literally. */
class ChatTokenizer extends Tokenizer {
  override html = (): undefined => undefined;
  override tag = (): undefined => undefined;
  override def = (): undefined => undefined;
  override reflink = (): undefined => undefined;
  /** Indented text keeps its indent and stays prose. */
  override code = (): undefined => undefined;

  /** Keeps the indent of each line, as in a stack trace. */
  override paragraph(source: string): Tokens.Paragraph | undefined {
    const raw = this.rules.block.paragraph.exec(source)?.[0];
    if (raw === undefined) return undefined;
    const text = raw.replace(/\n$/, "");
    return { type: "paragraph", raw, text, tokens: this.lexer.inline(text) };
  }

  /** The lexer pads every row to the header's width, which is quadratic for a long header over many short rows. */
  override table(source: string): Tokens.Table | undefined {
    const [raw = "", header = ""] = this.rules.block.table.exec(source) ?? [];
    const cells = header.split("|").length * raw.split("\n").length;
    if (cells > 2 * raw.length + 1) throw new RangeError("A table has too many empty cells");
    return raw ? super.table(source) : undefined;
  }

  /** Takes a run of underscores whole. The built-in rule is also quadratic in the length of a word. */
  override inlineText(source: string): Tokens.Text {
    return plain(LEADING_TEXT.exec(source)?.[0] ?? source);
  }

  override url(source: string): Tokens.Link | undefined {
    const raw = LEADING_URL.exec(source)?.[0];
    return raw === undefined ? undefined : { type: "link", raw, href: raw, text: raw, tokens: [plain(raw)] };
  }

  override emStrong(source: string, masked: string, before = ""): Tokens.Em | Tokens.Strong | undefined {
    return NOT_EMPHASIS.test(`${before || " "}${source.slice(0, 4)}`)
      ? undefined
      : (this.strongInCjk(source, before) ?? super.emStrong(source, masked, before));
  }

  /** CommonMark needs a space beside punctuation that touches a mark. CJK text, such as `**注意：**失败`, has no spaces. */
  private strongInCjk(source: string, before: string): Tokens.Strong | undefined {
    const [raw, text = ""] = STRONG.exec(source) ?? [];
    if (!raw || before === "/" || text.endsWith("/") || !hasCjk(before + source.slice(0, raw.length + 1)))
      return undefined;
    return { type: "strong", raw, text, tokens: this.lexer.inlineTokens(text) };
  }

  /** A single tilde means a home folder or "about", not strikethrough. */
  override del(source: string, masked: string, before?: string): Tokens.Del | undefined {
    return source.startsWith("~~") ? super.del(source, masked, before) : undefined;
  }
}

class BoundedLexer extends Lexer {
  private depth = 0;
  private containers = 0;
  private scanning = 0;

  override blockTokens(source: string, tokens: Token[] = [], isClipped?: boolean): TokensList {
    if (++this.depth > MAX_NESTING) throw new RangeError("Markdown is nested too deeply");
    if (++this.containers > MAX_CONTAINERS) throw new RangeError("Markdown holds too many blocks");
    super.blockTokens(source, tokens, isClipped);
    this.depth--;
    return tokens as TokensList;
  }

  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    const marks = source.match(/(?<!\\)(?:[*[`<~]|\b_|_\b)/g)?.length ?? 0;
    this.scanning += marks * source.length;
    if (this.scanning > MAX_SCANNING) throw new RangeError("Markdown holds too much markup");
    return super.inlineTokens(source, tokens);
  }
}

/** Markdown past the limits above comes back as one piece of plain text. */
export function lex(markdown: string): Token[] {
  const read = (): Token[] => new BoundedLexer({ ...getDefaults(), tokenizer: new ChatTokenizer() }).lex(markdown);
  try {
    return markdown.length <= ALWAYS_QUICK_LENGTH
      ? read()
      : withinTime(LEAST_MS + markdown.length * MS_PER_CHARACTER, read);
  } catch {
    return [plain(markdown)];
  }
}

function plain(text: string): Tokens.Text {
  return { type: "text", raw: text, text };
}
