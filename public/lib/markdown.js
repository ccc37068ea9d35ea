import { patchView } from "./diff.js";
import { element } from "./dom.js";
import { revealed } from "./format.js";
import { lex } from "./lexer.js";
import { outsideLink } from "./widgets.js";

/** @import { MarkedToken, Token, Tokens } from "./marked.js" */
/** @import { Child } from "./dom.js" */

/**
 * Builds elements from the lexer's tokens. No text is ever parsed as HTML, and no image is fetched.
 * @param {string} source
 */
export function markdown(source) {
  const tokens = lex(source);
  return element("div.markdown", {}, tokens ? nodesOf(tokens) : element("p", {}, source));
}

/**
 * For a label: emphasis and code, but no link. Text that would be a block, such as `1. Keep` or `> 5`, stays as typed.
 * @param {string} source
 * @returns {Child[]}
 */
export function inlineMarkdown(source) {
  const [first, ...rest] = lex(source) ?? [];
  if (first?.type !== "paragraph" || rest.length > 0) return [source];
  const label = element("span", {}, nodesOf(first.tokens));
  return label.querySelector("a") ? [source] : [...label.childNodes];
}

/** @type {(tokens?: Token[]) => Child[]} */
const nodesOf = (tokens = []) => tokens.flatMap((token) => nodeOf(/** @type {MarkedToken} */ (token)));

/** @type {(token: MarkedToken) => Child | Child[]} */
function nodeOf(token) {
  switch (token.type) {
    case "space":
      return undefined;
    case "paragraph":
      return element("p", {}, nodesOf(token.tokens));
    case "heading":
      return element("h3", {}, nodesOf(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return element(token.type, {}, nodesOf(token.tokens));
    case "hr":
    case "br":
      return element(token.type);
    case "list": {
      const items = token.items.map(({ tokens }) => element("li", {}, nodesOf(tokens)));
      return token.ordered ? element("ol", { start: token.start }, items) : element("ul", {}, items);
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return tableOf(token);
    case "code":
      return token.lang === "diff" ? patchView(token.text) : element("pre", {}, revealed(token.text));
    case "codespan":
      return element("code", {}, revealed(token.text));
    case "link":
      return outsideLink(token.href, nodesOf(token.tokens));
    case "image":
      return outsideLink(token.href, token.text || token.href);
    case "text":
      return token.tokens ? nodesOf(token.tokens) : token.raw;
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}

/** @param {Tokens.Table} table */
function tableOf({ header, rows }) {
  const head = element("thead", {}, rowOf(header));
  return element("div.table", {}, element("table", {}, head, element("tbody", {}, rows.map(rowOf))));
}

/** @param {Tokens.TableCell[]} cells */
const rowOf = (cells) => element("tr", {}, cells.map(cellOf));

/** @param {Tokens.TableCell} cell */
const cellOf = ({ header, align, tokens }) =>
  element(`${header ? "th" : "td"}.align-${align ?? "left"}`, {}, nodesOf(tokens));
