import { split } from "../markdown/split.ts";
import { PHONE_COLUMNS, type Span, type Styled, toStyled } from "../markdown/styled.ts";

export const MAX_CONTENT = 2000;
/** A zero-width space. Separates marks that Discord would read as one mark, where a backslash does not work. */
const SEPARATOR = "\u200b";
const MARKS = { bold: "**", italic: "*", strikethrough: "~~" };

/** Matches Discord's markup, such as the `*` in `a*b`. By row: URLs (kept), emphasis and code, other marks, blocks. */
const MARKUP = new RegExp(
  [
    /(?<url>https?:\/\/[^\s<]+[^<.,:;"')\]\s])/.source,
    /\\(?![a-z\d\s])|`|(?<! )\*|\*(?! )|(?<![a-z\d])_|_(?![a-z\d])/.source,
    /~(?=~|$)|~(?<=~~|^~)|\|(?=\|)|\|(?<=\|\|)|\[(?=[^[]*\]\()|<(?=[@#]|(?:a?|t|id):|\/[\w -]+:\d|[^\s:>]{1,40}:\/)/
      .source,
    /(?:>(?=(?:>>)? )|#(?=#{0,2} )|-(?=#? )|\*)(?<=(?:^|\n) *.)|\.(?<=(?:^|\n) *\d+\.)(?= )/.source,
  ].join("|"),
  "gi",
);

/** Messages in Discord's own dialect, which has no tables or task lists, and renumbers lists. */
export function renderDiscord(markdown: string, limit: number = MAX_CONTENT): string[] {
  const whole = toStyled(markdown, { canLink, columns: PHONE_COLUMNS });
  return split(whole, limit, (piece) => contentOf(piece).length <= limit).map(contentOf);
}

/** Discord shows the raw markup of a link whose label holds a URL, a bracket or a line break. */
function canLink(_url: URL, label: string): boolean {
  return !/:\/\/|[[\]\n]/.test(label);
}

/** The spans are sorted and nested, so one pass puts each span inside its parent. */
function contentOf({ text, spans }: Styled): string {
  let next = 0;
  const between = (start: number, end: number): string => {
    let content = "";
    let at = start;
    for (let span = spans[next]; span && span.start < end; span = spans[next]) {
      next++;
      const inner = between(span.start, span.end);
      const marked = mark(span, inner, text.slice(span.start, span.end));
      const touches = at === span.start && /[*~`]/.test(marked.charAt(0)) && content.endsWith(marked.charAt(0));
      content += escaped(text.slice(at, span.start)) + (touches ? SEPARATOR : "") + marked;
      at = span.end;
    }
    return content + escaped(text.slice(at, end));
  };
  return between(0, text.length);
}

function mark({ style, detail = "" }: Span, inner: string, raw: string): string {
  switch (style) {
    case "pre":
      return `\`\`\`${detail}\n${raw.replace(/``(?=`)/g, `$&${SEPARATOR}`)}\n\`\`\``;
    case "code":
      return raw.includes("`") ? `\`\`${raw.replace(/^(?=`)|(?<=`)(?=`|$)/g, SEPARATOR)}\`\`` : `\`${raw}\``;
    case "blockquote":
      return `> ${inner.replaceAll("\n", "\n> ")}`;
    case "link":
      // The angle brackets keep a preview from being attached.
      return `[${inner}](<${detail.replaceAll("(", "%28").replaceAll(")", "%29")}>)`;
    default:
      // A mark only counts when it touches its text.
      return inner.replace(/\S(?:.*\S)?/s, (words) => MARKS[style] + words + MARKS[style]);
  }
}

function escaped(text: string): string {
  return text.replace(MARKUP, (markup, url?: string) => url ?? `\\${markup}`);
}
