/** Matches `https://example.com/a_b` in running text. A URL contains no markup, so it is never escaped. */
export const BARE_URL = /https?:\/\/[^\s<>\\`*[\]]*[\p{L}\p{N}/]/u;

const MARKUP = new RegExp(
  [
    `(?<url>${BARE_URL.source})`,
    /\\(?=[!-/:-@[-`{-~]|$)/.source,
    "`",
    /\*(?<=^[ \t]*.)|(?<![ \t])\*|\*(?![ \t])/.source,
    /(?<![\p{L}\p{N}_])_+|(?<!_)_+(?![\p{L}\p{N}_])/u.source,
    /~{2,}|\((?<=\]\()|<(?=[a-z][\w+.-]+:[^\s<>]*>|[^\s<>@]+@[^\s<>]+>)/.source,
    // What opens a block: a quote, heading, list item, task, rule, heading underline or table.
    /(?:>|#(?=#{0,5}(?:\s|$))|[-+](?=\s|$)|\[(?=[ x]\]\s))(?<=^[ \t]*.)/.source,
    /[-=:|](?<=^[ \t]*.)(?=[-=:| \t]*$)/.source,
    /[.)](?<=^[ \t]*\d{1,9}.)(?=\s|$)/.source,
  ].join("|"),
  "gimu",
);

/** Matches a code span, or else `**bold**` that is no part of a word or of a glob. */
const CODE_OR_BOLD = /`[^`]*`|(?<![\w/*\\])\*\*(?![\s/*.])((?:`[^`]*`|[^*`\n])+)(?<![\s/])\*\*(?![\w/*])/g;

/** For a place that shows no styles, such as a button. Other marks stay, since they may be part of a command. */
export function withoutBold(markdown: string): string {
  return markdown.replace(CODE_OR_BOLD, (whole, bold?: string) => bold ?? whole);
}

/** Markdown that reads exactly as `text`. Only what could be taken for markup gets a backslash. */
export function literal(text: string): string {
  return text.replace(MARKUP, (markup, url?: string) => url ?? markup.replace(/./g, "\\$&"));
}

/** An inline code span. A span cannot hold line breaks, so they become spaces. */
export function code(text: string): string {
  const line = text.replace(/\r\n?|\n/g, " ");
  if (line.trim() === "") return line;
  const ticks = ticksAround(line, 1);
  const padding = /^[` ]|[` ]$/.test(line) ? " " : "";
  return `${ticks}${padding}${line}${padding}${ticks}`;
}

/** A code block. Put it on lines of its own. */
export function fenced(text: string, language = ""): string {
  const ticks = ticksAround(text, 3);
  return `${ticks}${language.replace(/[^\w+#.-]/g, "")}\n${inTrueOrder(text).replace(/\n$/, "")}\n${ticks}`;
}

/** Spells out the invisible marks that reorder text, which could make `rm -rf x` look like part of a comment. */
function inTrueOrder(text: string): string {
  return text.replace(
    /[\u202a-\u202e\u2066-\u2069]/g,
    (mark) => `‹U+${mark.charCodeAt(0).toString(16).toUpperCase()}›`,
  );
}

function ticksAround(text: string, fewest: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), fewest));
}
