import type { MessageEntity, RichBlock, RichMessage, RichText, UserFromGetMe } from "grammy/types";
import { fenced } from "../../util/markdown.ts";
import { MARKERS, type TypedText, typedText } from "./typed-text.ts";

/** A message with a list, a heading or a table arrives as a tree of blocks, and has no `text`. */
export function richText({ blocks }: RichMessage, me: UserFromGetMe): TypedText {
  const markdown = linesOf(blocks);
  const mentions = [...markdown.matchAll(/(?<![\w`/])@\w+/g)].map(
    ({ 0: name, index }): MessageEntity => ({ type: "mention", offset: index, length: name.length }),
  );
  return typedText(markdown, mentions, me);
}

function linesOf(blocks: RichBlock[]): string {
  return blocks.map(markdownOf).join("\n");
}

function markdownOf(block: RichBlock): string {
  switch (block.type) {
    case "heading":
      return `${"#".repeat(block.size)} ${inline(block.text)}`;
    case "pre":
      return fenced(inline(block.text), block.language);
    case "list":
      return block.items
        .map(({ value, blocks, has_checkbox, is_checked }) => {
          const box = has_checkbox ? `[${is_checked ? "x" : " "}] ` : "";
          return `${value === undefined ? "-" : `${value}.`} ${box}${linesOf(blocks).replaceAll("\n", "\n  ")}`;
        })
        .join("\n");
    case "table":
      return block.cells.map((row) => `| ${row.map(({ text }) => inline(text)).join(" | ")} |`).join("\n");
    case "blockquote":
      return linesOf(block.blocks).replace(/^/gm, "> ");
    case "details":
      return `${inline(block.summary)}\n${linesOf(block.blocks)}`;
    case "divider":
    case "anchor":
      return "";
  }
  if ("text" in block || "expression" in block) return inline(block as RichText);
  return `[${block.type} left out] ${inline("caption" in block ? block.caption?.text : "")}`.trim();
}

function inline(text: RichText = ""): string {
  if (typeof text === "string") return text;
  if (Array.isArray(text)) return text.map(inline).join("");
  if (text.type === "custom_emoji") return text.alternative_text;
  if (!("text" in text)) return "expression" in text ? text.expression : "";
  const inner = inline(text.text);
  if (text.type === "url" && !text.url.includes(inner)) return `[${inner}](${text.url})`;
  const marker = text.type === "code" ? "`" : (MARKERS[text.type] ?? "");
  return `${marker}${inner}${marker}`;
}
