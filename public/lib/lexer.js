import { getDefaults, Lexer, Tokenizer } from "./marked.js";

/** @import { Token } from "./marked.js" */

/** Some of the lexer's rules are quadratic, so prose beyond these limits is shown as typed. Code blocks do not count. */
const MAX_PROSE_LENGTH = 50_000;
const MAX_SCANNING = 4_000_000;
const MAX_CELLS = 10_000;
const FENCED = /^(`{3,}).*\n[\s\S]*?(?:\n\1$|(?![\s\S]))/gm;
const DEEPLY_NESTED = /^(?:[ \t]*(?:>|[-*+] |\d+[.)] )){12}/m;
/** Matches a mark with the character before it, as in `__init__`, a glob or `2*3`, which rarely mean emphasis. */
const NOT_EMPHASIS = /^(?:.__|[/*]\*+(?![*\p{L}])|.\*\*\/\*|.\*\.\w|\d\*+\d)/su;

/** GitHub's Markdown without the rules that would swallow text that a chat means literally, as in the chat apps. */
class ChatTokenizer extends Tokenizer {
  /** @override */ html = () => undefined;
  /** @override */ tag = () => undefined;
  /** @override */ def = () => undefined;
  /** @override */ reflink = () => undefined;
  /** @override */ code = () => undefined;

  /**
   * Keeps the indent of each line, as in a stack trace.
   * @override
   * @type {Tokenizer["paragraph"]}
   */
  paragraph(source) {
    const raw = this.rules.block.paragraph.exec(source)?.[0];
    if (raw === undefined) return undefined;
    const text = raw.replace(/\n$/, "");
    return { type: "paragraph", raw, text, tokens: this.lexer.inline(text) };
  }

  /**
   * Every row is filled up to the header's width, so a short text could ask for a million cells.
   * @override
   * @type {Tokenizer["table"]}
   */
  table(source) {
    const [raw = "", header = ""] = this.rules.block.table.exec(source) ?? [];
    if (header.split("|").length * raw.split("\n").length > MAX_CELLS) throw new RangeError("The table is too large");
    return raw ? super.table(source) : undefined;
  }

  /**
   * @override
   * @type {Tokenizer["emStrong"]}
   */
  emStrong(source, masked, before = "") {
    return NOT_EMPHASIS.test((before || " ") + source.slice(0, 4)) ? undefined : super.emStrong(source, masked, before);
  }

  /**
   * Takes a run of underscores whole, or the last underscore would still open emphasis.
   * @override
   * @type {Tokenizer["inlineText"]}
   */
  inlineText(source) {
    const raw = /^_{2,}/.exec(source)?.[0];
    return raw ? { type: "text", raw, text: raw } : super.inlineText(source);
  }

  /**
   * A single tilde means a home folder or "about", not strikethrough.
   * @override
   * @type {Tokenizer["del"]}
   */
  del(source, masked, before) {
    return source.startsWith("~~") ? super.del(source, masked, before) : undefined;
  }
}

/**
 * Returns undefined for text that could freeze the page.
 * @param {string} source
 * @returns {Token[] | undefined}
 */
export function lex(source) {
  const prose = source.replace(FENCED, "");
  if (prose.length > MAX_PROSE_LENGTH || DEEPLY_NESTED.test(prose) || scanningOf(prose) > MAX_SCANNING)
    return undefined;
  try {
    return new Lexer({ ...getDefaults(), tokenizer: new ChatTokenizer() }).lex(source);
  } catch {
    return undefined;
  }
}

/**
 * The lexer may scan a whole paragraph for each mark in it, and a whole word for each letter.
 * @param {string} prose
 */
function scanningOf(prose) {
  const paragraphs = prose.split(/\n\n|\n(?=[ \t]*(?:[-*+] |\d+\. |\|))/);
  const marks = paragraphs.map((text) => text.length * (text.match(/[*_[`<~|]/g)?.length ?? 0));
  const words = (prose.match(/\S{200,}/g) ?? []).map(({ length }) => (length * length) / 10);
  return [...marks, ...words].reduce((sum, each) => sum + each, 0);
}
